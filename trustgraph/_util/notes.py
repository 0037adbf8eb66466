"""Small files that spare a later process some work. One that is missing or damaged costs only that work."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from trustgraph._util.atomic import atomic_write


def recall(note: Path, key: object) -> Any:
    """The value that was noted under this key, or None."""
    with suppress(OSError, TypeError, ValueError):
        noted, value = json.loads(note.read_bytes())
        return value if noted == repr(key) else None
    return None


def remember(note: Path, key: object, value: object = True) -> None:
    """In place of what the note held."""
    with suppress(OSError), atomic_write(note, private=True) as (file,):
        file.write(json.dumps([repr(key), value]).encode())
