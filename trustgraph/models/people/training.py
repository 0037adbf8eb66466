"""Learning whom people follow, by hiding some of their trust and finding it again."""

from dataclasses import replace

import numpy as np

from trustgraph._util.arrays import Floats, Indices, Mask
from trustgraph._util.compiled import in_blocks
from trustgraph._util.threads import serial_blas
from trustgraph.data.interactions import Interactions
from trustgraph.models.base import State
from trustgraph.models.blend.ranking.softmax import UNTRAINED, train
from trustgraph.models.people.candidates import BATCH, DEPTH, CandidateFinder, log_scores
from trustgraph.models.people.graph import credibility
from trustgraph.sparse.csr import CSR

FOLDS = 6
LISTS = 2800
LEAST_STATEMENTS = 300  # below this the retrieval score ranks alone
SAMPLE = 40  # candidates in a training list
# The share of lists whose user's hidden followers are shown, as new ones, which teaches whom people follow back
SHOWN = 0.2
UNMARKED = 0.025  # and the share that shows them as old ones, since a late answer is rare but does come

type TrainingLists = tuple[Floats, Floats, Floats]  # features, offsets and gains


def learn_people(interactions: Interactions, seed: int, influence: Floats | None = None) -> State:
    """The weights of the network that `PeopleRanker` applies. They hold nothing about any one user."""
    trust, rng = interactions.trust, np.random.default_rng(seed)
    if len(interactions.trusted.indices) < LEAST_STATEMENTS:
        return dict(UNTRAINED)
    # Both directions of a pair fall in one fold.
    labels = rng.integers(FOLDS << 20, size=interactions.n_users, dtype=np.uint64)
    folds = ((labels[trust.row_indices()] * labels[trust.indices]) >> np.uint64(10)) % np.uint64(FOLDS)
    lists, room = list[TrainingLists](), LISTS
    for fold in range(FOLDS):
        hidden = trust.where((folds == fold) & (trust.values > 0))
        users = rng.permutation(np.flatnonzero(hidden.sizes()))[:room]
        known = replace(interactions, trust=trust.where((folds != fold) | (trust.values <= 0)))
        vars(known)["raters"] = interactions.raters  # the ratings are the same, and transposing them is slow
        lists += _training_lists(CandidateFinder(known, influence), hidden, users, rng)
        if (room := room - len(users)) < LISTS / 10:
            break
    features, offsets, gains = map(np.concatenate, zip(*lists, strict=True))
    if not gains.any():
        return dict(UNTRAINED)
    with serial_blas():
        return train(features, offsets, gains, rng)


def _training_lists(
    finder: CandidateFinder, hidden: CSR, users: Indices, rng: np.random.Generator
) -> list[TrainingLists]:
    known, graph = finder.interactions, finder.graph
    everyone, followers = np.ones(known.n_users, bool), hidden.transposed(known.n_users)
    hidden = hidden.with_values(
        credibility(graph.standing, graph.outsider_weight, hidden.row_indices(), hidden.indices)
    )
    batches = np.array_split(users, 1 + len(users) // BATCH)
    streams = rng.spawn(len(batches))

    def lists_of(number: int) -> TrainingLists:
        some, stream = batches[number], streams[number]
        draws = stream.random(len(some))
        shown = followers.take(some)
        shown = shown.where((draws < SHOWN)[shown.row_indices()])
        query = finder.query(known.histories(some)._replace(followers=known.trusters.take(some).merged(shown)), False)
        query.links.values[(draws < UNMARKED)[query.links.row_indices()], 2] = 0
        others, scores, evidence = finder.shortlists(query, everyone)
        relevant = hidden.take(some)
        rows = np.arange(len(some))[:, None]
        weights = relevant.at(rows, np.where(others < 0, known.n_users - 1, others), missing=0.0)
        places, multiples = _sample(weights > 0, stream)
        gains = (weights / (relevant.sizes() ** 0.75)[:, None])[rows, places]
        features = finder.features(query, others[rows, places], evidence[rows, places])
        offsets, useful = log_scores(scores[rows, places] * multiples), gains.any(axis=1)
        return features[useful], offsets[useful], gains[useful].astype(np.float32)

    blocks = in_blocks(
        lambda start, stop: [*map(lists_of, range(start, stop))], len(batches), "Learning whom to follow"
    )
    return [each for block in blocks for each in block]


def _sample(hits: Mask, rng: np.random.Generator) -> tuple[Indices, Floats]:
    """Priority sampling (Duffield et al. 2007) of places, by 1 / rank, and how many candidates each stands for."""
    weights = np.where(hits & (hits.cumsum(axis=1) <= SAMPLE // 2), 1e9, 1 / (5 + np.arange(DEPTH)))
    priorities = weights / (1 - rng.random(hits.shape))
    order = np.argsort(-priorities, axis=1)
    places, threshold = order[:, :SAMPLE], np.take_along_axis(priorities, order[:, SAMPLE, None], 1)
    return places, np.maximum(threshold / np.take_along_axis(weights, places, 1), 1)
