"""Folding users' rows, as they are in the graph now, into a fitted model."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd

from trustgraph._util.workers import Scheduler
from trustgraph.data.ids import listed_ids
from trustgraph.data.interactions import UserHistories, history_dates
from trustgraph.errors import StoreError
from trustgraph.models.model import Filters, Groups, Model, Pairs, blocks_of
from trustgraph.store import reading, untidy
from trustgraph.store.database import Database
from trustgraph.store.reading import ROWS, ROWS_FOR_LISTS, fetch_rows
from trustgraph.store.state import REPLACE, GraphState, read_state

USERS_PER_GROUP = 100_000  # bounds memory; smaller groups would repeat more of the work for each item

type Row = Any  # a user's id, then their history: see `store.raw_rows`
user_of = itemgetter(0)


@dataclass(frozen=True)
class FoldIn:
    database: Database
    state: GraphState
    model: Model

    def histories(self, rows: list[Row]) -> UserHistories:
        """Raw rows as a query. While a replacement is unfinished, the fitted rows stand in for them."""
        model = self.model
        users = np.array([model.user_ids.number(user_of(row)) for row in rows], np.int32)
        if REPLACE in self.state.unfinished:
            return model.scorer.interactions.histories(users)
        fresh, faults = reading.valid_rows(self.database, rows, self.state.scales.rating)
        untidy.report(faults)
        ratings, seen = fresh.ratings.rows(model.item_ids), fresh.seen.rows(model.item_ids)
        trust, dismissed = fresh.trust.rows(model.user_ids), fresh.dismissed.rows(model.item_ids)
        dates = history_dates(ratings, fresh.ratings.dates(model.item_ids), fresh.seen.dates(model.item_ids))
        return UserHistories(users, ratings, trust, seen.without(ratings), dismissed, dates, fresh=True)

    def histories_for_lists(self, rows: list[Row]) -> UserHistories:
        query = self.histories(rows)
        if not query.fresh:
            return query
        followers, crowded = reading.followers_in(self.database, rows, self.model.user_ids)
        if len(crowded):
            followers = followers.with_rows(crowded, self.model.scorer.interactions.trusters.take(query.users[crowded]))
        return query._replace(followers=followers)

    def around(self, row: Row, item: str) -> UserHistories:
        """One user's row, then those that the model's walks reach: a query for each depth."""
        rows, query = [row], self.histories([row])
        index, algorithm = self.model.item_ids.number(item), self.model.scorer.algorithm
        while query.fresh and (wanted := set(algorithm.needs(query, index).tolist()) - self.model.user_ids.masked):
            rows += fetch_rows(self.database, self.model.user_ids.names(sorted(wanted)))[1]
            query = self.histories(rows)
        return query

    def predict(self, pairs: Pairs, scheduler: Scheduler) -> pd.DataFrame:
        source = self._groups_with_others if self.model.scorer.algorithm.reads_others else self._groups
        return replace(self.model, _source=source).predict(pairs, scheduler=scheduler)

    def titled_lists(self, rows: list[Row], n: int, scheduler: Scheduler, filters: Filters) -> pd.DataFrame:
        """The lists of users whose rows are at hand, in their order, without items that have since been deleted."""
        names = list(map(user_of, rows))
        model = replace(self.model, _source=lambda _, size: self._grouped(blocks_of(rows, size), lists=True))
        while True:
            blocks = list(model.recommend_in_blocks(names, n, scheduler=scheduler, **filters))
            lists = blocks[0]
            if len(blocks) > 1:
                lists = pd.concat(blocks, ignore_index=True)
                places = pd.Index(names).get_indexer(pd.Index(lists["user"]))
                lists = lists.take(places.argsort(kind="stable")).reset_index(drop=True)
            items = list(set(lists["item"].tolist()))
            details = reading.item_details(self.database, items)
            if len(details) == len(items) or REPLACE in self.state.unfinished:
                return reading.titled(lists, details)
            filters = self._denying_deleted(filters)

    def all_lists(self, names: list[str], n: int, scheduler: Scheduler, filters: Filters) -> Iterator[pd.DataFrame]:
        """Blocks of lists. That takes long, so each block is checked for who has gone in the meantime."""
        model = replace(self.model, _source=partial(self._groups, lists=True))
        for lists in model.recommend_in_blocks(names, n, scheduler=scheduler, **self._denying_deleted(filters)):
            users = lists["user"].unique().tolist()
            present = set(users) if REPLACE in self.state.unfinished else reading.known_users(self.database, users)
            state = read_state(self.database)
            if state.replaced != self.state.replaced and REPLACE not in self.state.unfinished:
                raise StoreError("A `load --replace` began while the lists were being made. Ask for them again.")
            present.difference_update(state.forgotten_since(self.state, users))
            yield lists if len(present) == len(users) else lists[lists["user"].isin(present)].reset_index(drop=True)

    def users(self) -> list[str]:
        if REPLACE in self.state.unfinished:
            return self.model.user_ids.unmasked()
        return sorted(reading.user_ids(self.database))

    def _groups(self, names: list[str], size: int, lists: bool = False) -> Groups:
        """The users' rows, a block at a time."""
        what, size = ROWS_FOR_LISTS if lists else ROWS, min(size, USERS_PER_GROUP)
        return self._grouped((fetch_rows(self.database, users, what)[1] for users in blocks_of(names, size)), lists)

    def _groups_with_others(self, names: list[str], size: int) -> Groups:
        """As `_groups`, each followed by everyone else's rows. The graph is read once."""
        fitted = self.model.user_ids.unmasked()
        everyone = list(dict.fromkeys(chain(names, fitted)))
        rows = dict(zip(everyone, fetch_rows(self.database, everyone)[1], strict=True))
        for block in blocks_of(names, size):
            for own in self._apart([rows[name] for name in block]):
                group = dict.fromkeys(map(user_of, own))
                yield list(group), self.histories(own + [rows[user] for user in fitted if user not in group])

    def _denying_deleted(self, filters: Filters) -> Filters:
        denied = [] if (deny := filters.get("deny")) is None else listed_ids(deny, "item")
        if REPLACE not in self.state.unfinished:
            present = set(reading.item_ids(self.database))
            denied += [item for item in self.model.item_ids.ids if item not in present]
        return filters | {"deny": denied}

    def _grouped(self, blocks: Iterable[list[Row]], lists: bool) -> Groups:
        histories = self.histories_for_lists if lists else self.histories
        for block in blocks:
            for rows in self._apart(block):
                yield list(map(user_of, rows)), histories(rows)

    def _apart(self, rows: list[Row]) -> list[list[Row]]:
        """Newcomers share the unknown index, so each who has a history gets a group alone."""
        usual, alone = list[Row](), list[list[Row]]()
        for row in rows:
            user, *history = row
            if any(history) and user not in self.model.user_ids:
                alone.append([row])
            else:
                usual.append(row)
        return [usual, *alone] if usual or not alone else alone
