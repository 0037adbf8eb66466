"""The bytes of a file, out of whatever compression or archive holds them."""

import bz2
import gzip
import lzma
import re
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable
from contextlib import nullcontext
from io import BytesIO
from pathlib import Path, PurePosixPath
from typing import Any

import pyarrow as pa

from trustgraph._util import limits
from trustgraph.errors import InputError

_COMPRESSIONS: dict[bytes, Callable[[BytesIO], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](1AY&SY|\x17rE8P)": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
    rb"\x28\xb5\x2f\xfd": lambda file: pa.CompressedInputStream(file, "zstd"),
}
_DAMAGE = (OSError, EOFError, RuntimeError, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile, zlib.error)
_NOT_DATA = re.compile(r"\.|readme|licen[cs]e", re.IGNORECASE)
ZIP = b"PK\x03\x04"


def file_bytes(path: str, name: str, member: str | None = None) -> bytes:
    """The unpacked content of a file, or of standard input for "-". `member` picks a file from an archive."""
    try:
        with nullcontext(sys.stdin.buffer) if path == "-" else Path(path).expanduser().open("rb") as file:
            return unpacked(within_limit(file, name), name, member)
    except OSError as error:
        raise InputError(f"Can't read {name}: {error.strerror or error}.") from error


def unpacked(content: bytes, name: str, member: str | None = None) -> bytes:
    """Formats are told by their signatures, as names mislead. A workbook stays the zip archive that it is."""
    try:
        for _layer in range(3):
            if (inner := _opened(content, name, member)) is None:
                break
            with inner:
                content = within_limit(inner, name)
    except _DAMAGE as error:
        raise InputError(f"Can't unpack {name}, which is damaged, cut short or locked: {error}.") from error
    return content


def _opened(content: bytes, name: str, member: str | None) -> Any:
    for signature, decompress in _COMPRESSIONS.items():
        if re.match(signature, content):
            return decompress(BytesIO(content))
    if content[257:265] in (b"ustar\x0000", b"ustar  \x00"):
        tar = tarfile.TarFile(fileobj=BytesIO(content))
        return tar.extractfile(_chosen([entry.name for entry in tar if entry.isfile()], name, member))
    if content.startswith(ZIP):
        archive = zipfile.ZipFile(BytesIO(content))
        _check_size(sum(entry.file_size for entry in archive.infolist()), name)
        if "xl/workbook.xml" not in archive.namelist():
            return archive.open(_chosen([path for path in archive.namelist() if path[-1] != "/"], name, member))
    return None


def _chosen(paths: list[str], name: str, member: str | None) -> str:
    if "mimetype" in paths:
        raise InputError(f"{name} is an OpenDocument file. Save it as .xlsx or CSV.")
    data = [path for path in paths if not _NOT_DATA.match(PurePosixPath(path).name)]
    wanted = [path for path in data if PurePosixPath(path).name == member] or data
    if len(wanted) != 1:
        listed = ", ".join(map(repr, data[:10])) or "none"
        raise InputError(f"{name} must hold one data file, and holds {listed}. Unpack it, and give the one you mean.")
    return wanted[0]


def within_limit(file: Any, name: str) -> bytes:
    content = BytesIO()
    while block := file.read(1 << 22):
        content.write(block)
        _check_size(content.tell(), name)
    return content.getvalue()


def _check_size(size: int, name: str) -> None:
    if size > limits.UNPACKED_BYTES:
        raise InputError(f"{name} holds more than the limit of {limits.UNPACKED_BYTES:,} bytes. Load it in parts.")
