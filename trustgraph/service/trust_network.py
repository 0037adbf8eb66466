"""The trust network as it is now, for inference and clusters. Only what differs from a fit's copy is read."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import compress

import numpy as np

from trustgraph._util.notes import recall, remember
from trustgraph.data.dataset import Dataset
from trustgraph.data.vocabulary import Vocabulary
from trustgraph.errors import ModelError
from trustgraph.models.model import Model
from trustgraph.network import TrustNetwork
from trustgraph.service.repository import ModelRepository
from trustgraph.sparse.csr import CSR
from trustgraph.store import reading
from trustgraph.store.changes import changed_trusters
from trustgraph.store.database import Database
from trustgraph.store.state import GraphState

NEARBY = 1_000  # users. A neighbourhood of up to so many is read from the graph
UNCHANGED = "trust-unchanged-at"  # a note beside the fit: the bookmark at which the graph last had exactly its trust


def current_network(
    database: Database,
    repository: ModelRepository,
    state: GraphState,
    sources: Sequence[str] | None = None,
    others: Sequence[str] = (),
) -> TrustNetwork:
    """All of it, or at least what paths from the `sources` can reach. The `others` are users of it too."""
    if sources is not None and (nearby := reading.read_trust(database, sources, NEARBY)):
        return _joined(nearby, others)
    fitted = None
    with suppress(ModelError):
        fitted = repository.open(state, None)
    if fitted is None:
        whole = reading.read_trust(database, sources)
        assert whole is not None
        return _joined(whole, others)
    data, bookmark, folder = fitted.scorer.interactions, database.bookmark(), repository.folder_of(state, fitted)
    note, key = folder / UNCHANGED if folder and bookmark else None, (bookmark, state.ever_forgotten())
    changed: list[str] = []
    if not (note and recall(note, key)):
        changed = changed_trusters(database, data, fitted.user_ids)
        if note and not changed:
            remember(note, key)
    return _joined(reading.trust_of(database, changed), others, fitted, changed)


def _joined(
    fresh: Dataset, others: Sequence[str], fitted: Model | None = None, stale: Sequence[str] = ()
) -> TrustNetwork:
    """The fresh edges, and the fitted ones of all but the `stale` users."""
    parts = [(fresh.user_ids, fresh.interactions.trust)]
    if fitted:
        trust, kept = fitted.scorer.interactions.trust, np.ones(len(fitted.user_ids) + 1, bool)
        kept[fitted.user_ids.numbers(stale)] = False
        parts.insert(0, (fitted.user_ids, trust.where(np.repeat(kept, trust.sizes())) if stale else trust))
    names: list[str] = []
    for ids, edges in parts:
        linked = edges.sizes() > 0
        linked[edges.indices] = True
        names += compress(ids.ids, linked.tolist())
    user_ids = Vocabulary(sorted(dict.fromkeys([*names, *others])))
    cells = []
    for ids, edges in parts:
        numbers = user_ids.numbers(ids.ids)
        cells.append((np.repeat(numbers, edges.sizes()[:-1]), numbers[edges.indices], edges.values))
    rows, columns, values = map(np.concatenate, zip(*cells, strict=True))
    return TrustNetwork.of(user_ids, CSR.of(rows, columns, values, len(user_ids) + 1))
