"""The kinds of table, and the roles of their columns."""

from collections.abc import Iterable
from typing import NamedTuple


class Kind(NamedTuple):
    """One kind of file. Its roles are in the order of a file with no header."""

    name: str
    ids: tuple[str, ...]
    roles: tuple[str, ...]
    number: str | None = None  # the role that is a number
    plural: str = ""  # what a user calls the role that may hold lists, where it does

    @property
    def flag(self) -> str:
        return f"--{self.name}-columns"

    def option(self, roles: Iterable[str], without: str = "") -> str:
        return f"{self.flag} {','.join('_' if role == without else role for role in roles)}"

    def singular(self, role: str) -> str:
        return role.replace("ies", "y").removesuffix("s") if role == self.plural else role


RATINGS = Kind("ratings", ("user", "item"), ("user", "item", "rating", "at"), "rating", "items")
TRUST = Kind("trust", ("truster", "trustee"), ("truster", "trustee", "value", "at"), "value", "trustees")
SEEN = Kind("seen", ("user", "item"), ("user", "item", "at"), plural="items")
ITEMS = Kind("items", ("item",), ("item", "title", "category"), plural="categories")
PAIRS = Kind("pairs", ("user", "item"), ("user", "item"))
KINDS = {kind.name: kind for kind in (RATINGS, TRUST, SEEN, ITEMS)}
