"""Lists of people to follow, and the reason for each."""

import numpy as np

from trustgraph._util.arrays import Floats, Indices, Mask
from trustgraph.data.interactions import Interactions, UserHistories, rows_of
from trustgraph.models.base import State
from trustgraph.models.blend.ranking.softmax import add_outputs
from trustgraph.models.people.candidates import BATCH, DEPTH, CandidateFinder, log_scores
from trustgraph.models.people.paths import WIDTH, Query, path_scores
from trustgraph.models.people.reasons import COLUMNS, Reason, ReasonData, facts, isolated, last_resort
from trustgraph.sparse.csr import CSR, indptr_of

PLAIN_SHARE = 0.4  # a fact that the user can check is the reason if it adds this much of what the strongest part adds


class PeopleRanker:
    """`interactions` may be later than the `state`, with other indices. `influence` is by the former's."""

    def __init__(self, interactions: Interactions, state: State, influence: Floats | None = None) -> None:
        self.finder, self.state = CandidateFinder(interactions, influence), state

    def rank(self, query: UserHistories, allowed: Mask, n: int) -> CSR:
        """Each user's best `n` of the `allowed` users, best first, with scores from 0 to 1."""
        depth = max(min(n, len(allowed)), DEPTH)
        count, size = len(query.users), max(BATCH * DEPTH // depth, 1)
        batches = (np.arange(start, min(start + size, count)) for start in range(0, count, size))
        lists = [self._rank(self.finder.query(rows_of(query, rows)), allowed, n, depth) for rows in batches]
        return CSR.stacked([CSR.empty(0), *lists])

    def reason(self, query: UserHistories, other: int) -> Reason:
        """Why `other` is listed for the query's one user: the kind of evidence that alone raises their score most."""
        finder, asked = self.finder, self.finder.query(query)
        only = np.zeros(finder.interactions.n_users, bool)
        only[other] = True
        parts = np.vstack([isolated(finder.shortlists(asked, only, 1).evidence[0, 0]), np.zeros(WIDTH, np.float32)])
        retrieval = path_scores(parts) + finder.prior[other]
        logits = self._logits(asked, np.full((1, len(parts)), other), retrieval[None], parts[None])[0]
        gains = {kind: gain for kind, gain in zip(COLUMNS, logits[:-1] - logits[-1], strict=True) if gain > 0}
        true = facts(finder.graph, asked, query.ratings, finder.interactions.ratings.take(np.array([other])), other)
        kind, peers = max(true, key=lambda kind: gains.get(kind, 0), default=""), gains.get("trusted_by_peers", 0)
        if gains.get(kind, 0) > PLAIN_SHARE * peers:
            return Reason(kind, true[kind])
        return Reason("trusted_by_peers", ReasonData()) if peers else last_resort(finder.graph, other)

    def _rank(self, query: Query, allowed: Mask, n: int, depth: int) -> CSR:
        others, retrieval, evidence = self.finder.shortlists(query, allowed, depth)
        head, tail = slice(DEPTH), slice(DEPTH, None)
        logits = self._logits(query, others[:, head], retrieval[:, head], evidence[:, head])
        logits = np.where(others[:, head] >= 0, logits, np.float64(-1e30))
        chances = np.exp(logits - logits.max(axis=1, keepdims=True))
        chances /= chances.sum(axis=1, keepdims=True)
        # Those past the network's candidates keep their order, below all of them.
        shares = retrieval[:, tail] / np.maximum(retrieval[:, DEPTH - 1, None], 1e-300)
        scores = np.hstack([chances, chances.min(axis=1, keepdims=True) * shares])
        order = np.argsort(-scores, axis=1, kind="stable")[:, :n]
        others, scores = (np.take_along_axis(each, order, 1) for each in (others, scores))
        return CSR(indptr_of((others >= 0).sum(axis=1)), others[others >= 0], scores[others >= 0])

    def _logits(self, query: Query, others: Indices, retrieval: Floats, evidence: Floats) -> Floats:
        logits, features = log_scores(retrieval), self.finder.features(query, others, evidence)
        add_outputs(self.state["inner"], self.state["outer"], features.swapaxes(1, 2).copy(), logits)
        return logits
