"""Training the ranker on lists whose right answers are known: likes that were held out of the tables."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from trustgraph._util.arrays import Floats, Indices, Mask
from trustgraph._util.compiled import in_blocks
from trustgraph._util.progress import task
from trustgraph.data.interactions import Interactions
from trustgraph.models.base import State
from trustgraph.models.blend.ranking.candidates import CANDIDATES, CandidateGenerator
from trustgraph.models.blend.ranking.softmax import UNTRAINED, train
from trustgraph.models.blend.signals import all_signals
from trustgraph.models.blend.signals.base import Fitted, TrainingData
from trustgraph.models.blend.signals.feedback import NEUTRAL, ImplicitFeedback, likes_of
from trustgraph.sparse.csr import CSR

FOLDS = 6
ROUNDS = 12  # on small data, which is dealt into folds more than once
ENOUGH_LISTS = 50_000
LEAST_LIKES = 300  # below this the retrieval score ranks alone
LISTS_AT_ONCE = 512


class TrainingLists(NamedTuple):
    offsets: Floats  # logarithms of the retrieval scores
    features: Floats
    gains: Floats


def learn_ranker(interactions: Interactions, influence: Floats, seed: int) -> State:
    rng, signals, standard = np.random.default_rng(seed), all_signals(), np.array(interactions.standardisation())
    if not np.ptp(interactions.scale):
        standard[0] = -np.inf  # where all ratings are equal, each is a full like
    likes = likes_of(interactions.ratings, interactions.seen, standard)
    everyone = ImplicitFeedback(np.arange(interactions.n_users), likes, interactions.trusted, interactions.trusters)

    def tables(likes: CSR) -> State:
        data = TrainingData(likes, everyone.contacts, interactions.categories, influence)
        return data.state() | {key: array for kind in signals.values() for key, array in kind.build(data, rng).items()}

    wanted = (likes.values >= NEUTRAL) & (influence[likes.row_indices()] > 0)
    lists, room = list[TrainingLists](), ENOUGH_LISTS
    with task("Learning to rank"):
        for held_out in islice(_folds(len(wanted), rng), ROUNDS if wanted.sum() >= LEAST_LIKES else 0):
            kept, relevant = likes.where(~held_out), likes.where(held_out & wanted)
            users = rng.permutation(np.flatnonzero(relevant.sizes()))[:room]
            generator = CandidateGenerator(Fitted(interactions, kept, tables(kept)), signals.values())
            lists += _training_lists(generator, replace(everyone, likes=kept), relevant, users)
            room -= len(users)
            if room < len(users) / 2:
                break
        state = tables(likes) | {"standard": standard, "signals": np.array([*signals]), **UNTRAINED}
        if any(len(each.gains) for each in lists):
            offsets, features, gains = map(np.concatenate, zip(*lists, strict=True))
            state |= train(features, offsets, gains, rng)
    return state


def _folds(count: int, rng: np.random.Generator) -> Iterator[Mask]:
    while True:
        dealt = rng.integers(FOLDS, size=count)
        yield from (dealt == fold for fold in range(FOLDS))


def _training_lists(
    generator: CandidateGenerator, feedback: ImplicitFeedback, relevant: CSR, users: Indices
) -> list[TrainingLists]:
    """The users' candidates, where they hold a relevant item. A user counts by influence / √(relevant items)."""
    n_items = generator.fitted.interactions.n_items
    catalogue = generator.catalogue(np.arange(n_items) < n_items - 1, feedback, CANDIDATES)

    def lists_of(some: Indices) -> TrainingLists:
        candidates, theirs = generator.candidates(feedback.take(some), catalogue, CANDIDATES), relevant.take(some)
        likes = theirs.at(np.arange(len(some))[:, None], candidates.items, missing=0.0)
        weights = generator.fitted.state["influence"][some] / np.sqrt(theirs.sizes())
        gains = np.where(likes > NEUTRAL, 1, likes) * weights[:, None]
        hit = np.flatnonzero(gains.any(axis=1))
        offsets, features = generator.features(candidates.take(hit))
        return TrainingLists(offsets, features.swapaxes(1, 2).copy(), gains[hit].astype(np.float32))

    def block(start: int, stop: int) -> list[TrainingLists]:
        return [
            lists_of(users[first : min(first + LISTS_AT_ONCE, stop)]) for first in range(start, stop, LISTS_AT_ONCE)
        ]

    return [each for found in in_blocks(block, len(users), "Drawing up lists", LISTS_AT_ONCE) for each in found]
