"""What all of a model's answers share: its ids, users' histories, and lists as frames."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from trustgraph._util.arrays import Mask
from trustgraph.data.frames import Columns, frame_of
from trustgraph.data.interactions import Interactions, UserHistories, rows_of
from trustgraph.data.vocabulary import Vocabulary
from trustgraph.models.evidence import Evidence, headlines
from trustgraph.models.filters import Filters, allowed_items
from trustgraph.models.headlines import Headline
from trustgraph.models.scorer import Scorer
from trustgraph.sparse.csr import CSR

LIST_ROWS_PER_BLOCK = 50_000

# Users' ids and a size in; groups of at most that many ids out, each with a query whose first rows are theirs.
type Groups = Iterable[tuple[list[str], UserHistories]]
type Source = Callable[[list[str], int], Groups]


@dataclass(frozen=True, eq=False, repr=False)
class Core:
    name: str
    user_ids: Vocabulary
    item_ids: Vocabulary
    category_ids: Vocabulary
    scorer: Scorer
    _source: Source | None = None  # fresh histories to fold in, in place of the fitted ones
    _catalogue: Interactions | None = None  # the items' later details, for filters, in place of the scorer's

    @property
    def _items(self) -> Interactions:
        return self._catalogue or self.scorer.interactions

    def _allowed(self, filters: Filters) -> Mask:
        return allowed_items(filters, self._items, self.item_ids, self.category_ids)

    def _groups(self, names: list[str], size: int) -> Groups:
        if self._source:
            return self._source(names, size)
        histories = self.scorer.interactions.histories
        return ((group, histories(self.user_ids.numbers(group))) for group in blocks_of(names, size))

    def _evidence(self, query: UserHistories, stated: Mapping[int, float | None] = frozendict()) -> Iterator[Evidence]:
        """For each user in the query."""

        def describe(item: int) -> dict[str, Any]:
            return dict.fromkeys(("item", "title"), self.item_ids.ids[item])

        for row in range(len(query.users)):
            own = rows_of(query, np.array([row]))
            yield Evidence(self.scorer.crowd, own, self._items, self.user_ids, self.category_ids, describe, stated)

    def _headlines(
        self, query: UserHistories, lists: CSR, stated: Mapping[int, float | None] = frozendict()
    ) -> list[Headline]:
        """For lists that the model has ranked."""
        found = []
        for row, evidence in enumerate(self._evidence(query, stated)):
            finders = evidence.personal() if self.scorer.algorithm.personal else (evidence.general,)
            found += headlines(lists.row(row)[0], *finders)
        return found

    def _frame(self, lists: CSR, offset: int, reasons: list[Headline] | None) -> pd.DataFrame:
        return frame_of({"item": self.item_ids.names(lists.indices)} | ranked(lists, offset, reasons))


def owners(lists: CSR, users: list[str]) -> Columns:
    return {"user": np.array(users, object)[lists.row_indices()].tolist()}


def ranked(lists: CSR, offset: int, reasons: list[Headline] | None) -> Columns:
    """The columns that follow the ids."""
    places = np.arange(len(lists.indices)) - lists.indptr[lists.row_indices()]
    columns = {"rank": (places + offset + 1).tolist(), "score": lists.values.tolist()}
    if reasons is not None:
        columns["reason"] = [each.sentence for each in reasons]
        columns["reason_kind"] = [each.kind for each in reasons]
        columns["reason_data"] = [each.data for each in reasons]
    return columns


def blocks_of[T](things: list[T], size: int) -> Iterator[list[T]]:
    """There is always a first block, so that no users still give a frame with its columns."""
    return (things[start : start + size] for start in range(0, max(len(things), 1), size))
