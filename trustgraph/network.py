"""Questions about the trust network itself: ids in, frames out. They need no ratings."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple, Self, TypedDict, Unpack
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from trustgraph._util import limits
from trustgraph._util.arrays import Indices
from trustgraph._util.workers import Scheduler, map_tasks
from trustgraph.data.dataset import Dataset, require_dataset
from trustgraph.data.ids import Ids, listed_ids
from trustgraph.data.interactions import Interactions
from trustgraph.data.vocabulary import Vocabulary, stable_keys
from trustgraph.sparse.csr import CSR
from trustgraph.trust import clusters
from trustgraph.trust.direct import MOST_SOURCES, DirectInference
from trustgraph.trust.inference import SAMPLES, Inference, check_sampling, default_strength

PAIRS_PER_BLOCK = 4_000_000

# Drawing the samples costs far more than a search, so the last draw lives as long as its data.
_last_drawn: WeakKeyDictionary[Interactions, tuple[object, Inference]] = WeakKeyDictionary()

type Names = pd.api.extensions.ExtensionArray


class TrustNetwork(NamedTuple):
    """The part of a Dataset that is used here, for trust that is already in arrays."""

    user_ids: Vocabulary
    interactions: Interactions

    @classmethod
    def of(cls, user_ids: Vocabulary, trust: CSR) -> Self:
        keys = stable_keys([*user_ids.ids, ""])
        blank = replace(Dataset().interactions, ratings=CSR.empty(len(keys))).without_rows()
        return cls(user_ids, replace(blank, trust=trust, user_keys=keys, verdicts=np.zeros(len(keys), np.int8)))


class Sampling(TypedDict, total=False):
    strength: float | None
    samples: int


class InferenceOptions(Sampling, total=False):
    targets: Ids | None
    n: int | None
    seed: int
    scheduler: Scheduler


def infer_trust(data: Dataset, sources: Ids | None = None, **options: Unpack[InferenceOptions]) -> pd.DataFrame:
    """How much each of the `sources` in `data`, by default every user, should trust the others that it reaches.

    The columns are truster, trustee, probability (of a path), standard_error (of that) and trust, which is
    min(1, probability / strength), highest first. `attrs["strength"]` holds the strength used. The `options` are:

    targets: give a row for each of these users instead, reached or not. An unknown id has no edges.
    n: keep each source's first `n` rows.
    strength, samples, seed: each of `samples` random graphs keeps an edge with probability strength · trust.
    scheduler: a Dask client or address.
    """
    require_dataset(data)
    return pd.concat(infer_trust_in_blocks(data, sources, **options), ignore_index=True)


def infer_trust_in_blocks(
    data: Dataset | TrustNetwork,
    sources: Ids | None = None,
    *,
    targets: Ids | None = None,
    n: int | None = None,
    strength: float | None = None,
    samples: int = SAMPLES,
    seed: int = 0,
    scheduler: Scheduler = None,
) -> Iterator[pd.DataFrame]:
    """As `tg.infer_trust`, a block of sources at a time, in bounded memory."""
    if n is not None:
        limits.check_count("n", n, limits.LIST_LENGTH)
    (names, trusters), (trustee_names, trustees) = _users(data, sources), _users(data, targets)
    once = isinstance(data, TrustNetwork) and len(trusters) <= MOST_SOURCES  # a Dataset may be asked again
    inference = _inference(DirectInference if once else Inference, data.interactions, strength, samples, seed)
    query = inference, trustee_names, trustees, targets is not None, n, data.user_ids.unknown_index
    size = max(1, PAIRS_PER_BLOCK // max(len(trustees), 1))
    blocks = (slice(start, start + size) for start in range(0, max(len(trusters), 1), size))
    return map_tasks(_answer, query, ((names[block], trusters[block]) for block in blocks), scheduler)


def cluster(
    data: Dataset, radius: float = 2, seed: int = 0, *, strength: float | None = None, samples: int = clusters.SAMPLES
) -> pd.DataFrame:
    """Each user of `data` and their trust cluster, as the columns user and cluster (from 0, by falling size).

    A cluster holds the users within `radius` of its centre, where distance is -ln(probability of a path).
    `seed`, `strength`, `samples` and `attrs["strength"]` are as for `infer_trust`.
    """
    require_dataset(data)
    return clusters_in(data, radius, seed, strength, samples)


def clusters_in(
    data: Dataset | TrustNetwork,
    radius: float,
    seed: int,
    strength: float | None = None,
    samples: int = clusters.SAMPLES,
) -> pd.DataFrame:
    strength = default_strength(data.interactions) if strength is None else strength
    labels = clusters.clusterings(data.interactions, strength, radius, seed, samples=samples)[0]
    frame = pd.DataFrame({"user": data.user_ids.array, "cluster": labels[:-1].astype(np.int64)})
    frame.attrs["strength"] = strength
    return frame


def _inference(
    kind: type[Inference], interactions: Interactions, strength: float | None, samples: int, seed: int
) -> Inference:
    check_sampling(strength, samples)
    limits.check_count("seed", seed, limits.SEED, least=0)
    request, inference = _last_drawn.get(interactions, (None, None))
    if inference is None or request != (strength, samples, seed):
        chosen = default_strength(interactions) if strength is None else strength
        inference = kind(interactions, chosen, samples, seed)
        _last_drawn[interactions] = (strength, samples, seed), inference
    return inference


def _users(data: Dataset | TrustNetwork, users: Ids | None) -> tuple[Names, Indices]:
    if users is None:
        return data.user_ids.array, np.arange(len(data.user_ids))
    names = list(dict.fromkeys(listed_ids(users, "user")))
    return pd.array(names, dtype="str"), data.user_ids.numbers(names)


def _answer(
    query: tuple[Inference, Names, Indices, bool, int | None, int], names: Names, numbers: Indices
) -> pd.DataFrame:
    inference, trustee_names, trustees, named, n, unknown_index = query  # named: the trustees were given by name
    grid, samples = inference.grid(numbers, trustees), inference.samples
    if named:  # all unknown ids share one index, but each is only itself
        grid[:, trustees == unknown_index] = 0
        grid[np.asarray(names)[:, None] == np.asarray(trustee_names)] = 1
    else:
        grid[numbers[:, None] == trustees] = 0
    misses = np.rint((1 - grid) * samples).astype(np.min_scalar_type(samples))  # small integers sort fastest
    order = np.argsort(misses, axis=1, kind="stable")[:, :n]
    ranked = np.take_along_axis(grid, order, axis=1)
    shown = (ranked > 0) | named
    found = ranked[shown]
    columns = {
        "truster": names.repeat(shown.sum(axis=1)),
        "trustee": trustee_names.take(order[shown]),
        "probability": found,
        "standard_error": np.sqrt(found * (1 - found) / samples),
        "trust": np.minimum(1, found / inference.strength),
    }
    frame = pd.DataFrame(columns, copy=False)
    frame.attrs["strength"] = inference.strength
    return frame
