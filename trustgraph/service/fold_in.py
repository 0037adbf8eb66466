"""Folding users' rows, as they are in the graph now, into a fitted model."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import chain
from operator import itemgetter
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from trustgraph._util.workers import Scheduler
from trustgraph.data.interactions import UserHistories, history_dates
from trustgraph.models.model import Groups, Model, Pairs, blocks_of
from trustgraph.store import reading, untidy
from trustgraph.store.database import Database
from trustgraph.store.reading import ROWS, fetch_rows
from trustgraph.store.state import REPLACE, GraphState

USERS_PER_GROUP = 100_000  # bounds memory; smaller groups would repeat more of the work for each item

type Row = Any  # a user's id, then their history: see `store.raw_rows`
user_of = itemgetter(0)


@dataclass(frozen=True)
class FoldIn:
    database: Database
    state: GraphState
    model: Model
    annotated: bool = field(default=False, kw_only=True)  # whether the graph's IMPUTED edges are this fit's
    row_parts: ClassVar[str] = ROWS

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
        query = UserHistories(users, ratings, trust, seen.without(ratings), dismissed, dates, fresh=True)
        if self.annotated and model.scorer.algorithm.reads_imputed:
            imputed = reading.imputed_rows(self.database, fresh.users, model.item_ids, model.scorer.scale)
            return query._replace(imputed=imputed)
        return query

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

    def _groups(self, names: list[str], size: int) -> Groups:
        """The users' rows, a block at a time."""
        blocks = blocks_of(names, min(size, USERS_PER_GROUP))
        return self._grouped(fetch_rows(self.database, users, self.row_parts)[1] for users in blocks)

    def _groups_with_others(self, names: list[str], size: int) -> Groups:
        """As `_groups`, each followed by everyone else's rows. The graph is read once."""
        fitted = self.model.user_ids.unmasked()
        everyone = list(dict.fromkeys(chain(names, fitted)))
        rows = dict(zip(everyone, fetch_rows(self.database, everyone)[1], strict=True))
        for block in blocks_of(names, size):
            for own in self._apart([rows[name] for name in block]):
                group = dict.fromkeys(map(user_of, own))
                yield list(group), self.histories(own + [rows[user] for user in fitted if user not in group])

    def _grouped(self, blocks: Iterable[list[Row]]) -> Groups:
        for block in blocks:
            for rows in self._apart(block):
                yield list(map(user_of, rows)), self.histories(rows)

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
