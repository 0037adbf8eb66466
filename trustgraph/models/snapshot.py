"""A fitted model beside the data as it has since become, and the model that makes lists from that."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import compress
from typing import Self

import numpy as np

from trustgraph._util.arrays import Array, Indices, Mask
from trustgraph.data.clock import stray_dates, today
from trustgraph.data.dataset import Dataset
from trustgraph.data.interactions import Interactions, UserHistories
from trustgraph.data.vocabulary import Vocabulary, stable_keys
from trustgraph.models.model import Model
from trustgraph.sparse.csr import CSR

DROPPED = -1


@dataclass(frozen=True, eq=False)
class Snapshot:
    """It depends only on the fit and on the data, never on the updates that led there.

    The fit's indices stay, and new ids follow them in sorted order.
    """

    fitted: Model
    user_ids: Vocabulary
    item_ids: Vocabulary
    category_ids: Vocabulary
    interactions: Interactions  # with only the dates that the data gives
    deleted: frozenset[str] = frozenset()  # of the fit's items

    @classmethod
    def of(cls, fitted: Model) -> Self:
        return cls(fitted, fitted.user_ids, fitted.item_ids, fitted.category_ids, fitted.scorer.interactions)

    @property
    def follows_users(self) -> bool:
        """Otherwise the model can use nothing new but the details of the items that it was fitted with."""
        return self.fitted.scorer.algorithm.ranks_new_data

    def updated(self, changes: Dataset, users: Collection[str], deleted: Collection[str] = ()) -> Snapshot:
        """With the rows of the `users` and of `changes.items` replaced by those in `changes`.

        `changes.verdicts` holds all the verdicts, and `deleted` all the items that the data lacks now. If nothing
        differs, the result is this snapshot.
        """
        old, new, deleted = self.interactions, changes.interactions, frozenset(deleted)
        if not self.follows_users:
            new, users = new.without_rows(), ()
        kept_users = _all_but(self.user_ids.numbers(list(users)), old.n_users)
        kept_items = _all_but(self.item_ids.numbers([*changes.items["item"], *deleted]), old.n_items)
        item_names = [*self.item_ids.ids[self.item_ids.first_appended :], *changes.item_ids.ids]
        item_ids = self.item_ids.with_appended(set(item_names) - deleted if self.follows_users else ())
        old_items, new_items = (_renumbering(ids, item_ids, deleted) for ids in (self.item_ids, changes.item_ids))

        # As in a Dataset, a user or a category exists only while something refers to it.
        user_names = _linked(self.user_ids, old, kept_users) + _linked(changes.user_ids, new, _all_but([], new.n_users))
        user_ids = self.user_ids.with_appended(user_names)
        category_names = self.category_ids.names(_ends(old.categories, kept_items))
        category_names += changes.category_ids.names(_ends(new.categories, new_items != DROPPED))
        category_ids = self.category_ids.with_appended(category_names)
        people = _renumbering(self.user_ids, user_ids), _renumbering(changes.user_ids, user_ids)
        categories = _renumbering(self.category_ids, category_ids), _renumbering(changes.category_ids, category_ids)
        user_rows = np.where(kept_users, people[0], DROPPED), people[1]
        only_in_edges = _all_but(changes.item_ids.numbers(changes.items["item"]), new.n_items)
        item_rows = np.where(kept_items, old_items, DROPPED), np.where(only_in_edges, DROPPED, new_items)

        def table(name: str, rows: tuple[Indices, ...], columns: tuple[Indices, ...], height: int) -> CSR:
            cells = map(_cells, (getattr(old, name), getattr(new, name)), rows, columns, strict=True)
            row_indices, indices, values = map(np.concatenate, zip(*cells, strict=True))
            return CSR.of(row_indices, indices, values, height + 1)

        def column(name: str, blank: object) -> Array:
            values = np.full(len(item_ids) + 1, blank)
            for part, rows in zip((old, new), item_rows, strict=True):
                values[rows[rows != DROPPED]] = getattr(part, name)[rows != DROPPED]
            return values

        ends = dict.fromkeys(("ratings", "seen", "dismissed", "dates"), (old_items, new_items))
        ends |= dict.fromkeys(("trust", "trust_dates"), people)
        first = user_ids.first_appended
        interactions = Interactions(
            **{name: table(name, user_rows, columns, len(user_ids)) for name, columns in ends.items()},
            categories=table("categories", item_rows, categories, len(item_ids)),
            user_keys=np.append(old.user_keys[:first], stable_keys([*user_ids.ids[first:], ""])),
            released=column("released", np.nan),
            hidden=column("hidden", False),
            verdicts=changes.verdicts_on(user_ids),
        )
        deleted = frozenset(filter(self.fitted.item_ids.__contains__, deleted))
        ids = user_ids, item_ids, category_ids
        same_ids = (*ids, deleted) == (self.user_ids, self.item_ids, self.category_ids, self.deleted)
        return self if same_ids and _equal(old, interactions) else Snapshot(self.fitted, *ids, interactions, deleted)

    @cached_property
    def model(self) -> Model:
        """For lists and their explanations only: predictions need the fitted one."""
        fitted, later = self.fitted, self.interactions
        if later is fitted.scorer.interactions:
            return fitted
        hidden = later.hidden.copy()
        hidden[self.item_ids.numbers(list(self.deleted))] = True
        later = replace(later, hidden=hidden)
        if not self.follows_users:
            return replace(fitted, category_ids=self.category_ids, _catalogue=later)
        later = replace(later, dates=self.dated(later.histories(np.arange(later.n_users))).dates)
        return Model(fitted.name, self.user_ids, self.item_ids, self.category_ids, fitted.scorer.over(later))

    def dated(self, query: UserHistories) -> UserHistories:
        """The query, with the latest date on each undated rating or view that is new since the fit: it is recent."""
        if not self.follows_users or len(query.dates.indices) == len(query.ratings.indices) + len(query.seen.indices):
            return query
        fitted = self.fitted.scorer.interactions
        users = np.minimum(query.users, fitted.n_users - 1)
        rated = fitted.ratings.take(users)
        new = query.ratings.without(rated)
        if len(query.seen.indices):
            new = new.merged(query.seen.without(rated).without(fitted.seen.take(users)))
        if not len(new.indices):
            return query
        days = query.dates.values
        latest = days[days < today() + 1].max(initial=self._latest)
        undated = new.without(query.dates)
        days = np.full(len(undated.indices), latest if np.isfinite(latest) else today())
        return query._replace(dates=query.dates.merged(undated.with_values(days)))

    @cached_property
    def _latest(self) -> float:
        strays = stray_dates(self.fitted.scorer.interactions.dates.values)
        return float(np.setdiff1d(self.interactions.dates.values, strays).max(initial=-np.inf))


def later_model(fitted: Model, data: Dataset) -> Model:
    """The model that makes live lists, once a graph holds this data in place of what was fitted."""
    listed = data.items.set_index("item").reindex(data.item_ids.array).rename_axis("item").reset_index()
    deleted = set(fitted.item_ids.ids).difference(data.item_ids.ids)
    return Snapshot.of(fitted).updated(replace(data, items=listed), fitted.user_ids.ids, deleted).model


def _all_but(indices: Indices | list[int], size: int) -> Mask:
    kept = np.ones(size, bool)
    kept[indices] = False
    return kept


def _ends(table: CSR, rows: Mask) -> Indices:
    """The columns that the marked rows use."""
    return np.flatnonzero(np.bincount(table.indices[np.repeat(rows, table.sizes())]))


def _linked(ids: Vocabulary, data: Interactions, rows: Mask) -> list[str]:
    """The users at either end of an edge in the marked rows."""
    linked = rows & (sum(table.sizes() for table in (data.ratings, data.seen, data.dismissed, data.trust)) > 0)
    linked[_ends(data.trust, rows)] = True
    return list(compress(ids.ids, linked.tolist()))


def _renumbering(old: Vocabulary, new: Vocabulary, dropped: Collection[str] = ()) -> Indices:
    """The new index of each old one, the unknown included."""
    numbers = np.append(new.numbers(old.ids), new.unknown_index)
    numbers[numbers == new.unknown_index] = DROPPED
    numbers[old.numbers(list(dropped))] = DROPPED
    return numbers


def _cells(table: CSR, rows: Indices, columns: Indices) -> tuple[Indices, Indices, Array]:
    rows, columns = np.repeat(rows, table.sizes()), columns[table.indices]
    kept = (rows != DROPPED) & (columns != DROPPED)
    return rows[kept], columns[kept], table.values[kept]


def _equal(one: Interactions, other: Interactions) -> bool:
    def arrays(data: Interactions) -> Iterator[Array]:
        for value in (getattr(data, field.name) for field in fields(data)):
            yield from value if isinstance(value, CSR) else [value]

    return all(np.array_equal(*pair, equal_nan=True) for pair in zip(arrays(one), arrays(other), strict=True))
