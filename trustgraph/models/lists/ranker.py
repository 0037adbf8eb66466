"""Top-N lists: a shortlist from sparse evidence, ranked by a network that has learned from hidden ratings."""

from __future__ import annotations

import numpy as np

from trustgraph.compiled import in_blocks
from trustgraph.data.community import Community, Profiles
from trustgraph.data.rows import Array, Rows, starts_of
from trustgraph.models.base import Part, State
from trustgraph.models.lists.evidence import SHORTLIST, Evidence, Shortlists
from trustgraph.models.lists.learning import learn_lists
from trustgraph.models.lists.network import Network, outputs_of
from trustgraph.models.lists.reasons import amounts_of, parts_of
from trustgraph.models.lists.said import Said, likes_of, standard_of

CANDIDATES_AT_ONCE = 32_768
UNIT = 10.0  # brings scores to a size that reads well with two decimals


class Ranker:
    """score(u,i) = UNIT · liking(i) · (popularity(i) + Σ_s x_s(u,i)) · exp f(features(u,i)).

    The asking user's side comes from `asked` alone, so fresh ratings and trust count with no refit.
    """

    def __init__(self, community: Community, state: State) -> None:
        self.community, self.state = community, state
        likes = likes_of(community.ratings, community.seen, state["standard"])
        self._evidence = Evidence(likes, community.categories, state)
        self._network = Network(state["inner"], state["outer"])

    @classmethod
    def learn(cls, community: Community, influence: Array, seed: int) -> State:
        standard = standard_of(community)
        likes = likes_of(community.ratings, community.seen, standard)
        said = Said(np.arange(community.n_users), likes, community.trusted, community.trusters)
        return learn_lists(said, community.categories, influence, seed) | {"standard": standard}

    def rank(self, asked: Profiles, allowed: Array, n: int) -> Rows:
        """For each user, the scores of the best `n` allowed items that the user hasn't rated or seen."""
        said, length = self._said(asked), min(max(SHORTLIST, 2 * n), self.community.n_items)
        catalogue, step = self._evidence.catalogue(allowed, said.likes, length), -(-CANDIDATES_AT_ONCE // length)

        def best(some: Said) -> Rows:
            lists = self._evidence.shortlists(some, some.likes, catalogue, length)
            scores = self._scores(lists)
            places = np.lexsort((lists.items, -scores))[:, :n]
            items, scores = np.take_along_axis(lists.items, places, 1), np.take_along_axis(scores, places, 1)
            return Rows(starts_of((items >= 0).sum(axis=1)), items[items >= 0], scores[items >= 0])

        def block(start: int, stop: int) -> Rows:
            firsts = range(start, max(stop, 1), step)
            return Rows.stacked([best(said.take(np.arange(first, min(first + step, stop)))) for first in firsts])

        return Rows.stacked(in_blocks(block, len(asked.users), "Ranking", step))

    def explain(self, asked: Profiles, item: int) -> list[Part]:
        """Parts that add up to the item's score, for the first user in `asked`."""
        said, nothing = self._said(asked).take(np.zeros(1, np.int64)), Rows.empty(1)
        catalogue = self._evidence.catalogue(np.arange(self.community.n_items) == item, nothing, 1)
        lists = self._evidence.shortlists(said, nothing, catalogue, 1)
        amounts = amounts_of(lists, float(self.state["liking"][-1]), self._scores)
        return parts_of(amounts, self._evidence, self.community, said, asked, item)

    def _scores(self, lists: Shortlists) -> Array:
        rough, features = self._evidence.features(lists)
        scores: Array = UNIT * np.exp(rough + outputs_of(self._network, features), dtype=np.float64)
        return scores

    def _said(self, asked: Profiles) -> Said:
        """Without strangers, distrust, and followers whom the user distrusts."""
        likes, trust = likes_of(asked.ratings, asked.seen, self.state["standard"]), asked.trust
        followers = self.community.trusters.take(asked.users) if asked.followers is None else asked.followers
        stranger, welcome = self.community.n_users - 1, trust.at(followers.owners(), followers.columns, 1.0) > 0
        return Said(
            asked.users,
            likes.where(likes.columns < self.community.n_items - 1),
            trust.where((trust.values > 0) & (trust.columns < stranger)),
            followers.where((followers.values > 0) & (followers.columns < stranger) & welcome),
        )
