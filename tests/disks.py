"""Filling the `small_disk` fixture."""

import shutil
from contextlib import contextmanager, suppress


@contextmanager
def filled(disk, room=0):
    """The disk with only `room` bytes free."""
    ballast = disk / "ballast"
    with suppress(OSError):  # a server may take some of the room first
        ballast.write_bytes(bytes(shutil.disk_usage(disk).free - room))
    try:
        yield
    finally:
        ballast.unlink()
