"""The part of `Model` that says whom to follow."""

import numpy as np
import pandas as pd

from trustgraph.data.frames import Columns, by_user, frame_of
from trustgraph.data.ids import Ids, listed_ids
from trustgraph.data.interactions import UserHistories, rows_of
from trustgraph.models.core import LIST_ROWS_PER_BLOCK, Core, owners, ranked
from trustgraph.models.pages import Page
from trustgraph.sparse.csr import CSR
lazy from trustgraph.models.people.reasons import sentence


class Following(Core):
    def people(self, users: Ids, n: int = 10, offset: int = 0, explain: bool = False) -> pd.DataFrame:
        """The `n` people whom each of the `users` might best follow: user, other, rank (from 1) and score.

        `offset` and `explain` are as in `Model.recommend`.
        """
        page, names = Page(n, offset), list(dict.fromkeys(listed_ids(users, "user")))
        allowed, blocks = np.ones(len(self.user_ids) + 1, bool), []
        allowed[[*self.user_ids.masked]] = False
        for group, query in self._groups(names, max(1, LIST_ROWS_PER_BLOCK // page.end)):
            lists = page.of(self.scorer.people.rank(query, allowed, page.end), self.scorer.interactions)
            ids = owners(lists, group) | {"other": self.user_ids.names(lists.indices)}
            blocks.append(ids | ranked(lists, offset, None) | (self._reasons(query, lists) if explain else {}))
        return frame_of(by_user(blocks, names))

    def _reasons(self, query: UserHistories, lists: CSR) -> Columns:
        pairs, ids = zip(lists.row_indices().tolist(), lists.indices.tolist(), strict=True), self.user_ids
        reasons = [self.scorer.people.reason(rows_of(query, np.array([row])), other) for row, other in pairs]
        return {
            "reason": [sentence(reason, ids.ids.__getitem__) for reason in reasons],
            "reason_kind": [reason.kind for reason in reasons],
            "reason_data": [{"count": data.total, "others": ids.names(data.people)} for _, data in reasons],
        }
