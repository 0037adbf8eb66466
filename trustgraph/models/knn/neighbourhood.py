"""What the neighbourhood (k-NN) methods share. Each of them only says how much a neighbour's rating weighs."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar

import numpy as np

from trustgraph._util.arrays import Floats, Indices
from trustgraph._util.compiled import in_blocks
from trustgraph.data.interactions import Interactions, UserHistories
from trustgraph.models.base import Algorithm, Contribution, Estimates, Settings
from trustgraph.sparse.csr import CSR
from trustgraph.trust.neighbours import NeighbourBatch, weighted_means
from trustgraph.trust.propagation import strongest_paths

RATINGS_PER_BATCH = 1_000_000
PAIRS_PER_THREAD = 1_000

type Weigher = Callable[[NeighbourBatch], Floats]


@dataclass(frozen=True)
class NeighbourhoodSettings(Settings):
    centred: bool = True


class Neighbourhood[S: NeighbourhoodSettings](Algorithm[S]):
    """r̂(u,i) = r̄(u) + Σ w(u,v) · (r(v,i) - r̄(v)) / Σ w(u,v) over i's other raters v; uncentred, without the r̄."""

    by_item: ClassVar[bool] = False  # whether users and items swap roles

    @abstractmethod
    def weigher(self, interactions: Interactions) -> Weigher:
        """A function that gives each neighbour a weight of 0 or more. Threads share it."""

    def reasons(self, interactions: Interactions, subject: int, neighbours: Indices) -> list[Contribution]:
        """How each neighbour is linked to the subject, as contributions that have no amount yet."""
        paths = strongest_paths(interactions.trusted, interactions.distrusted, subject, neighbours)
        return [Contribution("trusted", 0.0, path) for path in paths]

    def predict(self, query: UserHistories, rows: Indices, items: Indices) -> Estimates:
        interactions = self.interactions.with_histories(query)
        return Estimates(self._estimates(interactions, query.users[rows], items, np.full(len(items), np.nan)))

    def leave_one_out(self) -> Floats:
        ratings = self.interactions.ratings
        return self._estimates(self.interactions, ratings.row_indices(), ratings.indices, ratings.values)

    def explain(self, query: UserHistories, item: int) -> list[Contribution]:
        interactions, user = self.interactions.with_histories(query), int(query.users[0])
        subject, target = (item, user) if self.by_item else (user, item)
        neighbours = self._neighbours(interactions, np.array([subject]), np.array([target]))
        centres = self._centres(self.sides(interactions)[0])
        weights = self.weigher(interactions)(NeighbourBatch(np.array([subject]), neighbours, np.array([np.nan])))
        neighbours = neighbours.where(counted := (weights > 0) & (neighbours.indices != subject))
        amounts = weights[counted] / weights[counted].sum() * (neighbours.values - centres[neighbours.indices])
        reasons = self.reasons(interactions, subject, neighbours.indices)
        terms = [
            reason._replace(amount=amount, rating=rating)
            for reason, amount, rating in zip(reasons, amounts.tolist(), neighbours.values.tolist(), strict=True)
        ]
        centre = Contribution("item_mean" if self.by_item else "user_mean", float(centres[subject]))
        return [centre, *terms] if self.settings.centred else terms

    def sides(self, interactions: Interactions) -> tuple[CSR, CSR]:
        """The ratings by subject, and by target."""
        by_user, by_item = interactions.ratings, interactions.raters
        return (by_item, by_user) if self.by_item else (by_user, by_item)

    def _neighbours(self, interactions: Interactions, subjects: Indices, targets: Indices) -> CSR:
        """For each pair, the target's ratings, but for those by people whom the subject distrusts."""
        neighbours, distrusted = self.sides(interactions)[1].take(targets), interactions.distrusted
        if self.by_item or not len(distrusted.indices):
            return neighbours
        return neighbours.where(~distrusted.holds(subjects[neighbours.row_indices()], neighbours.indices))

    def _centres(self, by_subject: CSR) -> Floats:
        return by_subject.means() if self.settings.centred else np.zeros(by_subject.n_rows())

    def _estimates(self, interactions: Interactions, users: Indices, items: Indices, hidden: Floats) -> Floats:
        subjects, targets = (items, users) if self.by_item else (users, items)
        by_subject, by_target = self.sides(interactions)
        weigh, centres = self.weigher(interactions), self._centres(by_subject)
        order = np.argsort(subjects, kind="stable")
        batches = np.cumsum(by_target.sizes()[targets[order]]) // RATINGS_PER_BATCH
        estimates = np.empty(len(order))

        def fill(start: int, stop: int) -> None:
            cuts = start + 1 + np.flatnonzero(np.diff(batches[start:stop]))
            for first, last in pairwise([start, *cuts, stop]):
                pairs = order[first:last]
                neighbours = self._neighbours(interactions, subjects[pairs], targets[pairs])
                batch = NeighbourBatch(subjects[pairs].astype(np.int64), neighbours, hidden[pairs])
                estimates[pairs] = weighted_means(batch, weigh(batch), centres)

        in_blocks(fill, len(order), "Asking neighbours", least=PAIRS_PER_THREAD)
        if self.settings.centred:
            counts = by_subject.sizes()[subjects] - ~np.isnan(hidden)
            estimates += (by_subject.sums()[subjects] - np.nan_to_num(hidden)) / np.where(counts > 0, counts, np.nan)
        return estimates
