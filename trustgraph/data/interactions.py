"""A Dataset as the arrays that models and kernels see."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from trustgraph._util.arrays import Array, Floats, Indices, Mask
from trustgraph.sparse.csr import CSR

VOUCHED, DISCOUNTED = 1, -1
VERDICT_CODES = {"vouched": VOUCHED, "discounted": DISCOUNTED}


class UserHistories(NamedTuple):
    """A query: some users' own interactions, one row each, from the fitted data or fresh from the graph.

    A user, item or trustee that the fit didn't know has the unknown index, which is the last.
    """

    users: Indices
    ratings: CSR
    trust: CSR
    seen: CSR
    dismissed: CSR
    dates: CSR
    fresh: bool = False  # whether the rows may differ from the fitted ones
    followers: CSR | None = None  # who trusts each user now, which lists need for newcomers; None: as at the fit
    imputed: CSR | None = None  # each user's IMPUTED edges, for the models that read them; None: as at the fit

    def touched(self) -> CSR:
        """The items that each user has rated, seen or dismissed."""
        touched = self.ratings.merged(self.seen) if len(self.seen.indices) else self.ratings
        return touched.merged(self.dismissed.without(touched)) if len(self.dismissed.indices) else touched


@dataclass(frozen=True, eq=False)
class Interactions:
    """Users and items by index. The last user and the last item stand for every unknown id, and have no data."""

    ratings: CSR  # user → items
    trust: CSR  # truster → trustees, from -1 to 1; 0 or less is distrust
    seen: CSR  # user → items seen but not rated
    categories: CSR  # item → categories, each with the value 1
    user_keys: Array  # see `stable_keys`
    dismissed: CSR  # user → items marked "not interested", which may be rated or seen too
    dates: CSR  # user → the rated or seen items that have a date, with its days since 1970
    trust_dates: CSR  # the same for `trust`
    released: Floats  # each item's days since 1970, or NaN
    hidden: Mask  # items that no list may hold
    verdicts: Array  # a moderator's, on each user: VOUCHED, DISCOUNTED or 0

    def __getstate__(self) -> dict[str, Any]:
        """Without the cached tables, which a Dask worker can derive, and may be adding to as it passes these on."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def n_users(self) -> int:
        return self.ratings.n_rows()

    @property
    def n_items(self) -> int:
        return self.categories.n_rows()

    @cached_property
    def scale(self) -> tuple[float, float]:
        """The lowest and the highest rating. With no ratings, all that is known of an item is that it was seen."""
        values = self.ratings.values
        return (float(values.min()), float(values.max())) if len(values) else (1.0, 1.0)

    def standardisation(self, weights: Floats | None = None) -> tuple[float, float]:
        """The mean and the standard deviation of the ratings. Where all are equal, the deviation counts as 1."""
        if not np.ptp(self.scale):
            return self.scale[0], 1.0
        mean = np.average(self.ratings.values, weights=weights)
        return float(mean), float(np.sqrt(np.average((self.ratings.values - mean) ** 2, weights=weights)))

    @cached_property
    def raters(self) -> CSR:
        """Item → users, with their ratings."""
        return self.ratings.transposed(self.n_items)

    @cached_property
    def trusted(self) -> CSR:
        """The edges that paths may use: `trust` without distrust."""
        return self.trust.where(self.trust.values > 0)

    @cached_property
    def distrusted(self) -> CSR:
        """The rest of `trust`: the people who may play no part in each user's answers."""
        return self.trust.where(self.trust.values <= 0)

    @cached_property
    def trusters(self) -> CSR:
        """`trusted`, from trustee to trusters."""
        return self.trusted.transposed(self.n_users)

    def histories(self, users: Indices) -> UserHistories:
        tables = self.ratings, self.trust, self.seen, self.dismissed, self.dates
        ratings, trust, seen, dismissed, dates = (table.take(users) for table in tables)
        return UserHistories(users, ratings, trust, seen, dismissed, dates)

    def with_histories(self, query: UserHistories) -> Interactions:
        """A copy with the query's rows in place of the fitted ones, less their cells at the unknown index."""
        if not query.fresh:
            return self
        then = self.histories(query.users)
        arrays = (chain(each.ratings, each.trust, each.seen) for each in (query, then))
        if all(map(np.array_equal, *arrays, strict=True)):
            return self

        def updated(fitted: CSR, now: CSR, width: int) -> CSR:
            return fitted.with_rows(query.users, now.where(now.indices < width - 1))

        return replace(
            self,
            ratings=updated(self.ratings, query.ratings, self.n_items),
            trust=updated(self.trust, query.trust, self.n_users),
            seen=updated(self.seen, query.seen, self.n_items),
        )

    def without_users(self, users: Indices) -> Interactions:
        """The same indices, with no interactions by or with the given users, and no verdict on them."""
        kept = np.ones(self.n_users, bool)
        kept[users] = False
        ratings, seen, dismissed, dates = (
            table.where(kept[table.row_indices()]) for table in (self.ratings, self.seen, self.dismissed, self.dates)
        )
        trust, trust_dates = (
            table.where(kept[table.row_indices()] & kept[table.indices]) for table in (self.trust, self.trust_dates)
        )
        return replace(
            self,
            ratings=ratings,
            trust=trust,
            seen=seen,
            dismissed=dismissed,
            dates=dates,
            trust_dates=trust_dates,
            verdicts=self.verdicts * kept,
        )

    def without_rows(self) -> Interactions:
        """The same indices, with no data."""
        empty = CSR.empty(self.n_users)
        return replace(self, ratings=empty, trust=empty, seen=empty, dismissed=empty, dates=empty, trust_dates=empty)

    def holding_out(self, held_out: Mask) -> Interactions:
        """The same indices, without the ratings marked True."""
        return replace(self, ratings=self.ratings.where(~held_out))


def rows_of(query: UserHistories, rows: Indices) -> UserHistories:
    """The query of only some of its users."""
    parts: list[Any] = [each.take(rows) if isinstance(each, CSR | np.ndarray) else each for each in query]
    return UserHistories(*parts)


def history_dates(ratings: CSR, rating_dates: CSR, seen_dates: CSR) -> CSR:
    """The table `dates`, from two with NaN for a missing date. A pair that is both rated and seen has its rating's."""
    dates = rating_dates.merged(seen_dates.without(ratings)) if len(seen_dates.values) else rating_dates
    return dates.where(~np.isnan(dates.values)) if len(dates.values) else dates


def days_of(times: Array) -> Floats:
    """Days since 1970, with NaN for a missing time."""
    return np.asarray((times - np.datetime64(0, "us")) / np.timedelta64(1, "D"))
