"""A Dataset as the arrays that models and kernels see."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from trustgraph.data.rows import Array, Rows


class Profiles(NamedTuple):
    """What some users have said themselves, one row each: from the fitted data, or fresh from the graph.

    A newcomer's number is the stranger's, and so is that of any item or trustee that the fit didn't know.
    """

    users: Array
    ratings: Rows
    trust: Rows
    seen: Rows
    fresh: bool = False  # whether the rows may differ from the fitted community's
    followers: Rows | None = None  # who trusts each user now, which lists need for newcomers; None: as at the fit

    def touched(self) -> Rows:
        """The items that each user has rated or seen."""
        return self.ratings.merged(self.seen) if len(self.seen.columns) else self.ratings


@dataclass(frozen=True, eq=False)
class Community:
    """Users and items by number. The last user and the last item stand for every unknown id, and have no data."""

    ratings: Rows  # user → items
    trust: Rows  # truster → trustees, from -1 to 1; 0 or less is distrust
    seen: Rows  # user → items seen but not rated
    categories: Rows  # item → categories, each with the value 1
    user_keys: Array  # see `stable_keys`

    @property
    def n_users(self) -> int:
        return self.ratings.height()

    @property
    def n_items(self) -> int:
        return self.categories.height()

    @cached_property
    def scale(self) -> tuple[float, float]:
        """The lowest and the highest rating. With no ratings, all that is known of an item is that it was seen."""
        values = self.ratings.values
        return (float(values.min()), float(values.max())) if len(values) else (1.0, 1.0)

    @cached_property
    def raters(self) -> Rows:
        """Item → users, with their ratings."""
        return self.ratings.transposed(self.n_items)

    @cached_property
    def trusted(self) -> Rows:
        """The edges that paths may use: `trust` without distrust."""
        return self.trust.where(self.trust.values > 0)

    @cached_property
    def trusters(self) -> Rows:
        """`trusted`, from trustee to trusters."""
        return self.trusted.transposed(self.n_users)

    def profiles(self, users: Array) -> Profiles:
        return Profiles(users, self.ratings.take(users), self.trust.take(users), self.seen.take(users))

    def with_profiles(self, asked: Profiles) -> Community:
        """This community with the asked users' rows as they are now, less what they say of strangers."""
        if not asked.fresh:
            return self
        then = self.profiles(asked.users)
        arrays = (chain(rows.ratings, rows.trust, rows.seen) for rows in (asked, then))
        if all(map(np.array_equal, *arrays, strict=True)):
            return self

        def updated(fitted: Rows, now: Rows, width: int) -> Rows:
            return fitted.with_rows(asked.users, now.where(now.columns < width - 1))

        return replace(
            self,
            ratings=updated(self.ratings, asked.ratings, self.n_items),
            trust=updated(self.trust, asked.trust, self.n_users),
            seen=updated(self.seen, asked.seen, self.n_items),
        )

    def without_users(self, users: Array) -> Community:
        """The same numbering, with nothing said by or about the given users."""
        kept = np.ones(self.n_users, bool)
        kept[users] = False
        return replace(
            self,
            ratings=self.ratings.where(kept[self.ratings.owners()]),
            trust=self.trust.where(kept[self.trust.owners()] & kept[self.trust.columns]),
            seen=self.seen.where(kept[self.seen.owners()]),
        )

    def without_rows(self) -> Community:
        """The same numbering, with no data."""
        empty = Rows.empty(self.n_users)
        return replace(self, ratings=empty, trust=empty, seen=empty)

    def holding_out(self, hidden: Array) -> Community:
        """The same numbering, without the ratings marked True."""
        return replace(self, ratings=self.ratings.where(~hidden))
