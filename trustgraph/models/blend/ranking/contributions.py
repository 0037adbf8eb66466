"""Splitting an item's score among the things that it came from."""

from collections.abc import Callable
from math import comb

import numpy as np

from trustgraph._util.arrays import Array
from trustgraph.data.interactions import Interactions, UserHistories
from trustgraph.models.base import Contribution, State
from trustgraph.models.blend.ranking.candidates import Signal
from trustgraph.models.blend.ranking.features import MIX, Evidence, Shortlists, within_bounds
from trustgraph.models.blend.ranking.tables import circle_weights
from trustgraph.models.blend.signals.feedback import ImplicitFeedback
from trustgraph.sparse.csr import CSR

CAUSES = (*(name for name in MIX if name != "regression"), "taste", "liked")  # "similar" covers the regression


def amounts_of(lists: Shortlists, usual_liking: float, scores: Callable[[Shortlists], Array]) -> dict[str, float]:
    """Each cause's Shapley value: what switching it on adds to the one item's score, averaged over every order.

    What is left with all of them off is "popularity".
    """
    cases = np.arange(2 ** len(CAUSES))
    on = {cause: (cases >> bit & 1).astype(bool)[:, None] for bit, cause in enumerate(CAUSES)}
    copies = lists.take(np.zeros(len(cases), np.int64))
    varied = copies._replace(
        sums=copies.sums * np.stack([on.get(name, on["similar"]) for name in MIX], axis=1),
        tastes=copies.tastes * on["taste"],
        opinions=copies.opinions * on["taste"],
        liking=np.where(on["liked"], copies.liking, usual_liking),
    )
    values = scores(varied)[:, 0]
    chances = 1 / np.array([len(CAUSES) * comb(len(CAUSES) - 1, size) for size in range(len(CAUSES))])
    amounts = {"popularity": float(values[0])}
    for bit, cause in enumerate(CAUSES):
        without = cases[~on[cause][:, 0]]
        amounts[cause] = float(chances[np.bitwise_count(without)] @ (values[without | 1 << bit] - values[without]))
    return amounts


def parts_of(
    amounts: dict[str, float],
    evidence: Evidence,
    interactions: Interactions,
    said: ImplicitFeedback,
    query: UserHistories,
    item: int,
) -> list[Contribution]:
    """Share each cause's amount among the items and people behind it, by what each added to its sum."""
    signals = evidence.signals(within_bounds(said))
    items = _terms(signals["similar"], item) + _terms(signals["regression"], item)
    sources = {
        "similar": [
            Contribution("similar_item", term, item=other, rating=_rating(query.ratings, 0, other))
            for other, term in zip(signals["similar"].clues.indices.tolist(), items.tolist(), strict=True)
        ],
        "trustees": _people_terms("trusted", signals["trustees"], interactions, item),
        "alike": _people_terms("alike", signals["alike"], interactions, item),
        "circle": _circle_terms(signals["circle"], evidence.state, interactions, query, item),
    }
    parts = []
    for cause, amount in amounts.items():
        terms = sources.get(cause, [Contribution(cause, 1.0)])
        # Shares of terms that cancel would explode, so only those on the prevailing side get one.
        side = np.copysign(1, sum(term.amount for term in terms))
        prevailing = [term for term in terms if term.amount * side > 0]
        total = sum(term.amount for term in prevailing)
        parts += [term._replace(amount=amount * term.amount / total) for term in prevailing]
    return [part for part in parts if part.amount]


def _terms(signal: Signal, item: int) -> Array:
    """What each of the one user's clues adds to the item's sum."""
    links = signal.table.take(signal.clues.indices)
    terms: Array = signal.clues.values * links.sums(links.values * (links.indices == item))
    return terms


def _people_terms(kind: str, signal: Signal, interactions: Interactions, item: int) -> list[Contribution]:
    terms = zip(signal.clues.indices.tolist(), _terms(signal, item).tolist(), strict=True)
    return [
        Contribution(kind, term, (user,), rating=_rating(interactions.ratings, user, item))
        for user, term in terms
        if term
    ]


def _circle_terms(
    signal: Signal, state: State, interactions: Interactions, query: UserHistories, item: int
) -> list[Contribution]:
    """The circles' sum, with a name for each rater who is two steps of trust from the user."""
    raters = np.append(
        *(rows.row_indices()[rows.indices == item] for rows in (interactions.ratings, interactions.seen))
    )
    activity = interactions.ratings.sizes()[raters] + interactions.seen.sizes()[raters]
    says = circle_weights(state["influence"][raters], activity, state["degrees"][raters])
    terms, parts, (trustees, trust) = _terms(signal, item), [], query.trust.row(0)
    for contact, term in zip(signal.clues.indices.tolist(), terms.tolist(), strict=True):
        if term and contact in trustees[trust > 0]:
            onward = np.isin(raters, interactions.trusted.row(contact)[0])
            total = says[onward | np.isin(raters, interactions.trusters.row(contact)[0])].sum()
            named = onward & (says > 0) & (raters != query.users[0])
            for rater, say in zip(raters[named].tolist(), says[named].tolist(), strict=True):
                rating = _rating(interactions.ratings, rater, item)
                parts.append(Contribution("trusted", term * say / total, (contact, rater), rating=rating))
    rest = float(terms.sum()) - sum(part.amount for part in parts)
    return [*parts, Contribution("circle", rest)] if rest > 1e-9 * terms.sum() else parts


def _rating(ratings: CSR, row: int, item: int) -> float | None:
    items, values = ratings.row(row)
    return next(iter(values[items == item].tolist()), None)
