"""Splitting an item's score among the things that it came from."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from math import comb

import numpy as np

from trustgraph._util.arrays import Floats
from trustgraph.data.interactions import UserHistories
from trustgraph.models.base import Contribution
from trustgraph.models.blend.ranking.candidates import Candidates
from trustgraph.models.blend.signals.base import Signal
from trustgraph.models.blend.signals.feedback import ImplicitFeedback

type Signals = Mapping[str, Signal]
type Scoring = Callable[[Candidates], Floats]


def contributions(
    signals: Signals, scores: Scoring, feedback: ImplicitFeedback, query: UserHistories, item: int
) -> list[Contribution]:
    """Share each cause's Shapley value among the items and people behind it, by what each added to the evidence."""
    items, users = np.full((1, 1), item, np.int32), {name: each.fold_in(feedback) for name, each in signals.items()}
    candidate = Candidates(items, {name: signal.values(users[name], items) for name, signal in signals.items()})
    base, amounts = shapley_values(signals, scores, candidate)
    for name, signal in signals.items():  # a rule's gain is all its own
        if (lift := signal.lift(candidate.values[name])) is not None:
            amounts[str(signal.cause)] += (base + sum(amounts.values())) * (lift.item() - 1)
    found = [Contribution("popularity", base)]
    for cause, amount in amounts.items():
        terms = defaultdict[Contribution, float](float)
        for name, signal in signals.items():
            for term in signal.explain(users[name], query, item) if signal.cause == cause else ():
                terms[term._replace(amount=0.0)] += term.amount
        # Shares of terms that cancel would explode, so only those on the prevailing side get one.
        side = np.copysign(1, sum(terms.values()))
        prevailing = {source: term for source, term in terms.items() if term * side > 0}
        total = sum(prevailing.values())
        found += [source._replace(amount=amount * term / total) for source, term in prevailing.items()]
    return [each for each in found if each.amount]


def shapley_values(signals: Signals, scores: Scoring, candidate: Candidates) -> tuple[float, dict[str, float]]:
    """The score with every cause off, and what switching each on adds, averaged over every order."""
    causes = list(dict.fromkeys(signal.cause for signal in signals.values() if signal.cause))
    subsets = np.arange(2 ** len(causes))
    varied = candidate.take(np.zeros_like(subsets))
    for name, signal in signals.items():
        if signal.cause:
            varied.values[name][subsets >> causes.index(signal.cause) & 1 == 0] = signal.absent
    values, amounts = scores(varied)[:, 0], {}
    chances = 1 / np.array([len(causes) * comb(len(causes) - 1, size) for size in range(len(causes))])
    for bit, cause in enumerate(causes):
        without = subsets[subsets >> bit & 1 == 0]
        amounts[cause] = float(chances[np.bitwise_count(without)] @ (values[without | 1 << bit] - values[without]))
    return float(values[0]), amounts
