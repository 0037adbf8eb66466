"""Top-N lists from popularity and the ratings of trusted people."""

from functools import cached_property

import numpy as np

from trustgraph.data.community import Community, Profiles
from trustgraph.data.rows import Array, Rows
from trustgraph.models.base import Part, State


class Ranker:
    def __init__(self, community: Community, state: State) -> None:
        self.community, self.state = community, state

    @classmethod
    def learn(cls, community: Community, influence: Array, seed: int) -> State:
        touched = community.ratings.merged(community.seen)
        counts = np.bincount(touched.columns, influence[touched.owners()], community.n_items)
        return {"popularity": counts / (1 + counts.max()), "influence": influence}

    @cached_property
    def _popular(self) -> Array:
        return np.argsort(-self.state["popularity"], kind="stable")

    def rank(self, asked: Profiles, allowed: Array, n: int) -> Rows:
        """For each user, the scores of the best `n` allowed items that the user hasn't rated or seen."""
        touched, popular, lists = asked.touched(), self._popular[allowed[self._popular]], []
        for row in range(len(asked.users)):
            own, (trustees, trust) = touched.row(row)[0], asked.trust.row(row)
            rated = self.community.ratings.take(trustees[trust > 0])
            items, places = np.unique(np.append(rated.columns, popular[: n + len(own)]), return_inverse=True)
            votes = self.state["influence"][trustees[trust > 0]][rated.owners()]
            scores = self.state["popularity"][items] + np.bincount(places[: len(votes)], votes, len(items))
            scored = Rows.of(np.zeros(len(items)), items, scores, 1)
            lists.append(scored.where(allowed[items] & ~np.isin(items, own)).best(n))
        return Rows.stacked(lists)

    def explain(self, asked: Profiles, item: int) -> list[Part]:
        """Parts that add up to the item's score, for the one user in `asked`."""
        parts = [Part("popularity", float(self.state["popularity"][item]))]
        for trustee in asked.trust.columns[asked.trust.values > 0].tolist():
            items, ratings = self.community.ratings.row(trustee)
            for rating in ratings[items == item].tolist():
                parts.append(Part("trusted", float(self.state["influence"][trustee]), (trustee,), rating=rating))
        return parts
