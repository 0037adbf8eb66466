"""Ways to disturb a command: a process that freezes partway, and a relay whose connections can be cut."""

import itertools
import multiprocessing
import os
import signal
import socket
import threading
import time
from contextlib import contextmanager, suppress

import psutil

import trustgraph as tg
from trustgraph.errors import TrustgraphError
from trustgraph.store import batches, database, lock

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["tests.faults", "trustgraph.service.graph", "trustgraph.service.fitting"])


def hurry(change):
    """Small batches and short waits. `change` is `setattr` or a stand-in."""
    change(batches, "BATCH", 12)
    change(lock, "LEASE_SECONDS", 1.5)
    change(lock, "HEARTBEAT_SECONDS", 0.2)


@contextmanager
def interrupted(monkeypatch, name, times=1, error=KeyboardInterrupt):
    """Expect the command inside to die just after the `times`-th write of that name."""
    write, calls = lock.Lock.write, itertools.count(1)

    def fatal(self, names, /, **parameters):
        records = write(self, names, **parameters)
        if names == name and next(calls) == times:
            raise error
        return records

    with monkeypatch.context() as patch:
        patch.setattr(lock.Lock, "write", fatal)
        try:
            yield
        except error:
            return
    raise AssertionError(f"The command never came to {name}.")


class Command:
    """A call on a Graph in another process, which freezes `delay` seconds after it reaches `step`.

    That is the number of a session that it opens, or the name of a write that it makes under the lock.
    """

    def __init__(self, connection, method, arguments, options, step=None, delay=0.0):
        self._outcome, sender = FORKS.Pipe(duplex=False)
        self.process = FORKS.Process(target=_run, args=(sender, connection, method, arguments, options, step, delay))
        self.process.start()
        sender.close()

    def freezes(self):
        """Wait until it is frozen, or has ended first."""
        with suppress(psutil.NoSuchProcess):
            while psutil.Process(self.process.pid).status() != psutil.STATUS_STOPPED and self.process.is_alive():
                time.sleep(0.002)
        return self.process.is_alive()

    def resume(self):
        with suppress(ProcessLookupError):
            os.kill(self.process.pid, signal.SIGCONT)

    def outcome(self):
        """The word "done" or "killed", or the error that it gave."""
        self.resume()
        self.process.join(120)
        assert self.process.exitcode in (0, -signal.SIGKILL)
        try:
            return self._outcome.recv()
        except EOFError:
            return "killed"


def _run(sender, connection, method, arguments, options, fatal_step, delay):
    hurry(setattr)
    database.EDIT_SECONDS = database.RETRY_SECONDS = 2.0
    steps, session, write = itertools.count(1), database.Database.session, lock.Lock.write
    timer = threading.Timer(delay, os.kill, (os.getpid(), signal.SIGSTOP))

    def freeze():
        if timer.ident is None:
            timer.start()
        if not delay:
            timer.join()

    def counted(*given):
        if threading.current_thread() is threading.main_thread() and next(steps) == fatal_step:
            freeze()
        return session(*given)

    def named(self, names, /, **parameters):
        if names == fatal_step:
            freeze()
        return write(self, names, **parameters)

    try:
        with tg.connect(**connection) as graph:
            database.Database.session, lock.Lock.write = counted, named
            getattr(graph, method)(*arguments, **options)
        sender.send("done")
    except TrustgraphError as error:
        sender.send(error)


class Relay:
    """Passes connections on to a port of this machine, as a proxy does."""

    def __init__(self, port):
        self.port, self._sockets = port, []
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.uri = f"bolt://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        while self._sockets:
            with self._sockets.pop() as each, suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def close(self):
        self._sockets.append(self._listener)
        self.cut()

    def _accept(self):
        with suppress(OSError):
            while client := self._listener.accept()[0]:
                try:
                    server = socket.create_connection(("127.0.0.1", self.port))
                except OSError:
                    client.close()
                    continue
                self._sockets += [client, server]
                for source, sink in ((client, server), (server, client)):
                    sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=_pass_on, args=(source, sink), daemon=True).start()


def _pass_on(source, sink):
    with suppress(OSError):
        while chunk := source.recv(65536):
            sink.sendall(chunk)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)
