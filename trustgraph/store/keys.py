"""Hashes by which the graph remembers who and what was removed, without keeping any id."""

from collections.abc import Sequence

import numpy as np

from trustgraph._util.arrays import Array
from trustgraph.data.vocabulary import stable_keys


def keys_of(ids: Sequence[str]) -> Array:
    """Signed, as Neo4j's integers are."""
    return stable_keys(ids).view(np.int64)


def edge_keys(table: str, users: Array, ends: Array) -> Array:
    """From the keys of the edges' two ends. The odd factor tells an edge from its reverse."""
    keys: Array = (users * 0x2545F4914F6CDD1D) ^ ends ^ keys_of([table])
    return keys
