"""An item's categories. Frames and CSV join them with `|`; the graph holds one as a string, and several as a list."""

from collections.abc import Iterable

SEPARATOR = "|"


def split_categories(joined: str) -> list[str]:
    """The distinct names in a cell, in order."""
    return list(dict.fromkeys(filter(str.strip, joined.split(SEPARATOR))))


def join_categories(names: Iterable[str]) -> str | None:
    """The cell for these names, or None if there are none."""
    return SEPARATOR.join(names) or None
