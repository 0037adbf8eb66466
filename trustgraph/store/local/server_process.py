"""Finding a local server's process, and ending it."""

import subprocess
import sys
import time
from contextlib import suppress
from enum import Enum, auto
from pathlib import Path

import psutil

from trustgraph.errors import StoreError
lazy from trustgraph.store.local.disk import full_disk, is_full

MAIN_CLASS, MAIN_CLASS_5_26 = "org.neo4j.server.Neo4jCommunity", "org.neo4j.server.CommunityEntryPoint"
INODE_OPTION, HOME_OPTION = "-Dtrustgraph.folder=", "--home-dir="
STOP_SECONDS = 120
DISK_CHECK_SECONDS = 3  # a stop that takes longer may be waiting for room
# Windows has no SIGTERM. Java shuts down in order on Ctrl+C, which only a process attached to its console can send.
PRESS_CONTROL_C = """
import ctypes, sys
kernel = ctypes.windll.kernel32
kernel.FreeConsole()
attached = kernel.AttachConsole(int(sys.argv[1])) and kernel.SetConsoleCtrlHandler(None, True)
sys.exit(not (attached and kernel.GenerateConsoleCtrlEvent(0, 0)))
"""


class Relation(Enum):
    """Of a process to a server's folder."""

    UNRELATED = auto()
    SERVES = auto()
    DISPLACED = auto()  # the folder was moved, or another was put in its place, while it ran


def server_arguments(folder: Path) -> list[str]:
    options = [f"{HOME_OPTION}{folder}", f"--config-dir={folder / 'conf'}", "--console-mode"]
    return [inode_option(folder), MAIN_CLASS, *options]


def inode_option(folder: Path) -> str:
    """Tells a folder from its copies, even from one at the same path."""
    status = folder.stat()
    return f"{INODE_OPTION}{status.st_dev}:{status.st_ino}"


def relation(process: psutil.Process, folder: Path) -> Relation:
    """Read from its command line, so that a recycled process id is never mistaken for the server."""
    with suppress(psutil.Error, OSError, ValueError):
        *_, inode, main_class, home, _, _ = process.cmdline()
        if main_class in (MAIN_CLASS, MAIN_CLASS_5_26) and process.username() == psutil.Process().username():
            path = Path(home.removeprefix(HOME_OPTION))
            same_path = path.exists() and path.samefile(folder)
            same_inode = inode == inode_option(folder) if inode.startswith(INODE_OPTION) else same_path
            if same_path or same_inode:
                return Relation.SERVES if same_path and same_inode else Relation.DISPLACED
    return Relation.UNRELATED


def find(folder: Path) -> psutil.Process | None:
    return next((each for each in psutil.process_iter() if relation(each, folder) is not Relation.UNRELATED), None)


def stop(process: psutil.Process, folder: Path) -> None:
    """Let it write a checkpoint and end. Where it can't, a kill loses nothing: every commit is in its log."""
    if relation(process, folder) is Relation.DISPLACED:  # it would write the checkpoint to another folder's files
        kill(process)
        return
    with suppress(psutil.NoSuchProcess):
        if not psutil.WINDOWS or subprocess.call([sys.executable, "-c", PRESS_CONTROL_C, str(process.pid)]):
            process.terminate()
    for _ in range(STOP_SECONDS // DISK_CHECK_SECONDS):
        if _ends_within(process, DISK_CHECK_SECONDS):
            return
        if is_full(folder):
            kill(process)
            raise StoreError(
                f"The local server in {folder} had to be killed: {full_disk(folder)}. Nothing is lost. "
                "Make room before it next starts."
            )
    raise StoreError(f"The local server, process {process.pid}, didn't stop in {STOP_SECONDS} s.")


def kill(process: psutil.Process) -> None:
    with suppress(psutil.NoSuchProcess):
        process.kill()
    if not _ends_within(process, STOP_SECONDS):
        raise StoreError(f"The local server, process {process.pid}, can't be killed.")


def has_ended(process: psutil.Process) -> bool:
    """In a container with no init, nothing reaps an orphan, so a zombie counts once its last thread is gone."""
    try:
        return not process.is_running() or (process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1)
    except psutil.NoSuchProcess:
        return True


def _ends_within(process: psutil.Process, seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not (ended := has_ended(process)) and time.monotonic() < deadline:
        time.sleep(0.02)
    return ended
