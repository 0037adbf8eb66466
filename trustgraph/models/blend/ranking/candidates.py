"""From users' feedback to their candidates, and to the features by which those are ranked."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from trustgraph._util.arrays import Floats, Indices, Mask
from trustgraph.models.blend.ranking.retrieval import Catalogue, Links, first_allowed, retrieve
from trustgraph.models.blend.signals.base import Fitted, LinkSignal, Signal
from trustgraph.models.blend.signals.feedback import ImplicitFeedback

CANDIDATES = 64
POPULARITY = 0.07  # its weight in the retrieval score


class Candidates(NamedTuple):
    items: Indices  # [user, place], padded with -1
    values: dict[str, Floats]  # by signal

    def take(self, rows: Indices) -> Candidates:
        return Candidates(self.items[rows], {name: values[rows] for name, values in self.values.items()})


class CandidateGenerator:
    """The retrieval score is liking(i) · (popularity(i) + Σ_s x_s(u,i)), over the signals s that have links."""

    def __init__(self, fitted: Fitted, kinds: Iterable[type[Signal]]) -> None:
        self.fitted, self.signals = fitted, {kind.name: kind(fitted) for kind in kinds}
        self._linked = [signal for signal in self.signals.values() if isinstance(signal, LinkSignal)]
        counts, self._liking = fitted.state["counts"] + np.float32(0.1), fitted.state["liking"]
        self._popularity = POPULARITY * counts / np.sqrt(np.square(counts).sum())
        self._favourites = np.argsort(-counts * self._liking, kind="stable").astype(np.int32)

    def catalogue(self, allowed: Mask, feedback: ImplicitFeedback, length: int) -> Catalogue:
        """With enough fillers to give each of these users `length` candidates."""
        fillers = first_allowed(self._favourites, allowed, length + int(feedback.likes.sizes().max(initial=0)))
        return Catalogue(allowed, fillers, self._popularity, self._liking)

    def candidates(self, feedback: ImplicitFeedback, catalogue: Catalogue, length: int) -> Candidates:
        """Each user's best allowed items by the retrieval score, without their own."""
        users = {name: signal.fold_in(feedback) for name, signal in self.signals.items()}
        links = tuple(
            Links(users[each.name].with_values(each.weight * users[each.name].values), each.table)
            for each in self._linked
        )
        items, sums = retrieve(links, feedback.likes, catalogue, length)
        values = {signal.name: each for signal, each in zip(self._linked, sums, strict=True)}
        others = (signal for name, signal in self.signals.items() if name not in values)
        return Candidates(items, values | {each.name: each.values(users[each.name], items) for each in others})

    def features(self, candidates: Candidates) -> tuple[Floats, Floats]:
        """The logarithms of the retrieval scores as [user, place], and features as [user, feature, place]."""
        items, values = candidates
        linked = np.maximum(sum(values[signal.name] for signal in self._linked), 0)
        columns = [np.log(values["liking"] * (self._popularity.take(items) + linked))]
        for name, signal in self.signals.items():
            columns += signal.features(values[name], items)
        features = np.empty((len(items), len(columns), items.shape[1]), np.float32)
        for number, column in enumerate(columns):
            features[:, number] = column
        return np.where(items >= 0, columns[0], -np.inf), features
