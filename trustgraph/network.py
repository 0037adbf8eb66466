"""Questions about the trust network itself: ids in, frames out. They need no ratings."""

from collections.abc import Iterator
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from trustgraph._util import limits
from trustgraph._util.arrays import Array
from trustgraph._util.workers import Scheduler, map_tasks
from trustgraph.data.dataset import Dataset, require_dataset
from trustgraph.data.ids import listed_ids
from trustgraph.data.interactions import Interactions
from trustgraph.trust import clusters
from trustgraph.trust.inference import SAMPLES, Inference, check_sampling, default_strength

PAIRS_PER_BLOCK = 4_000_000

# Drawing the samples costs far more than a search, so the last draw lives as long as its data.
_last_drawn: WeakKeyDictionary[Interactions, tuple[object, Inference]] = WeakKeyDictionary()

type Names = pd.api.extensions.ExtensionArray


class _Users(NamedTuple):
    names: Names
    numbers: Array


class _Question(NamedTuple):
    inference: Inference
    trustees: _Users
    named: bool  # whether the trustees were asked for by name
    n: int | None
    unknown_index: int


def infer_trust(data: Dataset, sources: object = None, **options: Any) -> pd.DataFrame:
    """How much each source, by default every user, should trust others. See `infer_trust_in_blocks` for the options.

    The columns are truster, trustee, probability (of a path), standard_error (of that probability) and trust,
    which is min(1, probability / strength). `attrs["strength"]` holds the strength that was used.
    """
    return pd.concat(infer_trust_in_blocks(data, sources, **options), ignore_index=True)


def infer_trust_in_blocks(
    data: Dataset,
    sources: object = None,
    *,
    targets: object = None,
    n: int | None = None,
    strength: float | None = None,
    samples: int = SAMPLES,
    seed: int = 0,
    scheduler: Scheduler = None,
) -> Iterator[pd.DataFrame]:
    """As `infer_trust`, a block of sources at a time, in bounded memory.

    Each source gets a row for every other user that it reaches, most trusted first, or for the first `n` of them.
    With `targets` it gets a row for each of those instead, reached or not. An unknown id has no edges.
    """
    require_dataset(data)
    if n is not None:
        limits.check_count("n", n, limits.LIST_LENGTH)
    inference = _inference(data.interactions, strength, samples, seed)
    trusters, trustees = _users(data, sources), _users(data, targets)
    question = _Question(inference, trustees, targets is not None, n, data.user_ids.unknown_index)
    size = max(1, PAIRS_PER_BLOCK // max(len(trustees.names), 1))
    blocks = (slice(start, start + size) for start in range(0, max(len(trusters.names), 1), size))
    return map_tasks(
        _answer, question, ((trusters.names[block], trusters.numbers[block]) for block in blocks), scheduler
    )


def cluster(
    data: Dataset, radius: float = 2, seed: int = 0, *, strength: float | None = None, samples: int = clusters.SAMPLES
) -> pd.DataFrame:
    """Each user's trust cluster: user, cluster. Clusters are numbered from 0 by falling size.

    `attrs["strength"]` holds the strength that was used.
    """
    require_dataset(data)
    strength = default_strength(data.interactions) if strength is None else strength
    labels = clusters.clusterings(data.interactions, strength, radius, seed, samples=samples)[0]
    frame = pd.DataFrame({"user": data.user_ids.array, "cluster": labels[:-1].astype(np.int64)})
    frame.attrs["strength"] = strength
    return frame


def _inference(interactions: Interactions, strength: float | None, samples: int, seed: int) -> Inference:
    check_sampling(strength, samples)
    limits.check_count("seed", seed, limits.SEED, least=0)
    request, inference = _last_drawn.get(interactions, (None, None))
    if inference is None or request != (strength, samples, seed):
        inference = Inference(
            interactions, default_strength(interactions) if strength is None else strength, samples, seed
        )
        _last_drawn[interactions] = (strength, samples, seed), inference
    return inference


def _users(data: Dataset, users: object) -> _Users:
    if users is None:
        return _Users(data.user_ids.array, np.arange(len(data.user_ids)))
    names = list(dict.fromkeys(listed_ids(users, "user")))
    return _Users(pd.array(names, dtype="str"), data.user_ids.numbers(names))


def _answer(question: _Question, names: Names, numbers: Array) -> pd.DataFrame:
    inference, trustees, named, n, unknown_index = question
    grid, samples = inference.grid(numbers, trustees.numbers), inference.samples
    if named:  # all unknown ids share one number, but each is only itself
        grid[:, trustees.numbers == unknown_index] = 0
        grid[np.asarray(names)[:, None] == np.asarray(trustees.names)] = 1
    else:
        grid[numbers[:, None] == trustees.numbers] = 0
    misses = np.rint((1 - grid) * samples).astype(np.min_scalar_type(samples))  # small integers sort fastest
    order = np.argsort(misses, axis=1, kind="stable")[:, :n]
    ranked = np.take_along_axis(grid, order, axis=1)
    shown = (ranked > 0) | named
    found = ranked[shown]
    frame = pd.DataFrame(
        {
            "truster": names.repeat(shown.sum(axis=1)),
            "trustee": trustees.names.take(order[shown]),
            "probability": found,
            "standard_error": np.sqrt(found * (1 - found) / samples),
            "trust": np.minimum(1, found / inference.strength),
        },
        copy=False,
    )
    frame.attrs["strength"] = inference.strength
    return frame
