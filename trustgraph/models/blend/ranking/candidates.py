"""From users' feedback to their candidates, and to the features by which those are ranked."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from trustgraph._util.arrays import Floats, Indices, Mask
from trustgraph.models.base import State
from trustgraph.models.blend.ranking.retrieval import Catalogue, Links, first_allowed, retrieve
from trustgraph.models.blend.signals.base import LinkSignal, Signal
from trustgraph.models.blend.signals.corpus import Corpus
from trustgraph.models.blend.signals.feedback import ImplicitFeedback
from trustgraph.models.blend.tables import stored_property

DEPTHS = 128, 256, 512  # how many candidates a user gets
HISTORIES = 8, 24  # the most items for each depth but the last; a longer history points to more items
CANDIDATES_AT_ONCE = 32_768
POPULARITY, DEMAND = 0.07, 1.0  # the weight of an item's count in the retrieval score, or with dates of its demand


class Retrieved(NamedTuple):
    users: dict[str, Any]  # folded in, by signal
    items: Indices  # [user, place], padded with -1
    scores: Floats  # no two of a user's are equal
    sums: Floats  # [signal, user, place]


class Candidates(NamedTuple):
    items: Indices  # [user, place], padded with -1
    values: dict[str, Floats]  # by signal

    def take(self, rows: Indices) -> Candidates:
        return Candidates(self.items[rows], {name: values[rows] for name, values in self.values.items()})


class CandidateGenerator:
    """The retrieval score is prior(i) · (popularity(i) + Σ_s x_s(u,i)), over the signals s that have links."""

    name = "candidates"

    def __init__(self, data: Corpus, state: State, kinds: Iterable[type[Signal]]) -> None:
        self.data, self.signals = data, {kind.name: kind(data, state) for kind in kinds}
        self._linked = [signal for signal in self.signals.values() if isinstance(signal, LinkSignal)]
        priors = {signal: signal.prior for signal in self.signals.values() if signal.prior is not None}
        self._scaling, self._prior = list(priors), np.prod([*priors.values()], axis=0, dtype=np.float32)
        weight = POPULARITY if data.released is None else DEMAND
        self._popularity = (weight * data.exposure / np.linalg.norm(data.counts + 0.1)).astype(np.float32)
        self.tables = data.tables

    @stored_property
    def _favourites(self) -> Indices:
        return np.argsort(-self._prior * self._popularity, kind="stable").astype(np.int32)

    def batches(self, feedback: ImplicitFeedback) -> list[tuple[Indices, int]]:
        """The rows in groups of a handy size, each with the number of candidates that its users get."""
        levels, found = np.searchsorted(HISTORIES, feedback.likes.sizes()), []
        for level, depth in enumerate(DEPTHS):
            rows, size = np.flatnonzero(levels == level), CANDIDATES_AT_ONCE // depth
            found += [(rows[first : first + size], depth) for first in range(0, len(rows), size)]
        return found

    def retrieve(self, feedback: ImplicitFeedback, allowed: Mask, length: int) -> Retrieved:
        """Each user's best allowed items by the retrieval score, without their own, in no order."""
        fillers = first_allowed(self._favourites, allowed, length + int(feedback.likes.sizes().max(initial=0)))
        users = {name: signal.fold_in(feedback) for name, signal in self.signals.items()}
        links = tuple(
            Links(users[each.name].with_values(each.weight * users[each.name].values), each.table)
            for each in self._linked
        )
        catalogue = Catalogue(allowed, fillers, self._popularity, self._prior)
        return Retrieved(users, *retrieve(links, feedback.likes, catalogue, min(length, len(allowed))))

    def candidates(self, retrieved: Retrieved) -> Candidates:
        users, items, _, sums = retrieved
        values = {signal.name: each for signal, each in zip(self._linked, sums, strict=True)}
        others = (signal for name, signal in self.signals.items() if name not in values)
        return Candidates(items, values | {each.name: each.values(users[each.name], items) for each in others})

    def features(self, candidates: Candidates) -> tuple[Floats, Floats]:
        """The logarithms of the retrieval scores as [user, place], and features as [user, feature, place]."""
        items, values = candidates
        scores = self._popularity.take(items) + np.maximum(sum(values[signal.name] for signal in self._linked), 0)
        for signal in self._scaling:
            scores *= signal.factor(values[signal.name])
        columns = [np.log(scores)]
        for name, signal in self.signals.items():
            columns += signal.features(values[name], items)
        features = np.empty((len(items), len(columns), items.shape[1]), np.float32)
        for number, column in enumerate(columns):
            features[:, number] = column
        return np.where(items >= 0, columns[0], -np.inf), features
