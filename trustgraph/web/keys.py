"""Who may ask, and who may write."""

import os
import secrets
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import Self

from filelock import FileLock

from trustgraph._util.atomic import atomic_write
from trustgraph._util.paths import private_folder
from trustgraph.errors import InputError

API_KEY, READ_KEY = "TRUSTGRAPH_API_KEY", "TRUSTGRAPH_READ_KEY"


class Access(IntEnum):
    NONE, READ, FULL = range(3)


@dataclass(frozen=True)
class Keys:
    full: str = field(repr=False)
    read: str = field(default="", repr=False)
    file: Path | None = None  # where the full key is, if it was generated

    def __post_init__(self) -> None:
        if not self.full:
            raise InputError(f"{self.file} is empty. Delete it for a new key, or set {API_KEY}.")
        if self.full == self.read:
            raise InputError(f"{READ_KEY} is the same as the full key, so it could write. Choose another.")
        if not all(key.isascii() and key.isprintable() for key in (self.full, self.read)):
            raise InputError(f"{API_KEY} and {READ_KEY} travel in a header, so they must be plain ASCII.")

    @classmethod
    def of(cls, home: Path) -> Self:
        """From the environment, or else with a full key that is generated once and kept in the home."""
        full, read = (os.environ.get(name, "").strip() for name in (API_KEY, READ_KEY))
        if full:
            return cls(full, read)
        path = private_folder(home) / "api-key"
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                with atomic_write(path, private=True) as (file,):
                    file.write(secrets.token_hex(24).encode())
        return cls(path.read_text().strip(), read, path)

    def access(self, authorization: bytes) -> Access:
        """What that header's value allows."""
        scheme, _, given = authorization.partition(b" ")
        if scheme.lower() == b"bearer" and (given := given.strip()):
            if secrets.compare_digest(given, self.full.encode()):
                return Access.FULL
            if secrets.compare_digest(given, self.read.encode()):
                return Access.READ
        return Access.NONE
