"""Timing calls and whole processes."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from time import perf_counter
from typing import Any

from trustgraph.store.local.server import LocalServer

TRUSTGRAPH = str(Path(sys.executable).with_name("trustgraph"))
# A child's peak starts at its parent's, so a small process stands between the benchmark and the command.
_METER = """
import os, subprocess, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
print(time.perf_counter() - start, usage.ru_maxrss / 1024)
sys.exit(bool(status))
"""


def timed[Result](work: Callable[..., Result], *arguments: Any, **options: Any) -> tuple[Result, float]:
    start = perf_counter()
    return work(*arguments, **options), perf_counter() - start


def process(*command: object) -> tuple[float, float]:
    """The seconds and the peak megabytes of a whole process, on Linux."""
    with TemporaryFile("w+") as notes:
        done = subprocess.run([sys.executable, "-c", _METER, *map(str, command)], stdout=subprocess.PIPE, stderr=notes)
        if done.returncode:
            notes.seek(0)
            raise SystemExit(f"{command} failed:\n{notes.read()}")
    seconds, megabytes = map(float, done.stdout.split())
    return seconds, megabytes


def show(*cells: object) -> None:
    print(
        "| " + " | ".join(f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )


@contextmanager
def scratch_server(started: bool = True) -> Iterator[LocalServer]:
    """A new local server, which this process and its children use in place of the user's graph."""
    with TemporaryDirectory() as folder:
        os.environ.pop("NEO4J_URI", None)
        os.environ["TRUSTGRAPH_HOME"] = folder
        server = LocalServer(Path(folder).resolve())
        try:
            if started:
                server.start()
            yield server
        finally:
            server.stop()
