"""A mapping file: the TOML that says where an existing graph holds its users, items, ratings and trust."""

import tomllib
from collections.abc import Callable
from math import isfinite
from os import PathLike
from pathlib import Path
from typing import Any

from trustgraph.data.schema import CategoryNodes, Items, Link, Nodes, Schema
from trustgraph.errors import InputError

type Check = tuple[Callable[[Any], bool], str]


def _is_name(value: Any) -> bool:
    return isinstance(value, str) and bool(value) and "\0" not in value


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and isfinite(value)


def _is_names(value: Any) -> bool:
    return _is_name(value) or (isinstance(value, list) and bool(value) and all(map(_is_name, value)))


def _is_category(value: Any) -> bool:
    if isinstance(value, dict):
        return value.keys() == {"type", "label", "name"} and all(map(_is_name, value.values()))
    return _is_name(value)


def _is_range(value: Any) -> bool:
    return isinstance(value, list) and len(value) == 2 and all(map(_is_number, value)) and value[0] <= value[1]


NAME: Check = _is_name, "a name in quotes"
NAMES: Check = _is_names, "a name in quotes, or a list of them"
FLAG: Check = (lambda value: isinstance(value, bool)), "true or false"
CATEGORY: Check = _is_category, 'the name of a property, or { type = "...", label = "...", name = "..." }'
RANGE: Check = _is_range, "the lowest and the highest rating, as in [1, 5]"
FULL_TRUST: Check = (lambda value: _is_number(value) and value >= 1), "the value of full trust, 1 or more"
_TO_ITEMS = {"type": NAMES, "at": NAME, "via": NAME, "to": NAME, "reverse": FLAG}
KEYS: dict[str, dict[str, Check]] = {
    "users": {"label": NAME, "id": NAME},
    "items": {"label": NAME, "id": NAME, "title": NAME, "category": CATEGORY, "released": NAME, "hidden": NAME},
    "ratings": _TO_ITEMS | {"rating": NAME, "scale": RANGE},
    "trust": {"type": NAMES, "value": NAME, "scale": FULL_TRUST, "at": NAME, "mutual": FLAG, "reverse": FLAG},
    "seen": _TO_ITEMS,
    "dismissed": _TO_ITEMS,
    "write": {"derived": FLAG},
}
NEEDED = ("label", "id", "type")


def read_mapping(path: str | PathLike[str]) -> Schema:
    """Whether ids are integers is for the graph to show."""
    try:
        content = Path(path).expanduser().read_bytes()
        utf16 = content[:2] in (b"\xff\xfe", b"\xfe\xff")  # as PowerShell's `>` writes it
        return _schema(tomllib.loads(content.decode("utf-16" if utf16 else "utf-8-sig")))
    except OSError as error:
        raise InputError(f"Can't read the mapping {path}: {error.strerror}.") from None
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise InputError(f"The mapping {path} isn't TOML: {error}.") from None
    except InputError as error:
        raise InputError(f"In the mapping {path}, {error}") from None


def _schema(sections: dict[str, Any]) -> Schema:
    for section in (*sections, "users", "items"):
        _check(section, sections.get(section, {}))
    if not sections.keys() & {"ratings", "seen"}:
        raise InputError("there is neither [ratings] nor [seen]. Name the type that links users to items.")
    items = sections["items"]
    if isinstance(items.get("category"), dict):
        items["category"] = CategoryNodes(**items["category"])
    links = (_link(table, sections.get(table, {})) for table in ("ratings", "trust", "seen", "dismissed"))
    ratings, trust, seen, dismissed = links
    derived = sections.get("write", {}).get("derived", False)
    return Schema(Nodes(**sections["users"]), Items(**items), ratings, trust, seen, dismissed, derived)


def _check(section: str, keys: Any) -> None:
    if section not in KEYS or not isinstance(keys, dict):
        raise InputError(f"{section!r} isn't a section. The sections are [{'], ['.join(KEYS)}].")
    for key, value in keys.items():
        if key not in KEYS[section]:
            raise InputError(f"[{section}] has no key {key!r}. Its keys are {', '.join(KEYS[section])}.")
        holds, wanted = KEYS[section][key]
        if not holds(value):
            raise InputError(f"`{key}` in [{section}] must be {wanted}, not {value!r:.60}.")
    for key in NEEDED:
        if key in KEYS[section] and key not in keys:
            raise InputError(f"[{section}] needs `{key}`. `trustgraph attach --suggest` lists the choices.")


def _link(table: str, keys: dict[str, Any]) -> Link:
    if ("via" in keys) != ("to" in keys):
        raise InputError(
            f"[{table}] needs both `via`, the label of a review, and `to`, the type of its edge to the item."
        )
    types, value, scale = keys.pop("type", []), keys.pop("rating", keys.pop("value", None)), keys.pop("scale", None)
    if scale is not None:
        if value is None:
            raise InputError(f"[{table}] has a `scale`, but names no property that is on it.")
        scale = tuple(map(float, scale)) if table == "ratings" else float(scale)
    return Link((types,) if isinstance(types, str) else tuple(types), value, scale=scale, **keys)
