"""Ratings, trust, views and item details, with ids as text."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from trustgraph.data.community import Community
from trustgraph.data.rows import Rows
from trustgraph.data.vocabulary import Vocabulary, stable_keys


def _empty(**columns: str) -> pd.DataFrame:
    return pd.DataFrame({name: pd.Series(dtype=kind) for name, kind in columns.items()})


@dataclass(frozen=True, eq=False)
class Dataset:
    """Validated tables: no repeated pair, no self-trust, no missing id. `Dataset.read` makes one from anything else."""

    ratings: pd.DataFrame = field(default_factory=lambda: _empty(user="str", item="str", rating="float64"))
    trust: pd.DataFrame = field(default_factory=lambda: _empty(truster="str", trustee="str", value="float64"))
    seen: pd.DataFrame = field(default_factory=lambda: _empty(user="str", item="str"))
    items: pd.DataFrame = field(default_factory=lambda: _empty(item="str", title="str", category="str"))

    @cached_property
    def user_ids(self) -> Vocabulary:
        return Vocabulary.of(self.ratings["user"], self.trust["truster"], self.trust["trustee"], self.seen["user"])

    @cached_property
    def item_ids(self) -> Vocabulary:
        return Vocabulary.of(self.ratings["item"], self.seen["item"], self.items["item"])

    @cached_property
    def category_ids(self) -> Vocabulary:
        return Vocabulary.of(self.items["category"].dropna())

    @cached_property
    def community(self) -> Community:
        """The same data as arrays. It doesn't depend on the order of the rows."""
        users, items, height = self.user_ids.numbers, self.item_ids.numbers, len(self.user_ids) + 1
        ratings = Rows.of(users(self.ratings["user"]), items(self.ratings["item"]), self.ratings["rating"], height)
        trust = Rows.of(users(self.trust["truster"]), users(self.trust["trustee"]), self.trust["value"], height)
        seen = Rows.of(users(self.seen["user"]), items(self.seen["item"]), 1.0, height)
        categories = np.full(len(self.item_ids) + 1, -1, np.int32)
        sorted_items = self.items.dropna(subset="category")
        categories[items(sorted_items["item"])] = self.category_ids.numbers(sorted_items["category"])
        unrated = seen.where(~ratings.holds(seen.owners(), seen.columns))
        return Community(ratings, trust, unrated, categories, stable_keys([*self.user_ids.ids, ""]))
