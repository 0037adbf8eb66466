"""Compiled kernels on disk, outside the installed package: one file for each fingerprint.

numba's own cache notices a change only in the kernel's own source file, and fails where it can't write.
"""

import hashlib
import os
import pickle
import stat
from contextlib import suppress
from pathlib import Path

import numba
from numba.core import sigutils
from numba.core.base import BaseContext
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.dispatcher import Dispatcher
from numba.core.serialize import dumps
from platformdirs import user_cache_path

from trustgraph._util.kernel_fingerprint import fingerprint

MAX_BYTES = 200_000_000  # several releases' worth
CHECKSUM_BYTES = hashlib.sha256().digest_size


class KernelCache(NullCache):  # type: ignore[misc]
    """A folder that is read-only, full or open to others costs only the time to compile."""

    def __init__(self, kernel: Dispatcher) -> None:
        self._kernel = kernel

    def load_overload(self, signature: object, context: BaseContext) -> CompileResult | None:
        context.refresh()
        path = self._path(signature)
        try:
            with path.open("rb") as file:
                if not (_is_trusted(path.parent.stat()) and _is_trusted(os.fstat(file.fileno()))):
                    return None
                checksum, payload = file.read(CHECKSUM_BYTES), file.read()
        except OSError:
            return None
        if checksum != _checksum(path, payload):  # half written, or damaged
            return None
        with suppress(OSError):
            os.utime(path)
        return CompileResult._rebuild(context, *pickle.loads(payload))

    def save_overload(self, signature: object, result: CompileResult) -> None:
        if result.library.has_dynamic_globals:  # it holds addresses in this process
            return
        path = self._path(signature)
        with suppress(OSError):
            path.parent.mkdir(mode=0o755, parents=True, exist_ok=True)
            if _is_trusted(path.parent.stat()):
                payload = dumps(result._reduce())
                path.unlink(missing_ok=True)
                path.touch(mode=0o644, exist_ok=False)
                path.write_bytes(_checksum(path, payload) + payload)
                _evict(path.parent)

    def _path(self, signature: object) -> Path:
        argument_types, _ = sigutils.normalize_signature(signature)
        digest = fingerprint(self._kernel, argument_types)[:32]
        return cache_folder() / f"{self._kernel.py_func.__name__}-{digest}.kernel"


def cache_folder() -> Path:
    chosen = numba.config.CACHE_DIR
    return Path(chosen, "trustgraph") if chosen else user_cache_path("trustgraph") / "kernels"


def _checksum(path: Path, payload: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + payload).digest()


def _is_trusted(status: os.stat_result) -> bool:
    """Whether only this user, or root, can have written it. Windows keeps that in access lists, and not in modes."""
    if os.name == "nt":
        return True
    return status.st_uid in (0, os.geteuid()) and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)


def _evict(folder: Path) -> None:
    """Keep the most recently used files that fit in MAX_BYTES."""
    files, total = [(path, path.stat()) for path in folder.glob("*.kernel")], 0
    for path, status in sorted(files, key=lambda file: -file[1].st_mtime_ns):
        total += status.st_size
        if total > MAX_BYTES:
            path.unlink(missing_ok=True)
