"""Top-N lists: a shortlist from sparse evidence, ranked by a network that has learned from hidden ratings."""

import numpy as np

from trustgraph._util.arrays import Array
from trustgraph._util.compiled import in_blocks
from trustgraph.data.interactions import Interactions, UserHistories
from trustgraph.models.base import Contribution, State
from trustgraph.models.blend.ranking.contributions import amounts_of, parts_of
from trustgraph.models.blend.ranking.features import SHORTLIST, Evidence, Shortlists
from trustgraph.models.blend.ranking.softmax import Network, outputs_of
from trustgraph.models.blend.ranking.training import learn_lists
from trustgraph.models.blend.signals.feedback import ImplicitFeedback, likes_of, standard_of
from trustgraph.sparse.csr import CSR, indptr_of

CANDIDATES_AT_ONCE = 32_768
UNIT = 10.0  # brings scores to a size that reads well with two decimals


class Ranker:
    """score(u,i) = UNIT · liking(i) · (popularity(i) + Σ_s x_s(u,i)) · exp f(features(u,i)).

    The asking user's side comes from `asked` alone, so fresh ratings and trust count with no refit.
    """

    def __init__(self, interactions: Interactions, state: State) -> None:
        self.interactions, self.state = interactions, state
        likes = likes_of(interactions.ratings, interactions.seen, state["standard"])
        self._evidence = Evidence(likes, interactions.categories, state)
        self._network = Network(state["inner"], state["outer"])

    @classmethod
    def learn(cls, interactions: Interactions, influence: Array, seed: int) -> State:
        standard = standard_of(interactions)
        likes = likes_of(interactions.ratings, interactions.seen, standard)
        said = ImplicitFeedback(np.arange(interactions.n_users), likes, interactions.trusted, interactions.trusters)
        return learn_lists(said, interactions.categories, influence, seed) | {"standard": standard}

    def rank(self, query: UserHistories, allowed: Array, n: int) -> CSR:
        """For each user, the scores of the best `n` allowed items that the user hasn't rated or seen."""
        said, length = self._said(query), min(max(SHORTLIST, 2 * n), self.interactions.n_items)
        catalogue, step = self._evidence.catalogue(allowed, said.likes, length), -(-CANDIDATES_AT_ONCE // length)

        def best(some: ImplicitFeedback) -> CSR:
            lists = self._evidence.shortlists(some, some.likes, catalogue, length)
            scores = self._scores(lists)
            places = np.lexsort((lists.items, -scores))[:, :n]
            items, scores = np.take_along_axis(lists.items, places, 1), np.take_along_axis(scores, places, 1)
            return CSR(indptr_of((items >= 0).sum(axis=1)), items[items >= 0], scores[items >= 0])

        def block(start: int, stop: int) -> CSR:
            firsts = range(start, max(stop, 1), step)
            return CSR.stacked([best(said.take(np.arange(first, min(first + step, stop)))) for first in firsts])

        return CSR.stacked(in_blocks(block, len(query.users), "Ranking", step))

    def explain(self, query: UserHistories, item: int) -> list[Contribution]:
        """Parts that add up to the item's score, for the first user in `asked`."""
        said, nothing = self._said(query).take(np.zeros(1, np.int64)), CSR.empty(1)
        catalogue = self._evidence.catalogue(np.arange(self.interactions.n_items) == item, nothing, 1)
        lists = self._evidence.shortlists(said, nothing, catalogue, 1)
        amounts = amounts_of(lists, float(self.state["liking"][-1]), self._scores)
        return parts_of(amounts, self._evidence, self.interactions, said, query, item)

    def _scores(self, lists: Shortlists) -> Array:
        rough, features = self._evidence.features(lists)
        scores: Array = UNIT * np.exp(rough + outputs_of(self._network, features), dtype=np.float64)
        return scores

    def _said(self, query: UserHistories) -> ImplicitFeedback:
        """Without strangers, distrust, and followers whom the user distrusts."""
        likes, trust = likes_of(query.ratings, query.seen, self.state["standard"]), query.trust
        followers = self.interactions.trusters.take(query.users) if query.followers is None else query.followers
        unknown_index, welcome = (
            self.interactions.n_users - 1,
            trust.at(followers.row_indices(), followers.indices, 1.0) > 0,
        )
        return ImplicitFeedback(
            query.users,
            likes.where(likes.indices < self.interactions.n_items - 1),
            trust.where((trust.values > 0) & (trust.indices < unknown_index)),
            followers.where((followers.values > 0) & (followers.indices < unknown_index) & welcome),
        )
