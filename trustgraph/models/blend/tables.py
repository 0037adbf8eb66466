"""Tables that take a pass over everyone's data. A saved model holds them, so that its first list comes quickly."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from trustgraph._util.arrays import Array
from trustgraph.sparse.csr import CSR, STORED_KEYS


def stored_property[Table: (Array, CSR)](build: Callable[[Any], Table]) -> cached_property[Table]:
    """A cached property that is taken from its owner's `tables`, or else built and added to them, unless they are None.

    Its key has the owner's `name` and its own. So rename it when its meaning changes, and older models build it anew.
    """

    def table(owner: Any) -> Any:
        tables, key = owner.tables, f"{owner.name}/{build.__name__}"
        if tables is None:
            return build(owner)
        if key in tables:
            return tables[key]
        if f"{key}/{STORED_KEYS[0]}" in tables:
            return CSR.from_named(key, tables)
        built = build(owner)
        tables.update(built.named(key) if isinstance(built, CSR) else {key: built})
        return built

    table.__doc__ = build.__doc__
    return cached_property(table)
