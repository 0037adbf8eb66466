"""The part of `Model` that says whom to follow."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from trustgraph.data.ids import Ids, listed_ids
from trustgraph.data.interactions import UserHistories
from trustgraph.models.core import Core
from trustgraph.models.pages import Page
from trustgraph.models.scorer import rows_of
from trustgraph.sparse.csr import CSR
lazy from trustgraph.models.people.reasons import sentence

ROWS_PER_BLOCK = 50_000


class Following(Core):
    def people(self, users: Ids, n: int = 10, offset: int = 0, explain: bool = False) -> pd.DataFrame:
        """The `n` people whom each of the `users` might best follow: user, other, rank (from 1) and score.

        `offset` and `explain` are as in `Model.recommend`.
        """
        page, names = Page(n, offset), list(dict.fromkeys(listed_ids(users, "user")))
        allowed, frames = np.ones(len(self.user_ids) + 1, bool), []
        allowed[[*self.user_ids.masked]] = False
        for group, query in self._groups(names, max(1, ROWS_PER_BLOCK // page.end)):
            lists = page.of(self.scorer.people.rank(query, allowed, page.end), self.scorer.interactions)
            rows = lists.row_indices()
            columns = {
                "user": pd.array(group, dtype="str").take(rows),
                "other": pd.array(self.user_ids.names(lists.indices), dtype="str"),
                "rank": np.arange(len(rows)) - lists.indptr[rows] + offset + 1,
                "score": lists.values,
            }
            frames.append(frame := pd.DataFrame(columns))
            if explain:
                frame[["reason", "reason_kind", "reason_data"]] = pd.DataFrame(
                    self._why(query, lists), columns=[0, 1, 2]
                )
        return pd.concat(frames, ignore_index=True)

    def _why(self, query: UserHistories, lists: CSR) -> Iterator[tuple[str, str, dict[str, Any]]]:
        for row, other in zip(lists.row_indices().tolist(), lists.indices.tolist(), strict=True):
            reason = self.scorer.people.reason(rows_of(query, np.array([row])), other)
            data = {"count": reason.data.total, "others": self.user_ids.names(reason.data.people)}
            yield sentence(reason, self.user_ids.ids.__getitem__), reason.kind, data
