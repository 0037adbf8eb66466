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


def watch_sessions(change, on_step):
    """Make batches small, and call `on_step` as each session opens. `change` is `setattr` or a stand-in."""
    steps, session = itertools.count(1), database.Database.session

    def counted(*arguments):
        on_step(next(steps))
        return session(*arguments)

    change(database.Database, "session", counted)
    change(batches, "BATCH", 300)
    return steps


if __name__ == "__main__":
    victim, fatal_step, delay, *command = sys.argv[1:]
    pid = os.getpid() if victim == "client" else LocalServer(home_folder()).running().pid
    kill = threading.Timer(float(delay), os.kill, (pid, signal.SIGKILL))
    watch_sessions(setattr, lambda step: step == int(fatal_step) and kill.start())
    database.RETRY_SECONDS = 0
    main(command)
