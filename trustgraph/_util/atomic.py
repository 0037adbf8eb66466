"""Files that are written whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO
from uuid import uuid4


@contextmanager
def atomic_write(*paths: Path, private: bool = False) -> Iterator[list[IO[bytes]]]:
    """Open a draft of each file. None replaces its file until all are complete, so a full disk leaves the old ones.

    A `private` file is its owner's alone from the moment it exists.
    """
    opener = partial(os.open, mode=0o600 if private else 0o666)
    drafts = [path.with_name(f".{uuid4().hex}.draft") for path in paths]
    try:
        with ExitStack() as stack:
            files: list[IO[bytes]] = [stack.enter_context(open(draft, "xb", opener=opener)) for draft in drafts]
            yield files
            for file in files:
                file.flush()
                os.fsync(file.fileno())
        for draft, path in zip(drafts, paths, strict=True):
            draft.replace(path)
    finally:
        for draft in drafts:
            draft.unlink(missing_ok=True)
