"""Top-N lists in two stages: candidates from sparse links, then an MLP that ranks them."""

import numpy as np

from trustgraph._util.arrays import Floats, Mask
from trustgraph._util.compiled import in_blocks
from trustgraph.data.interactions import Interactions, UserHistories
from trustgraph.errors import ModelError
from trustgraph.models.base import Contribution, State
from trustgraph.models.blend.ranking.candidates import CANDIDATES, CandidateGenerator, Candidates
from trustgraph.models.blend.ranking.contributions import contributions
from trustgraph.models.blend.ranking.softmax import add_outputs
from trustgraph.models.blend.signals import FORMAT_1, all_signals
from trustgraph.models.blend.signals.base import Fitted
from trustgraph.models.blend.signals.feedback import ImplicitFeedback, likes_of
from trustgraph.sparse.csr import CSR, indptr_of

CANDIDATES_AT_ONCE = 32_768
UNIT = 10.0  # brings scores to a size that reads well with two decimals


class Ranker:
    """score(u,i) = UNIT · retrieval score(u,i) · exp f(features(u,i)).

    The user's side comes from the query alone, so fresh ratings and trust count with no refit.
    """

    def __init__(self, interactions: Interactions, state: State) -> None:
        self.interactions, self.state = interactions, state
        names, kinds = state.get("signals", FORMAT_1), all_signals()
        if unknown := set(map(str, names)) - kinds.keys():
            raise ModelError(f"The model uses the signal {min(unknown)!r}, which this release lacks. Fit it again.")
        fitted = Fitted(interactions, likes_of(interactions.ratings, interactions.seen, state["standard"]), state)
        self._generator = CandidateGenerator(fitted, (kinds[name] for name in names))

    def rank(self, query: UserHistories, allowed: Mask, n: int) -> CSR:
        """For each user, the scores of the best `n` allowed items that the user hasn't rated or seen."""
        feedback, length = self._feedback(query), min(max(CANDIDATES, 2 * n), self.interactions.n_items)
        catalogue, step = self._generator.catalogue(allowed, feedback, length), -(-CANDIDATES_AT_ONCE // length)

        def best(some: ImplicitFeedback) -> CSR:
            candidates = self._generator.candidates(some, catalogue, length)
            scores = self._scores(candidates)
            places = np.lexsort((candidates.items, -scores))[:, :n]
            items, scores = np.take_along_axis(candidates.items, places, 1), np.take_along_axis(scores, places, 1)
            return CSR(indptr_of((items >= 0).sum(axis=1)), items[items >= 0], scores[items >= 0])

        def block(start: int, stop: int) -> CSR:
            firsts = range(start, max(stop, 1), step)
            return CSR.stacked([best(feedback.take(np.arange(first, min(first + step, stop)))) for first in firsts])

        return CSR.stacked(in_blocks(block, len(query.users), "Ranking", step))

    def explain(self, query: UserHistories, item: int) -> list[Contribution]:
        """Contributions that add up to the item's score, for the first user in the query."""
        feedback = self._feedback(query).take(np.zeros(1, np.int64))
        return contributions(self._generator.signals, self._scores, feedback, query, item)

    def _scores(self, candidates: Candidates) -> Floats:
        logits, features = self._generator.features(candidates)
        add_outputs(self.state["inner"], self.state["outer"], features, logits)
        return np.asarray(UNIT * np.exp(logits, dtype=np.float64))

    def _feedback(self, query: UserHistories) -> ImplicitFeedback:
        """Without unknown ids, distrust, and followers whom the user distrusts."""
        likes, trust = likes_of(query.ratings, query.seen, self.state["standard"]), query.trust
        followers = self.interactions.trusters.take(query.users) if query.followers is None else query.followers
        followers = followers.where(trust.at(followers.row_indices(), followers.indices, 1.0) > 0)
        unknown_user = self.interactions.n_users - 1
        people = (each.where((each.values > 0) & (each.indices < unknown_user)) for each in (trust, followers))
        return ImplicitFeedback(query.users, likes.where(likes.indices < self.interactions.n_items - 1), *people)
