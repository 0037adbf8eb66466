"""Run a command, and kill it or the server partway: python -m tests.killing VICTIM STEP DELAY COMMAND...

The kill comes DELAY seconds after the command opens its STEP-th session, so it can land inside a transaction.
"""

import itertools
import os
import signal
import sys
import threading

from trustgraph.cli import main
from trustgraph.home import home_folder
from trustgraph.store import batches, database
from trustgraph.store.server import LocalServer

if __name__ == "__main__":
    victim, step, delay, *command = sys.argv[1:]
    pid = os.getpid() if victim == "client" else LocalServer(home_folder()).running().pid
    steps, session = itertools.count(1), database.Database.session

    def counted(*arguments):
        if next(steps) == int(step):
            threading.Timer(float(delay), os.kill, (pid, signal.SIGKILL)).start()
        return session(*arguments)

    database.Database.session, database.RETRY_SECONDS, batches.BATCH = counted, 0, 300
    main(command, standalone_mode=False)
    print(next(steps) - 1)
