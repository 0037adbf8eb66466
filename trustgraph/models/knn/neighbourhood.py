"""What the neighbourhood methods share. Each of them only says how much a neighbour's rating weighs."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar

import numpy as np

from trustgraph._util.arrays import Array
from trustgraph._util.compiled import in_blocks
from trustgraph.data.interactions import Interactions, UserHistories
from trustgraph.models.base import Algorithm, Contribution, Estimates, Settings
from trustgraph.sparse.csr import CSR
from trustgraph.trust.neighbours import NeighbourBatch, weighted_means
from trustgraph.trust.propagation import strongest_paths

VOTES_AT_ONCE = 1_000_000
PAIRS_PER_THREAD = 1_000

type Weigher = Callable[[NeighbourBatch], Array]


@dataclass(frozen=True)
class NeighbourhoodSettings(Settings):
    centred: bool = True


class Neighbourhood[S: NeighbourhoodSettings](Algorithm[S]):
    """r̂(u,i) = r̄(u) + Σ w(u,v) · (r(v,i) - r̄(v)) / Σ w(u,v) over i's other raters v; uncentred, without the r̄."""

    by_item: ClassVar[bool] = False  # whether users and items swap roles

    @abstractmethod
    def weigher(self, interactions: Interactions) -> Weigher:
        """A function that gives each vote a weight of 0 or more. Threads share it."""

    def reasons(self, interactions: Interactions, subject: int, neighbours: Array) -> list[Contribution]:
        """How each neighbour is linked to the subject, as parts that have no amount yet."""
        return [
            Contribution("trusted", 0.0, path) for path in strongest_paths(interactions.trusted, subject, neighbours)
        ]

    def predict(self, query: UserHistories, rows: Array, items: Array) -> Estimates:
        interactions = self.interactions.with_histories(query)
        return Estimates(self._estimates(interactions, query.users[rows], items, np.full(len(items), np.nan)))

    def leave_one_out(self) -> Array:
        ratings = self.interactions.ratings
        return self._estimates(self.interactions, ratings.row_indices(), ratings.indices, ratings.values)

    def explain(self, query: UserHistories, item: int) -> list[Contribution]:
        interactions, user = self.interactions.with_histories(query), int(query.users[0])
        subject, target = (item, user) if self.by_item else (user, item)
        own, voters = self.sides(interactions)
        votes, centres = voters.take(np.array([target])), self._centres(own)
        weights = self.weigher(interactions)(NeighbourBatch(np.array([subject]), votes, np.array([np.nan])))
        votes = votes.where(counted := (weights > 0) & (votes.indices != subject))
        amounts = weights[counted] / weights[counted].sum() * (votes.values - centres[votes.indices])
        reasons = self.reasons(interactions, subject, votes.indices)
        parts = [
            reason._replace(amount=amount, rating=rating)
            for reason, amount, rating in zip(reasons, amounts.tolist(), votes.values.tolist(), strict=True)
        ]
        centre = Contribution("item_mean" if self.by_item else "user_mean", float(centres[subject]))
        return [centre, *parts] if self.settings.centred else parts

    def sides(self, interactions: Interactions) -> tuple[CSR, CSR]:
        """The ratings by subject, and by target."""
        return (
            (interactions.raters, interactions.ratings) if self.by_item else (interactions.ratings, interactions.raters)
        )

    def _centres(self, own: CSR) -> Array:
        return own.means() if self.settings.centred else np.zeros(own.n_rows())

    def _estimates(self, interactions: Interactions, users: Array, items: Array, hidden: Array) -> Array:
        subjects, targets = (items, users) if self.by_item else (users, items)
        own, voters = self.sides(interactions)
        weigh, centres = self.weigher(interactions), self._centres(own)
        order = np.argsort(subjects, kind="stable")
        batches = np.cumsum(voters.sizes()[targets[order]]) // VOTES_AT_ONCE
        estimates = np.empty(len(order))

        def fill(start: int, stop: int) -> None:
            cuts = start + 1 + np.flatnonzero(np.diff(batches[start:stop]))
            for first, last in pairwise([start, *cuts, stop]):
                pairs = order[first:last]
                polls = NeighbourBatch(subjects[pairs].astype(np.int64), voters.take(targets[pairs]), hidden[pairs])
                estimates[pairs] = weighted_means(polls, weigh(polls), centres)

        in_blocks(fill, len(order), "Asking neighbours", least=PAIRS_PER_THREAD)
        if self.settings.centred:
            counts = own.sizes()[subjects] - ~np.isnan(hidden)
            estimates += (own.sums()[subjects] - np.nan_to_num(hidden)) / np.where(counts > 0, counts, np.nan)
        return estimates
