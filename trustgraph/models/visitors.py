"""What an anonymous visitor says of themselves, as a query."""

from collections.abc import Mapping
from math import isfinite
from numbers import Real
from typing import NamedTuple

import numpy as np
import pandas as pd

from trustgraph.data.ids import Id, Ids, as_id, listed_ids
from trustgraph.data.interactions import Interactions, UserHistories
from trustgraph.data.vocabulary import Vocabulary
from trustgraph.errors import InputError
from trustgraph.sparse.csr import CSR

type Ratings = Mapping[Id, float] | Mapping[str, float] | Mapping[int, float]


class Visitor(NamedTuple):
    """By index, without unknown ids."""

    ratings: dict[int, float | None]  # None for a like with no number
    seen: set[int]
    trusts: set[int]

    @classmethod
    def of(
        cls,
        ratings: Ratings | None,
        liked: Ids | None,
        seen: Ids | None,
        trusts: Ids | None,
        user_ids: Vocabulary,
        item_ids: Vocabulary,
    ) -> Visitor:
        def known(given: Ids | None, what: str, ids: Vocabulary) -> set[int]:
            return set() if given is None else set(map(ids.number, listed_ids(given, what))) - {ids.unknown_index}

        if ratings is not None and not isinstance(ratings, Mapping | pd.Series):
            raise InputError("ratings maps each item to its rating, as in {'dune': 5}.")
        stated: dict[int, float | None] = dict.fromkeys(known(liked, "item", item_ids))
        for item, rating in () if ratings is None else ratings.items():
            stated[item_ids.number(as_id(item, "item"))] = _finite(rating, item)
        stated.pop(item_ids.unknown_index, None)
        return cls(stated, known(seen, "item", item_ids) - stated.keys(), known(trusts, "user", user_ids))

    def query(self, interactions: Interactions, day: float) -> UserHistories:
        """A newcomer who did all this on that day. A rating beyond the scale counts as its end."""
        low, high = interactions.scale
        stars = {item: high if rating is None else rating for item, rating in self.ratings.items()}
        dismissed = {item for item, rating in stars.items() if rating < low == high}  # a scale of likes has no low end
        rated = {item: min(max(rating, low), high) for item, rating in stars.items() if item not in dismissed}
        dated = [*rated, *self.seen] if len(interactions.dates.values) else []
        return UserHistories(
            np.array([interactions.n_users - 1], np.int32),
            ratings=_row(rated),
            trust=_row(dict.fromkeys(self.trusts, 1.0)),
            seen=_row(dict.fromkeys(self.seen, 1.0)),
            dismissed=_row(dict.fromkeys(dismissed, 1.0)),
            dates=_row(dict.fromkeys(dated, day)),
            fresh=any(self),
        )


def _row(cells: dict[int, float]) -> CSR:
    return CSR.of(np.zeros(len(cells)), list(cells), list(cells.values()), 1)


def _finite(rating: object, item: object) -> float:
    try:
        if isinstance(rating, Real) and not isinstance(rating, bool) and isfinite(rating):
            return float(rating)
    except OverflowError:
        pass
    raise InputError(f"The rating of {str(item)[:40]!r} must be a finite number, not {rating!r:.40}.")
