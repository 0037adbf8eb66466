"""Questions about the trust network itself: ids in, frames out. They need no ratings."""

from collections.abc import Iterator
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from trustgraph import limits
from trustgraph.data.community import Community
from trustgraph.data.dataset import Dataset
from trustgraph.data.rows import Array
from trustgraph.models.model import listed_ids
from trustgraph.trust import clusters
from trustgraph.trust.inference import SAMPLES, Inference, check_sampling, default_strength

PAIRS_PER_BLOCK = 4_000_000

# Drawing the samples costs far more than a search, so the last draw lives as long as its data.
_last_drawn: WeakKeyDictionary[Community, tuple[object, Inference]] = WeakKeyDictionary()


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
) -> Iterator[pd.DataFrame]:
    """As `infer_trust`, a block of sources at a time, in bounded memory.

    Each source gets a row for every other user that it reaches, most trusted first, or for the first `n` of them.
    With `targets` it gets a row for each of those instead, reached or not. An unknown id has no edges.
    """
    if n is not None:
        limits.check_count("n", n, limits.LIST_LENGTH)
    inference = _inference(data.community, strength, samples, seed)
    trusters, trustees = _names(data, sources), _names(data, targets)
    truster_numbers, trustee_numbers = _numbers(data, sources, trusters), _numbers(data, targets, trustees)
    size = max(1, PAIRS_PER_BLOCK // max(len(trustees), 1))
    for start in range(0, max(len(trusters), 1), size):
        block = trusters[start : start + size]
        grid = inference.grid(truster_numbers[start : start + size], trustee_numbers)
        if targets is None:
            grid[truster_numbers[start : start + size, None] == trustee_numbers] = 0
        else:  # all unknown ids share one number, but each is only itself
            grid[:, trustee_numbers == data.user_ids.stranger] = 0
            grid[np.asarray(block)[:, None] == np.asarray(trustees)] = 1
        misses = np.rint((1 - grid) * samples).astype(np.min_scalar_type(samples))  # small integers sort fastest
        order = np.argsort(misses, axis=1, kind="stable")[:, :n]
        ranked = np.take_along_axis(grid, order, axis=1)
        shown = (ranked > 0) | (targets is not None)
        found = ranked[shown]
        frame = pd.DataFrame(
            {
                "truster": block.repeat(shown.sum(axis=1)),
                "trustee": trustees.take(order[shown]),
                "probability": found,
                "standard_error": np.sqrt(found * (1 - found) / samples),
                "trust": np.minimum(1, found / inference.strength),
            },
            copy=False,
        )
        frame.attrs["strength"] = inference.strength
        yield frame


def cluster(
    data: Dataset, radius: float = 2, seed: int = 0, *, strength: float | None = None, samples: int = clusters.SAMPLES
) -> pd.DataFrame:
    """Each user's trust cluster: user, cluster. Clusters are numbered from 0 by falling size.

    `attrs["strength"]` holds the strength that was used.
    """
    strength = default_strength(data.community) if strength is None else strength
    labels = clusters.clusterings(data.community, strength, radius, seed, samples=samples)[0]
    frame = pd.DataFrame({"user": data.user_ids.array, "cluster": labels[:-1].astype(np.int64)})
    frame.attrs["strength"] = strength
    return frame


def _inference(community: Community, strength: float | None, samples: int, seed: int) -> Inference:
    check_sampling(strength, samples)
    limits.check_count("seed", seed, limits.SEED, least=0)
    request, inference = _last_drawn.get(community, (None, None))
    if inference is None or request != (strength, samples, seed):
        inference = Inference(community, default_strength(community) if strength is None else strength, samples, seed)
        _last_drawn[community] = (strength, samples, seed), inference
    return inference


def _names(data: Dataset, users: object) -> pd.api.extensions.ExtensionArray:
    if users is None:
        return data.user_ids.array
    return pd.array(list(dict.fromkeys(listed_ids(users, "user"))), dtype="str")


def _numbers(data: Dataset, users: object, names: pd.api.extensions.ExtensionArray) -> Array:
    return np.arange(len(names)) if users is None else data.user_ids.numbers(list(names))
