"""What a user's trustees and followers like, and what the contacts of those people have."""

import numpy as np

from trustgraph._util.arrays import Floats
from trustgraph.data.interactions import UserHistories
from trustgraph.models.base import Contribution, State
from trustgraph.models.blend.signals.base import LinkSignal, PeopleSignal, link_counts, rating_of
from trustgraph.models.blend.signals.corpus import Corpus
from trustgraph.models.blend.signals.feedback import ImplicitFeedback
from trustgraph.sparse.csr import CSR
from trustgraph.sparse.products import top_k_product


class Trustees(PeopleSignal):
    name, cause, weight = "trustees", "trusted", 0.8

    def fold_in(self, feedback: ImplicitFeedback) -> CSR:
        return weigh_people(feedback.sampled.trustees, self.data, 0.5)


class Followers(PeopleSignal):
    name, cause, weight = "followers", "followers", 0.8

    def fold_in(self, feedback: ImplicitFeedback) -> CSR:
        return weigh_people(feedback.sampled.followers, self.data, 0.5)

    def explain(self, users: CSR, query: UserHistories, item: int) -> list[Contribution]:
        return [Contribution("followers", 1.0)]  # the user didn't choose them, so none is named


class RecentTrustees(Trustees):
    name, weight, dated = "recent_trustees", 0.3, True


class RecentFollowers(Followers):
    name, weight, dated = "recent_followers", 0.3, True


class Circle(LinkSignal):
    name, key, cause, weight = "circle", "circle", "circle", 5.0

    @classmethod
    def build(cls, data: Corpus, rng: np.random.Generator) -> State:
        weights = _member_weights(data.influence, data.activity, data.degrees)
        members = data.feedback.contacts.with_values(weights[data.feedback.contacts.indices]).scaled(
            (data.degrees + 5) ** -0.8
        )
        table = top_k_product(members, data.targets, link_counts(data.degrees), data.n_items)
        return table.astype(np.float16).named(cls.key)

    def fold_in(self, feedback: ImplicitFeedback) -> CSR:
        contacts, distrusted = feedback.sampled.contacts, feedback.distrusted
        if len(distrusted.indices):  # a circle's links are sums, so one that holds a distrusted person is left out
            for edges in (self.data.interactions.trusted, self.data.interactions.trusters):
                theirs = edges.take(distrusted.indices)
                rows = np.repeat(distrusted.row_indices(), theirs.sizes())
                contacts = contacts.without(CSR.of(rows, theirs.indices, 1.0, contacts.n_rows()))
        return weigh_people(contacts, self.data, 0.0)

    def explain(self, users: CSR, query: UserHistories, item: int) -> list[Contribution]:
        """Names each rater who is two steps of trust from the user, unless they disliked or dismissed the item."""
        data, (trustees, trust) = self.data.interactions, query.trust.row(0)
        likes, terms, named = self.data.feedback.likes, self.terms(users, item), []
        cells = likes.indices == item
        raters, liked = likes.row_indices()[cells], likes.values[cells] > 0
        weights = _member_weights(self.data.influence[raters], likes.sizes()[raters], self.data.degrees[raters])
        for contact, term in zip(users.indices.tolist(), terms.tolist(), strict=True):
            if term and contact in trustees[trust > 0]:
                onward = np.isin(raters, data.trusted.row(contact)[0])
                total = weights[onward | np.isin(raters, data.trusters.row(contact)[0])].sum()
                onward &= liked & (weights > 0) & (raters != query.users[0])
                for rater, weight in zip(raters[onward].tolist(), weights[onward].tolist(), strict=True):
                    rating = rating_of(data.ratings, rater, item)
                    named.append(Contribution("trusted", term * weight / total, (contact, rater), rating=rating))
        rest = float(terms.sum()) - sum(each.amount for each in named)
        return [*named, Contribution("circle", rest)] if rest > 1e-9 * terms.sum() else named


def weigh_people(people: CSR, data: Corpus, degree_discount: float) -> CSR:
    """By trust and influence. The weights fall with the root of their number."""
    weights = people.values * data.influence[people.indices]
    discounted = people.with_values(weights * (data.degrees[people.indices] + 5) ** -degree_discount)
    return discounted.scaled(np.maximum(people.sums(weights), 1) ** -0.5)


def _member_weights(influence: Floats, activity: Floats, degrees: Floats) -> Floats:
    """How much people say about the circles they are in: less, the more items and contacts they have."""
    return np.asarray(influence * (activity + 5.0) ** -0.7 * (degrees + 5.0) ** -0.6)
