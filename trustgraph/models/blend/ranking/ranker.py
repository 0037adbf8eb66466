"""Top-N lists in two stages: candidates from sparse links, then an MLP that ranks them."""

from functools import cached_property
from typing import Any, cast

import numpy as np

from trustgraph._util.arrays import Floats, Mask
from trustgraph._util.compiled import in_blocks
from trustgraph.data.clock import Clock
from trustgraph.data.interactions import Interactions, UserHistories
from trustgraph.errors import ModelError
from trustgraph.models.base import Contribution, State
from trustgraph.models.blend.ranking.candidates import DEPTHS, CandidateGenerator, Candidates
from trustgraph.models.blend.ranking.contributions import contributions
from trustgraph.models.blend.ranking.holdouts import HORIZON
from trustgraph.models.blend.ranking.softmax import add_outputs
from trustgraph.models.blend.signals import FORMAT_1, all_signals
from trustgraph.models.blend.signals.base import padded
from trustgraph.models.blend.signals.corpus import Corpus
from trustgraph.models.blend.signals.feedback import FeedbackScale, ImplicitFeedback
from trustgraph.sparse.csr import CSR, indptr_of
from trustgraph.trust.shilling.influence import Influence

UNIT = 10.0  # brings scores to a size that reads well with two decimals
FEW_USERS = 64  # for whom threads cost more than they save


class Ranker:
    """score(u,i) = UNIT · retrieval score(u,i) · exp f(features(u,i)).

    The user's side comes from the query alone. Counts and other people's likes come from the interactions, which may
    be later than the state. So fresh data counts with no refit.
    """

    def __init__(
        self, interactions: Interactions, state: State, influence: Influence, tables: State | None = None
    ) -> None:
        """`tables` are those that were built from the same interactions. Any that are missing are added."""
        self.interactions, self.state = interactions, state
        names, kinds = state.get("signals", FORMAT_1), all_signals()
        if unknown := set(map(str, names)) - kinds.keys():
            raise ModelError(f"The model uses the signal {min(unknown)!r}, which this release lacks. Fit it again.")
        clock = Clock.of(interactions.dates.values, state.get("strays"))
        self._scale = FeedbackScale.of(interactions, state["standard"], clock, float(state.get("horizon", HORIZON)))
        degrees = padded(state["degrees"], interactions.n_users)
        released = self._scale.release_ages(interactions.released) if any(kinds[name].dated for name in names) else None
        everyone = cast(ImplicitFeedback, _Everyone(self._scale, interactions))
        data = Corpus(interactions, everyone, *influence, degrees, released, tables)
        self._generator = CandidateGenerator(data, state, (kinds[name] for name in names))

    def rank(self, query: UserHistories, allowed: Mask, n: int) -> CSR:
        """The first `n` items in each user's one order of the allowed items that they haven't rated or seen."""
        feedback = self._scale.feedback(query, self.interactions)
        batches = self._generator.batches(feedback)

        def block(start: int, stop: int) -> list[CSR]:
            return [self._first(feedback.take(rows), allowed, n, depth) for rows, depth in batches[start:stop]]

        least = len(DEPTHS) if len(query.users) <= FEW_USERS else 1
        lists = [each for found in in_blocks(block, len(batches), "Ranking", least) for each in found]
        return (
            CSR.stacked(lists).take(np.argsort(np.concatenate([rows for rows, _ in batches])))
            if lists
            else CSR.empty(0)
        )

    def explain(self, query: UserHistories, item: int) -> list[Contribution]:
        """Contributions that add up to the item's score, for the first user in the query."""
        feedback = self._scale.feedback(query, self.interactions).take(np.zeros(1, np.int64))
        parts = contributions(self._generator.signals, self._scores, feedback, query, item)
        if not self._generator.data.counts[item]:
            parts = [part._replace(kind="floor") if part.kind == "popularity" else part for part in parts]
        if self.interactions.scale == (1, 1):  # purchases, of which "gave it 1" would read as a dislike
            parts = [part._replace(rating=None) for part in parts]
        return parts

    def _scores(self, candidates: Candidates) -> Floats:
        logits, features = self._generator.features(candidates)
        add_outputs(self.state["inner"], self.state["outer"], features, logits)
        return np.asarray(UNIT * np.exp(logits, dtype=np.float64))

    def _first(self, feedback: ImplicitFeedback, allowed: Mask, n: int, depth: int) -> CSR:
        """The network ranks the best `depth` by the retrieval score, then the next `depth`, and so on."""
        retrieved = self._generator.retrieve(feedback, allowed, -(-n // depth) * depth)
        items, values = candidates = self._generator.candidates(retrieved)
        scores = self._scores(candidates)
        for name, signal in self._generator.signals.items():
            if (lift := signal.lift(values[name])) is not None:
                scores *= lift
        if items.shape[1] > depth:
            order = np.argsort(-retrieved.scores, axis=1)
            items, scores = np.take_along_axis(items, order, 1), np.take_along_axis(scores, order, 1)
            for first in range(depth, items.shape[1], depth):
                lowest, tier = scores[:, first - depth : first].min(axis=1), scores[:, first : first + depth]
                tier *= np.minimum(0.999 * lowest / tier.max(axis=1).clip(1e-300), 1)[:, None]
        least = np.partition(scores, -min(n, scores.shape[1]), axis=1)[:, -min(n, scores.shape[1]), None]
        kept = (scores >= least) & (items >= 0)
        return CSR(indptr_of(kept.sum(axis=1)), items[kept], scores[kept]).best(n)


class _Everyone:
    """Stands for everyone's feedback, and works it out at first use. With stored tables, a list has no use for it."""

    def __init__(self, scale: FeedbackScale, interactions: Interactions) -> None:
        self._scale, self._data = scale, interactions

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._feedback, name)

    @cached_property
    def _feedback(self) -> ImplicitFeedback:
        # Signals ask only for the user's own followers, and finding everyone's would slow the first answer.
        everyone = self._data.histories(np.arange(self._data.n_users))
        return self._scale.feedback(everyone._replace(followers=CSR.empty(self._data.n_users)), self._data)
