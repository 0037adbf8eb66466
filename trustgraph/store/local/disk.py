"""Telling when a disk is full, and saying so."""

import errno
import os
from pathlib import Path
from tempfile import TemporaryFile

PROBE_BYTES = 1 << 20


def is_out_of_room(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def is_full(folder: Path) -> bool:
    """Found by writing, since a count of free bytes knows nothing of quotas or inodes."""
    try:
        with TemporaryFile(dir=folder) as probe:
            probe.write(os.urandom(PROBE_BYTES))  # zeros would take no room on a disk that compresses
    except OSError as error:
        return is_out_of_room(error)
    return False


def full_disk(folder: Path) -> str:
    mount = next(each for each in (folder, *folder.parents) if os.path.ismount(each))
    return f"the disk at {mount} is full"


def cause_of(error: OSError, folder: Path) -> str:
    """Why work in the folder failed, as a clause."""
    return full_disk(folder) if is_out_of_room(error) else error.strerror or str(error)
