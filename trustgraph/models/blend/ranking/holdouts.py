"""Splits of the feedback into what the ranker may know and the likes that it should find."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from trustgraph._util.arrays import Floats, Mask
from trustgraph.data.clock import Clock
from trustgraph.data.interactions import Interactions
from trustgraph.models.blend.signals.corpus import Corpus
from trustgraph.models.blend.signals.feedback import FeedbackScale

FOLDS = 6
ROUNDS = 12  # on small data, which is dealt into folds more than once
HORIZON = 60.0  # days: how far ahead lists look
LEAST_HORIZONS = 20  # in the data's span, so that a young site gets a shorter horizon
WINDOWS = 12
LEAST_WINDOW = 0.005  # of the dated likes
LEAST_PAST = 0.25  # of all likes, before the earliest window
LEAST_DATED = 1 / 3  # of all likes


class Holdout(NamedTuple):
    known: Corpus
    held_out: Mask  # of the whole corpus's likes
    allowed: Mask  # items


def horizon_of(interactions: Interactions) -> float:
    days = interactions.dates.values
    span = np.quantile(Clock.of(days).ages(days), 0.95) if len(days) else 0
    return float(min(span / LEAST_HORIZONS, HORIZON) or HORIZON)


def window_bounds(ages: Floats) -> list[float]:
    """The ages at which windows begin, from the latest back, after -1. There are none where too little is dated."""
    dated, bounds = np.sort(ages[np.isfinite(ages)]), [-1.0]
    while len(bounds) <= WINDOWS and len(dated) >= max(LEAST_DATED * len(ages), 1):
        least = int(np.searchsorted(dated, bounds[-1], "right") + LEAST_WINDOW * len(dated))
        if least >= len(dated):
            break
        bound = max(max(bounds[-1], 0) + 1, dated[least])
        if np.mean(ages > bound) < LEAST_PAST:
            break
        bounds.append(bound)
    return bounds


def windows(data: Corpus, scale: FeedbackScale, bounds: list[float]) -> Iterator[Holdout]:
    """Each window's likes, with the data as it was at the window's start. What has no date counts as earlier."""
    feedback, dates, ages = data.feedback, data.interactions.trust_dates, data.feedback.ages
    assert data.released is not None
    for end, start in pairwise(bounds):
        past = replace(feedback.where(ages > start), ages=ages[ages > start] - start)
        later = dates.where(scale.ages(dates.values) <= start)
        trustees, distrusted = past.trustees.without(later), past.distrusted.without(later)
        past = replace(
            past,
            trustees=trustees,
            distrusted=distrusted,
            followers=past.followers.without(later.transposed(later.n_rows())),
        )
        degrees = past.contacts.sums(data.influence[past.contacts.indices])
        released = np.where(data.released > start, data.released - start, np.inf)
        allowed = np.isfinite(released)
        allowed[past.likes.indices] = True
        known = replace(data, feedback=past, degrees=degrees, released=released)
        yield Holdout(known, (ages > end) & (ages <= start), allowed)


def folds(data: Corpus, rng: np.random.Generator) -> Iterator[Holdout]:
    """Random sixths of the likes."""
    allowed = np.arange(data.n_items) < data.n_items - 1
    for _ in range(ROUNDS // FOLDS):
        dealt = rng.integers(FOLDS, size=len(data.feedback.ages))
        for fold in range(FOLDS):
            yield Holdout(replace(data, feedback=data.feedback.where(dealt != fold)), dealt == fold, allowed)
