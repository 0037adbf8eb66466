"""Training the ranker on lists whose right answers are known: likes that were held out of the tables."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from trustgraph._util.arrays import Floats, Indices, Mask
from trustgraph._util.compiled import in_blocks
from trustgraph._util.memory import release_freed_memory
from trustgraph._util.progress import task
from trustgraph.data.clock import Clock, stray_dates
from trustgraph.data.interactions import Interactions
from trustgraph.models.base import State
from trustgraph.models.blend.ranking.candidates import CandidateGenerator, Retrieved
from trustgraph.models.blend.ranking.holdouts import Holdout, Task, folds, horizon_of, window_bounds, windows
from trustgraph.models.blend.ranking.softmax import UNTRAINED, train
from trustgraph.models.blend.signals import all_signals
from trustgraph.models.blend.signals.base import Signal
from trustgraph.models.blend.signals.corpus import Corpus
from trustgraph.models.blend.signals.feedback import NEUTRAL, FeedbackScale
from trustgraph.sparse.csr import CSR
from trustgraph.trust.shilling.influence import Influence

ENOUGH_LISTS = 50_000
SHARES = 6  # no window's task gets more than one such part of them, since one window's hits say little about the next
LEAST_LIKES = 300  # below this the retrieval score ranks alone
LEAST_DATED_LIKES = 50  # in the windows; below this dates are ignored
SAMPLE = 64  # candidates in a training list
HARDEST = 24  # of those, the best by the retrieval score
MOST_HITS = 16  # and the relevant ones beyond them


class TrainingLists(NamedTuple):
    offsets: Floats  # logarithms of the retrieval scores, each times the number of candidates that it stands for
    features: Floats
    gains: Floats


def corpus_of(interactions: Interactions, influence: Influence) -> tuple[Corpus, FeedbackScale]:
    standard = np.array(interactions.standardisation(influence.weights(interactions.ratings) + 1e-9))
    if not np.ptp(interactions.scale):
        standard[0] = -np.inf  # where all ratings are equal, each is a full like
    days = interactions.dates.values
    clock = Clock.of(days, stray_dates(days))
    scale = FeedbackScale.of(interactions, standard, clock, horizon_of(clock.ages(days)))
    feedback = scale.feedback(interactions.histories(np.arange(interactions.n_users)), interactions)
    released = scale.release_ages(interactions.released)
    return Corpus(interactions, feedback, *influence, feedback.degrees(influence.users), released), scale


def learn_ranker(interactions: Interactions, influence: Influence, seed: int, use_dates: bool = True) -> State:
    """From past windows where the data has enough dates, and otherwise from random folds."""
    rng, (data, scale) = np.random.default_rng(seed), corpus_of(interactions, influence)
    likes, bounds = data.feedback.likes, window_bounds(data.feedback.ages)
    wanted = (likes.values >= NEUTRAL) & data.credible
    dated = use_dates and np.count_nonzero(wanted & (data.feedback.ages <= bounds[-1])) >= LEAST_DATED_LIKES
    data = data if dated else replace(data, released=None)
    kinds = [kind for kind in all_signals().values() if dated or not kind.dated]
    holdouts = windows(data, scale, bounds, rng) if dated else folds(data, rng)
    with task("Learning to rank"):
        most = ENOUGH_LISTS // (SHARES if dated else 1)
        with closing(holdouts):  # or it would keep the last one's corpus
            lists = _joined(_held_out_lists(holdouts, likes, wanted, kinds, most, rng))
        state = tables_of(data, kinds, rng) | {"signals": np.array([kind.name for kind in kinds]), **UNTRAINED}
        if lists is not None:
            state |= train(lists.features, lists.offsets, lists.gains, rng)
    standard = np.array([scale.mean, scale.deviation])
    return state | {"standard": standard, "horizon": np.array(scale.horizon), "strays": scale.clock.strays}


def _held_out_lists(
    holdouts: Iterable[Holdout],
    likes: CSR,
    wanted: Mask,
    kinds: list[type[Signal]],
    most: int,
    rng: np.random.Generator,
) -> Iterator[TrainingLists]:
    """Up to ENOUGH_LISTS in all, and `most` for each task."""
    room, tables = ENOUGH_LISTS, lru_cache(1)(lambda corpus: tables_of(corpus, kinds, rng))
    for known, earlier, allowed, tasks in holdouts if wanted.sum() >= LEAST_LIKES else ():
        generator, count = CandidateGenerator(known, tables(earlier), kinds), 0
        for each in tasks:
            relevant = likes.where(each.held_out & wanted)
            users = rng.permutation(np.flatnonzero(relevant.sizes()))[: min(room, most)]
            yield from training_lists(generator, each, relevant, allowed, users, rng)
            count, room = count + len(users), room - len(users)
        if room < count / 2:
            return
        del generator  # before the next tables are built


def _joined(parts: Iterable[TrainingLists]) -> TrainingLists | None:
    """With no second copy: room that stays unused takes no memory. None where there is no list."""
    whole, count = list[Floats](), 0
    for part in parts:
        whole = whole or [np.empty((ENOUGH_LISTS, *each.shape[1:]), each.dtype) for each in part]
        for array, each in zip(whole, part, strict=True):
            array[count : count + len(each)] = each
        count += len(part.gains)
    return TrainingLists(*(array[:count] for array in whole)) if count else None


def tables_of(data: Corpus, kinds: Iterable[type[Signal]], rng: np.random.Generator) -> State:
    release_freed_memory()
    data = replace(data)  # so that what only the tables need is cached only this long
    state = {"influence": data.influence.astype(np.float32), "degrees": data.degrees.astype(np.float32)}
    return state | {key: array for kind in kinds for key, array in kind.build(data, rng).items()}


def training_lists(
    generator: CandidateGenerator, given: Task, relevant: CSR, allowed: Mask, users: Indices, rng: np.random.Generator
) -> list[TrainingLists]:
    """Samples of the users' candidates, where those hold a relevant item. A user counts by influence / √(relevant)."""
    feedback = given.histories
    batches = generator.batches(feedback.take(users))
    streams = rng.spawn(len(batches))

    def lists_of(number: int) -> TrainingLists:
        some, depth = users[batches[number][0]], batches[number][1]
        retrieved, theirs = generator.retrieve(feedback.take(some), allowed, depth), relevant.take(some)
        likes = theirs.at(np.arange(len(some))[:, None], retrieved.items, missing=0.0)
        places, multiples = sample_of(retrieved, likes > 0, streams[number])
        items, sums = (
            np.take_along_axis(retrieved.items, places, 1),
            np.take_along_axis(retrieved.sums, places[None], 2),
        )
        weights = given.weight * generator.data.influence[some] / np.sqrt(theirs.sizes())
        gains = np.take_along_axis(np.where(likes > NEUTRAL, 1, likes), places, 1) * weights[:, None]
        hit = np.flatnonzero(gains.any(axis=1))
        offsets, features = generator.features(
            generator.candidates(retrieved._replace(items=items, sums=sums)).take(hit)
        )
        offsets += np.log(multiples[hit], dtype=np.float32)
        return TrainingLists(offsets, features.swapaxes(1, 2).copy(), gains[hit].astype(np.float32))

    blocks = in_blocks(lambda start, stop: [*map(lists_of, range(start, stop))], len(batches), "Drawing up lists")
    return [each for block in blocks for each in block]


def sample_of(retrieved: Retrieved, relevant: Mask, rng: np.random.Generator) -> tuple[Indices, Floats]:
    """Places for a sampled softmax, and how many candidates each stands for.

    The hardest and the relevant stand for themselves, and a uniform sample for the rest.
    """
    scores, real = retrieved.scores, retrieved.items >= 0
    hardest = scores >= np.sort(scores, axis=1)[:, -min(HARDEST, scores.shape[1]), None]
    certain = hardest | (relevant & (np.cumsum(relevant & ~hardest, axis=1) <= MOST_HITS))
    rest = real & ~certain & ~relevant
    keys = np.where(certain & real, -1, np.where(rest, rng.random(scores.shape, np.float32), 2))
    # A stable argsort, at the speed of a vector sort: a float32 draw is a whole number over 2²⁴.
    places = np.sort((keys * 2**24).astype(np.int64) << 32 | np.arange(keys.shape[1]))[:, :SAMPLE] & 0xFFFFFFFF
    drawn = np.take_along_axis(rest, places, 1)
    return places, np.where(drawn, (rest.sum(axis=1) / np.maximum(drawn.sum(axis=1), 1))[:, None], 1.0)
