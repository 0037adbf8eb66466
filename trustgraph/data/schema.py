"""The labels, relationship types and property names under which a graph holds users' data and derived data."""

import re
from dataclasses import dataclass, fields

# A string literal, which is matched only to be skipped; a word after `.`, `:` or `|`; or a key of a map.
_NAME = re.compile(r"'(?:[^'\\]|\\.)*'|(?<=[.:|])\w+|\w+(?=:)")


@dataclass(frozen=True)
class Schema:
    """Cypher is written in the default names, and passes through `translate` before it is sent."""

    user: str = "User"
    item: str = "Item"

    rated: str = "RATED"
    trusts: str = "TRUSTS"
    seen: str = "SEEN"
    dismissed: str = "DISMISSED"
    imputed: str = "IMPUTED"
    imputed_trust: str = "IMPUTED_TRUST"
    recommended: str = "RECOMMENDED"

    id: str = "id"
    title: str = "title"
    category: str = "category"
    released: str = "released"
    hidden: str = "hidden"
    cluster: str = "cluster"
    rating: str = "rating"
    value: str = "value"
    at: str = "at"
    similarity: str = "similarity"
    trust_weight: str = "tw"
    rank: str = "rank"
    score: str = "score"

    @property
    def data_types(self) -> tuple[str, ...]:
        """The relationship types of users' own data."""
        return self.rated, self.trusts, self.seen, self.dismissed

    def translate(self, cypher: str) -> str:
        """Put this schema's names in place of the default ones.

        The Cypher must have strings in single quotes, and no space in `:Label`, `A|B`, `x.property` or `key:`.
        """
        names = {field.default: _escaped(getattr(self, field.name)) for field in fields(self)}
        return _NAME.sub(lambda found: names.get(found[0], found[0]), cypher)


DEFAULT_SCHEMA = Schema()


def _escaped(name: str) -> str:
    """Neo4j reads the Unicode escape of a backtick as a backtick, so that is doubled too."""
    return name if name.isascii() and name.isidentifier() else "`{}`".format(re.sub(r"`|\\u+0060", "``", name))
