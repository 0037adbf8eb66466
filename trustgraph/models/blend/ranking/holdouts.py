"""Splits of the feedback into what the ranker may know and the likes that it should find."""

from collections.abc import Generator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from trustgraph._util.arrays import Floats, Mask
from trustgraph.models.blend.signals.corpus import Corpus
from trustgraph.models.blend.signals.feedback import FeedbackScale, ImplicitFeedback
from trustgraph.sparse.csr import indptr_of

FOLDS = 6
ROUNDS = 12  # on small data, which is dealt into folds more than once
HORIZON = 60.0  # days: how far ahead lists look
LEAST_SPAN = 1.0  # days; dates closer together than this tell of a load, and not of a community
LEAST_HORIZONS = 20  # in the data's span, so that a young site gets a shorter horizon
WINDOWS = 6, 24  # the least and the most
WINDOWED_LIKES = 8_000_000  # gone through for all windows together
NEW_TABLES = 2, 5, 10, 16  # the windows, from the latest back, at which tables are built anew
FADING = 0.93  # a window's weight beside the next one's
VISIT_WEIGHT = 0.3  # of a list made part of the way through a window, beside one made at its start
LEAST_WINDOW = 0.005  # of the dated likes
LEAST_PAST = 0.25  # of all likes, before the earliest window
LEAST_DATED = 1 / 3  # of all likes


class Task(NamedTuple):
    histories: ImplicitFeedback  # what each user has told the ranker
    held_out: Mask  # of the whole corpus's likes
    weight: float = 1.0


class Holdout(NamedTuple):
    known: Corpus
    earlier: Corpus  # what tables are built from; holdouts in a row share it, as answers do between fits
    allowed: Mask  # items
    tasks: list[Task]


def horizon_of(ages: Floats) -> float:
    """In days, from ages in days."""
    dated = ages[np.isfinite(ages)]
    span = float(np.quantile(dated, 0.95)) if len(dated) else 0.0
    return min(span / LEAST_HORIZONS, HORIZON) if span >= LEAST_SPAN else HORIZON


def window_bounds(ages: Floats) -> list[float]:
    """The ages at which windows begin, from the latest back, after -1. There are none where too little is dated."""
    dated, bounds = np.sort(ages[np.isfinite(ages)]), [-1.0]
    most = np.clip(WINDOWED_LIKES // max(len(ages), 1), *WINDOWS)
    while len(bounds) <= most and len(dated) >= max(LEAST_DATED * len(ages), 1):
        least = int(np.searchsorted(dated, bounds[-1], "right") + LEAST_WINDOW * len(dated))
        if least >= len(dated):
            break
        bound = max(max(bounds[-1], 0) + 1, dated[least])
        if np.mean(ages > bound) < LEAST_PAST:
            break
        bounds.append(bound)
    return bounds


def windows(data: Corpus, scale: FeedbackScale, bounds: list[float], rng: np.random.Generator) -> Generator[Holdout]:
    """Each window's likes, to be found from the data at its start, and the later ones from the user's first few too."""
    ages = data.feedback.ages
    for group in filter(len, np.split(np.arange(len(bounds) - 1), NEW_TABLES)):
        earlier = _as_it_was(data, scale, bounds[group[-1] + 1])
        for number in group.tolist():
            (end, start), weight = bounds[number : number + 2], FADING**number
            known = earlier if number == group[-1] else _as_it_was(data, scale, start)
            assert known.released is not None
            allowed, inside = np.isfinite(known.released), (ages > end) & (ages <= start)
            allowed[known.feedback.likes.indices] = True
            visit = _visit(data.feedback, known.feedback, inside, start, rng)
            yield Holdout(
                known, earlier, allowed, [Task(known.feedback, inside, weight), Task(*visit, weight * VISIT_WEIGHT)]
            )


def _as_it_was(data: Corpus, scale: FeedbackScale, age: float) -> Corpus:
    """What has no date counts as earlier."""
    now, dates = data.feedback, data.interactions.trust_dates
    later, kept = dates.where(scale.ages(dates.values) <= age), now.ages > age
    followers = now.followers.without(later.transposed(later.n_rows()))
    people = now.trustees.without(later), followers, now.distrusted.without(later)
    past = ImplicitFeedback(now.users, now.likes.where(kept), now.ages[kept] - age, *people)
    assert data.released is not None
    released = np.where(data.released > age, data.released - age, np.inf)
    return replace(data, feedback=past, degrees=past.degrees(data.influence), released=released)


def _visit(
    now: ImplicitFeedback, past: ImplicitFeedback, inside: Mask, start: float, rng: np.random.Generator
) -> tuple[ImplicitFeedback, Mask]:
    """Stop each user after a random number of their likes in the window, as when they rate and then ask for a list."""
    cells = np.flatnonzero(inside)
    users = now.likes.row_indices()[cells]
    cells = cells[np.lexsort((rng.random(len(cells)), -now.ages[cells], users))]
    sizes = np.bincount(users, minlength=len(now.users))
    told = np.arange(len(cells)) - indptr_of(sizes)[users] <= (rng.random(len(sizes)) * (sizes - 1))[users]
    kept, held_out = now.ages > start, np.zeros_like(inside)
    kept[cells[told]] = held_out[cells[~told]] = True
    histories = replace(past, likes=now.likes.where(kept), ages=np.maximum(now.ages[kept] - start, 0))
    return histories, held_out


def folds(data: Corpus, rng: np.random.Generator) -> Generator[Holdout]:
    """Random sixths of the likes."""
    allowed = np.arange(data.n_items) < data.n_items - 1
    for _ in range(ROUNDS // FOLDS):
        dealt = rng.integers(FOLDS, size=len(data.feedback.ages))
        for fold in range(FOLDS):
            known = replace(data, feedback=data.feedback.where(dealt != fold))
            yield Holdout(known, known, allowed, [Task(known.feedback, dealt == fold)])
