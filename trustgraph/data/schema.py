"""Where a graph holds users' data: under trustgraph's own names, or under those of a mapping."""

import json
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from typing import Any

LOWEST_INTEGER = -(2**63)
DERIVED_TYPES = ("IMPUTED", "IMPUTED_TRUST", "RECOMMENDED")


@dataclass(frozen=True)
class Nodes:
    label: str
    id: str = "id"
    integer_ids: bool = False  # outside the graph, every id is text

    @property
    def before_first_id(self) -> str | int:
        return LOWEST_INTEGER if self.integer_ids else ""

    def stored_ids(self, ids: Sequence[str]) -> Sequence[str | int]:
        """As the graph has them. Only "7" is 7, and not "07"."""
        if not self.integer_ids:
            return ids
        numbers = (int(text) for text in ids if re.fullmatch(r"0|-?[1-9][0-9]{0,18}", text))
        return [number for number in numbers if LOWEST_INTEGER <= number < -LOWEST_INTEGER]


@dataclass(frozen=True)
class CategoryNodes:
    type: str
    label: str
    name: str


@dataclass(frozen=True)
class Items(Nodes):
    title: str | None = None
    category: str | CategoryNodes | None = None
    released: str | None = None
    hidden: str | None = None


@dataclass(frozen=True)
class Link:
    """What leads from a user to an item, or to another user: an edge, or a node between two edges."""

    types: tuple[str, ...] = ()  # none, if the graph has no such data
    value: str | None = None  # without it, each link counts as 1
    at: str | None = None
    via: str | None = None  # the label of that node, which then has the value and the date
    to: str | None = None  # the type of its edge to the item
    reverse: bool = False  # the edge points at the user whose data it is
    mutual: bool = False  # it counts in both directions
    scale: Any = None  # the lowest and the highest rating, or the value of full trust


@dataclass(frozen=True)
class Schema:
    users: Nodes
    items: Items
    ratings: Link
    trust: Link
    seen: Link
    dismissed: Link
    derived: bool  # whether what models work out is written to the graph
    mapping: str = ""  # the text that the graph stores this as; none for trustgraph's own schema

    @property
    def attached(self) -> bool:
        return bool(self.mapping)

    @property
    def links(self) -> dict[str, Link]:
        """By table, in the order that statements number them."""
        return {"ratings": self.ratings, "trust": self.trust, "seen": self.seen, "dismissed": self.dismissed}

    def stored(self) -> Schema:
        """As an attached graph's."""
        return schema_from(json.dumps(asdict(replace(self, mapping=""))))

    def reads_as(self, other: Schema) -> bool:
        return replace(self, derived=other.derived, mapping=other.mapping) == other


DEFAULT_SCHEMA = Schema(
    Nodes("User"),
    Items("Item", title="title", category="category", released="released", hidden="hidden"),
    ratings=Link(("RATED",), "rating", "at"),
    trust=Link(("TRUSTS",), "value", "at"),
    seen=Link(("SEEN",), at="at"),
    dismissed=Link(("DISMISSED",), at="at"),
    derived=True,
)


@lru_cache
def schema_from(mapping: str) -> Schema:
    """The schema whose `mapping` this is."""
    if not mapping:
        return DEFAULT_SCHEMA
    parts = json.loads(
        mapping, object_hook=lambda part: {k: tuple(v) if type(v) is list else v for k, v in part.items()}
    )
    if isinstance(category := parts["items"]["category"], dict):
        parts["items"]["category"] = CategoryNodes(**category)
    links = {table: Link(**parts[table]) for table in DEFAULT_SCHEMA.links}
    return Schema(Nodes(**parts["users"]), Items(**parts["items"]), **links, derived=parts["derived"], mapping=mapping)
