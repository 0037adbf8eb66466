"""Teaching the network on lists whose right answers are known: ratings hidden from the tables."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from trustgraph._util.arrays import Array
from trustgraph._util.compiled import in_blocks
from trustgraph._util.progress import task
from trustgraph.models.base import State
from trustgraph.models.blend.ranking.features import SHORTLIST, Evidence
from trustgraph.models.blend.ranking.softmax import Network, train
from trustgraph.models.blend.ranking.tables import learn_tables
from trustgraph.models.blend.signals.feedback import NEUTRAL, ImplicitFeedback
from trustgraph.sparse.csr import CSR

FOLDS = 6
ROUNDS = 12  # on small data, which is dealt into folds more than once
ENOUGH_LISTS = 50_000
LEAST_LIKES = 300  # below this the rough score ranks alone
LISTS_AT_ONCE = 512

Lesson = tuple[Array, Array, Array]  # log rough scores, features and gains


def learn_lists(said: ImplicitFeedback, categories: CSR, influence: Array, seed: int) -> State:
    rng, contacts = np.random.default_rng(seed), said.contacts()
    wanted = (said.likes.values >= NEUTRAL) & (influence[said.likes.row_indices()] > 0)
    lessons: list[Lesson] = []
    room = ENOUGH_LISTS
    with task("Learning to rank"):
        for hidden in islice(_folds(len(wanted), rng), ROUNDS if wanted.sum() >= LEAST_LIKES else 0):
            kept, answers = said._replace(likes=said.likes.where(~hidden)), said.likes.where(hidden & wanted)
            users = rng.permutation(np.flatnonzero(answers.sizes()))[:room]
            evidence = Evidence(kept.likes, categories, learn_tables(kept.likes, contacts, categories, influence, rng))
            lessons += _lessons(evidence, kept, answers, users)
            room -= len(users)
            if room < len(users) / 2:
                break
        state, network = learn_tables(said.likes, contacts, categories, influence, rng), Network.silent()
        if any(len(gains) for *_, gains in lessons):
            rough, features, gains = map(np.concatenate, zip(*lessons, strict=True))
            network = train(features, rough, gains, rng)
    return state | network._asdict()


def _folds(count: int, rng: np.random.Generator) -> Iterator[Array]:
    while True:
        dealt = rng.integers(FOLDS, size=count)
        yield from (dealt == fold for fold in range(FOLDS))


def _lessons(evidence: Evidence, kept: ImplicitFeedback, answers: CSR, users: Array) -> list[Lesson]:
    """The users' shortlists that hold a hidden like. A user counts by influence, and by the root of their answers."""
    n_items = evidence.categories.n_rows()
    catalogue = evidence.catalogue(np.arange(n_items) < n_items - 1, kept.likes, SHORTLIST)

    def lesson(some: Array) -> Lesson:
        said, right = kept.take(some), answers.take(some)
        lists = evidence.shortlists(said, said.likes, catalogue, SHORTLIST)
        likes = right.at(np.arange(len(some))[:, None], lists.items, missing=0.0)
        weights = evidence.state["influence"][some] / np.sqrt(right.sizes())
        gains = np.where(likes > NEUTRAL, 1, likes) * weights[:, None]
        hit = np.flatnonzero(gains.any(axis=1))
        return *evidence.features(lists.take(hit)), gains[hit].astype(np.float32)

    def block(start: int, stop: int) -> list[Lesson]:
        return [lesson(users[first : min(first + LISTS_AT_ONCE, stop)]) for first in range(start, stop, LISTS_AT_ONCE)]

    return [each for found in in_blocks(block, len(users), "Drawing up lists", LISTS_AT_ONCE) for each in found]
