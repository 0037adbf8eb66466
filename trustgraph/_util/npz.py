"""Ordinary npz files whose arrays are aligned, so that processes can map them and share one copy in memory."""

import mmap
import os
import struct
import sys
import time
import zlib
from io import BytesIO
from math import prod
from pathlib import Path
from typing import IO
from zipfile import ZIP_STORED, BadZipFile, ZipFile, ZipInfo

import numpy as np
from numpy.lib import format as npy

from trustgraph._util.arrays import Array
from trustgraph._util.notes import recall, remember

ALIGNMENT = 64  # numpy pads each array's own header to this
HEADER, ZIP64_FIELD = 30, 20  # bytes before a zip member, beside its name and its padding
PADDING = 0xD935  # the id of the extra field that zipalign pads with
DAMAGE = (BadZipFile, EOFError, KeyError, NotImplementedError, OSError, TypeError, ValueError)  # what reading may raise
ALWAYS_CHECKED = 32_000_000  # bytes; a smaller file takes a few hundredths of a second
CHECK_LASTS = 86_400  # seconds, since a failing disk changes bytes and no date


def write_npz(file: IO[bytes], arrays: dict[str, Array]) -> None:
    with ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            member = ZipInfo(f"{name}.npy")
            gap = -(file.tell() + HEADER + len(member.filename.encode()) + ZIP64_FIELD + 6) % ALIGNMENT
            member.extra = struct.pack("<HHH", PADDING, 2 + gap, ALIGNMENT) + bytes(gap)
            with archive.open(member, "w", force_zip64=True) as contents:
                npy.write_array(contents, np.asanyarray(array), allow_pickle=False)


def map_npz(path: Path, note: Path | None = None) -> dict[str, Array]:
    """The arrays, checked against their CRCs. The mapping is copy-on-write, since numba wants them writable.

    A `note` records the check, which later callers then skip while nothing has written to the file.
    """
    with path.open("rb") as file, ZipFile(file) as archive:
        mapped, now, version = _mapped(file), time.time(), _version(file)
        note = note if version else None
        checked = bool(note and (at := recall(note, version)) and 0 <= now - at < CHECK_LASTS)
        arrays = {}
        for member in archive.infolist():
            array = _view(mapped, member, checked) if mapped and member.compress_type == ZIP_STORED else None
            if array is None:
                array = npy.read_array(BytesIO(archive.read(member)), allow_pickle=False)
            arrays[member.filename.removesuffix(".npy")] = array
        if note and not checked:
            remember(note, version, now)
        return arrays


def _version(file: IO[bytes]) -> tuple[int, ...] | None:
    """What any write changes. None for a small file, or one so new that a write might fall in the same clock tick."""
    status = os.fstat(file.fileno())
    tick = 0.02 if status.st_ctime_ns % 10**9 else 2.0
    if status.st_size < ALWAYS_CHECKED or time.time() - status.st_ctime < tick:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _mapped(file: IO[bytes]) -> mmap.mmap | None:
    if sys.platform == "win32":  # a mapped file could be neither replaced nor deleted, with whoever is forgotten in it
        return None
    try:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY, trackfd=False)
    except OSError:  # not every file system can
        return None


def _view(mapped: mmap.mmap, member: ZipInfo, checked: bool) -> Array | None:
    """None for a member that isn't aligned, as in files that numpy wrote."""
    lengths = mapped[member.header_offset + HEADER - 4 : member.header_offset + HEADER]  # of its name and its padding
    if len(lengths) < 4 or (start := member.header_offset + HEADER + sum(struct.unpack("<HH", lengths))) % ALIGNMENT:
        return None
    contents = memoryview(mapped)[start : start + member.file_size]
    if not checked and zlib.crc32(contents) != member.CRC:
        raise BadZipFile(f"Bad CRC-32 for file {member.filename!r}")
    header = BytesIO(contents[: 2**16])
    if npy.read_magic(header) != (1, 0):
        return None
    shape, fortran, dtype = npy.read_array_header_1_0(header)
    return np.frombuffer(contents, dtype, prod(shape), header.tell()).reshape(shape, order="F" if fortran else "C")
