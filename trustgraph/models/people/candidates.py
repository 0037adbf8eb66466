"""From users' histories to their candidates, and the network's inputs for each."""

import numpy as np

from trustgraph._util.arrays import Floats, Indices, Mask
from trustgraph.data.interactions import DISCOUNTED, Interactions, UserHistories
from trustgraph.models.people.graph import credibility, follow_graph
from trustgraph.models.people.paths import FOLLOWER, MOST_SOURCES, Query, Shortlists, shortlists
from trustgraph.sparse.csr import CSR

DEPTH = 150  # candidates that the network scores
BATCH = 128  # lists at a time
PRIOR = 0.1  # the retrieval score of the most trusted user, to someone with no path to them
ALIKE = 0.25  # of the rating scale
NEW_DAYS = 30  # before the latest statement
# Added before each logarithm: about the least evidence that counts
FLOORS = np.array([0.1, 0.003] * 5 + [0.1, 0.1, 0.003, 0.1] + [0.002] * 12, np.float32)


class CandidateFinder:
    def __init__(self, interactions: Interactions, influence: Floats | None = None) -> None:
        self.interactions, self.graph = interactions, follow_graph(interactions, influence)
        graph, n = self.graph, interactions.n_users
        active = interactions.trust.sizes() + graph.links.sizes() + graph.rated + interactions.seen.sizes() > 0
        self.listable = active & (interactions.verdicts != DISCOUNTED) & (np.arange(n) < n - 1)
        renown = graph.trusted + 0.01 * np.log(2 + graph.rated)
        self.prior = PRIOR * renown / renown.max()
        order = np.argsort(-self.prior * graph.influence, kind="stable").astype(np.int32)
        self.by_prior = order[self.listable[order]]
        self.distrusters = interactions.distrusted.transposed(n)
        self.alike = ALIKE * float(np.ptp(interactions.scale))
        dates = interactions.trust_dates
        self.recent = dates.where(dates.values >= dates.values.max(initial=-np.inf) - NEW_DAYS).transposed(n)
        totals = np.column_stack([graph.trusting, graph.trusted, graph.mutual, graph.linked, graph.rated])
        self.profiles = np.column_stack([np.log(totals + 0.5), graph.standing]).astype(np.float32)

    def query(self, histories: UserHistories, dated: bool = True) -> Query:
        """A follower is new if the graph lacks them, or, with `dated`, if their statement is recent."""
        users, followers, graph = histories.users, histories.followers, self.graph
        around = graph.links.take(users)
        known = around._replace(values=around.values[:, 1])
        if followers is None:
            followers = known.where(known.values > 0)
        else:
            followers = followers.where(followers.indices < len(graph.standing) - 1)
            weights = credibility(graph.standing, graph.outsider_weight, followers.indices, followers.row_indices())
            followers = followers.with_values(followers.values * weights)
        trust = histories.trust.where(histories.trust.indices < len(graph.standing) - 1)
        selves = CSR(np.arange(len(users) + 1), users, np.zeros(len(users)))
        recent = self.recent.take(users) if dated else CSR.empty(len(users))
        tables = trust, followers, selves, self.distrusters.take(users), known, recent
        pairs, (out, back, own, against, before, date) = _aligned(tables)
        ignored = (out <= 0) | (back < 0) | (own == 0) | (against <= 0)
        new = ~(before > 0) | ~np.isnan(date)
        weights = np.fmax(np.column_stack([out, back, back * new]), 0).astype(np.float32)
        links = pairs._replace(values=weights).where(~ignored & weights.any(axis=1))
        return Query(users, links, histories.ratings.subsampled(MOST_SOURCES), pairs.where(ignored), self.alike)

    def shortlists(self, query: Query, allowed: Mask, depth: int = DEPTH) -> Shortlists:
        allowed = allowed & self.listable
        by_prior = self.by_prior if np.array_equal(allowed, self.listable) else self.by_prior[allowed[self.by_prior]]
        return shortlists(self.graph, query, self.prior, by_prior, allowed, depth)

    def features(self, query: Query, others: Indices, evidence: Floats) -> Floats:
        """[list, place, feature]: the evidence, and the degrees of the candidate and of the asking user."""
        links = query.links
        out, back, _ = links.values.T
        totals = [*(links.sums(each) for each in (out, back, np.minimum(out, back))), query.ratings.sizes()]
        own = np.log(np.column_stack(totals) + 0.5).astype(np.float32)[:, None]
        paths, follower = np.log1p(evidence[..., :FOLLOWER] / FLOORS), evidence[..., FOLLOWER:]
        return np.concatenate([paths, follower, self.profiles[others], own.repeat(others.shape[1], axis=1)], axis=2)


def log_scores(scores: Floats) -> Floats:
    """The logits to which the network adds."""
    return np.log(np.maximum(scores, 1e-9)).astype(np.float32)


def _aligned(tables: tuple[CSR, ...]) -> tuple[CSR, Floats]:
    """The cells that any of the tables has, and each table's values there, or NaN."""
    keys = [table.row_indices().astype(np.int64) << 32 | table.indices for table in tables]
    cells, places = np.unique(np.concatenate(keys), return_inverse=True)
    values = np.full((len(tables), len(cells)), np.nan)
    values[np.repeat(np.arange(len(keys)), [*map(len, keys)]), places] = np.concatenate([t.values for t in tables])
    indptr = np.searchsorted(cells, np.arange(tables[0].n_rows() + 1) << 32)
    return CSR(indptr, cells.astype(np.int32), np.ones(len(cells))), values
