"""What the neighbourhood methods share. Each of them only says how much a neighbour's rating weighs."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar

import numpy as np

from trustgraph.compiled import in_blocks
from trustgraph.data.community import Community, Profiles
from trustgraph.data.rows import Array, Rows
from trustgraph.models.base import Algorithm, Estimates, Part, Settings
from trustgraph.trust.neighbours import Polls, weighted_means
from trustgraph.trust.propagation import strongest_paths

VOTES_AT_ONCE = 1_000_000
PAIRS_PER_THREAD = 1_000

type Weigher = Callable[[Polls], Array]


@dataclass(frozen=True)
class NeighbourhoodSettings(Settings):
    centred: bool = True


class Neighbourhood[S: NeighbourhoodSettings](Algorithm[S]):
    """r̂(u,i) = r̄(u) + Σ w(u,v) · (r(v,i) - r̄(v)) / Σ w(u,v) over i's other raters v; uncentred, without the r̄."""

    by_item: ClassVar[bool] = False  # whether users and items swap roles

    @abstractmethod
    def weigher(self, community: Community) -> Weigher:
        """A function that gives each vote a weight of 0 or more. Threads share it."""

    def reasons(self, community: Community, subject: int, neighbours: Array) -> list[Part]:
        """How each neighbour is linked to the subject, as parts that have no amount yet."""
        return [Part("trusted", 0.0, path) for path in strongest_paths(community.trusted, subject, neighbours)]

    def predict(self, asked: Profiles, rows: Array, items: Array) -> Estimates:
        community = self.community.with_profiles(asked)
        return Estimates(self._estimates(community, asked.users[rows], items, np.full(len(items), np.nan)))

    def leave_one_out(self) -> Array:
        ratings = self.community.ratings
        return self._estimates(self.community, ratings.owners(), ratings.columns, ratings.values)

    def explain(self, asked: Profiles, item: int) -> list[Part]:
        community, user = self.community.with_profiles(asked), int(asked.users[0])
        subject, target = (item, user) if self.by_item else (user, item)
        own, voters = self.sides(community)
        votes, centres = voters.take(np.array([target])), self._centres(own)
        weights = self.weigher(community)(Polls(np.array([subject]), votes, np.array([np.nan])))
        votes = votes.where(counted := (weights > 0) & (votes.columns != subject))
        amounts = weights[counted] / weights[counted].sum() * (votes.values - centres[votes.columns])
        reasons = self.reasons(community, subject, votes.columns)
        parts = [
            reason._replace(amount=amount, rating=rating)
            for reason, amount, rating in zip(reasons, amounts.tolist(), votes.values.tolist(), strict=True)
        ]
        centre = Part("item_mean" if self.by_item else "user_mean", float(centres[subject]))
        return [centre, *parts] if self.settings.centred else parts

    def sides(self, community: Community) -> tuple[Rows, Rows]:
        """The ratings by subject, and by target."""
        return (community.raters, community.ratings) if self.by_item else (community.ratings, community.raters)

    def _centres(self, own: Rows) -> Array:
        return own.means() if self.settings.centred else np.zeros(own.height())

    def _estimates(self, community: Community, users: Array, items: Array, hidden: Array) -> Array:
        subjects, targets = (items, users) if self.by_item else (users, items)
        own, voters = self.sides(community)
        weigh, centres = self.weigher(community), self._centres(own)
        order = np.argsort(subjects, kind="stable")
        batches = np.cumsum(voters.sizes()[targets[order]]) // VOTES_AT_ONCE
        estimates = np.empty(len(order))

        def fill(start: int, stop: int) -> None:
            cuts = start + 1 + np.flatnonzero(np.diff(batches[start:stop]))
            for first, last in pairwise([start, *cuts, stop]):
                pairs = order[first:last]
                polls = Polls(subjects[pairs].astype(np.int64), voters.take(targets[pairs]), hidden[pairs])
                estimates[pairs] = weighted_means(polls, weigh(polls), centres)

        in_blocks(fill, len(order), "Asking neighbours", least=PAIRS_PER_THREAD)
        if self.settings.centred:
            counts = own.sizes()[subjects] - ~np.isnan(hidden)
            estimates += (own.sums()[subjects] - np.nan_to_num(hidden)) / np.where(counts > 0, counts, np.nan)
        return estimates
