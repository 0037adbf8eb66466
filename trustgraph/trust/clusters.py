"""Correlation clustering by random centres, over the trust distance d = -ln P (DuBois et al. 2009)."""

from math import ceil, exp
from numbers import Real

import numpy as np

from trustgraph._util import limits
from trustgraph._util.arrays import Array, Indices
from trustgraph._util.compiled import kernel, scramble
from trustgraph._util.progress import task
from trustgraph.data.interactions import Interactions
from trustgraph.errors import InputError
from trustgraph.trust.inference import SAMPLES_AT_ONCE, Inference
from trustgraph.trust.sampling import Samples, Search, bit_count, explore, new_search, through_hub

SAMPLES = 256
WIDEST_RADIUS = 5  # P = 0.007, which is two of the default samples
FREE = -1

# Near the percolation threshold every search is long and finds nobody. These bounds keep the time about linear.
# Each total is shared among the users, so only a large network feels them.
SEARCH_VISITS, FEWEST_VISITS = 2_000_000, 32
CORE_TRIES, FEWEST_TRIES = 200_000_000, 1_000


def check_radius(radius: float) -> None:
    if isinstance(radius, bool) or not isinstance(radius, Real) or not 0 < radius <= WIDEST_RADIUS:
        raise InputError(f"radius must be above 0 and at most {WIDEST_RADIUS} (usually 1, 2 or 3), not {radius!r}.")


def clusterings(
    interactions: Interactions, strength: float, radius: float, seed: int, count: int = 1, samples: int = SAMPLES
) -> Indices:
    """`count` rows of labels, one for each user, over the same sampled graphs. Cluster 0 is the largest."""
    check_radius(radius)
    limits.check_count("samples", samples, SAMPLES_AT_ONCE)
    forward, backward = Inference(interactions, strength, samples, seed).both_ways()
    needed = ceil(samples * exp(-radius))
    # Nobody is near a user who has no edge out, or no edge in, in most samples.
    linked = np.minimum(_with_an_edge(forward), _with_an_edge(backward)) >= needed
    to_hub, from_hub = (np.bitwise_count(bits).sum(axis=1, dtype=int) for bits in (forward.to_hub, forward.from_hub))
    links = np.minimum(to_hub, from_hub)
    core = np.argsort(-links, kind="stable")[: np.count_nonzero(links >= needed)]
    visits = max(FEWEST_VISITS, SEARCH_VISITS // (int(linked.sum()) + 1))
    labels = np.empty((count, interactions.n_users), np.int32)
    with task("Clustering", count) as advance:
        for turn in range(count):
            order = np.argsort(_random_keys(interactions.user_keys, np.uint64(seed << 32 | turn)), kind="stable")
            centres = np.where(linked, FREE, np.arange(interactions.n_users))
            searches = new_search(interactions.n_users, visits), new_search(interactions.n_users, visits)
            _assign(forward, backward, order, core.copy(), needed, centres, *searches)
            # Labels go by falling size. The unknown index, which is last and alone, gets the last.
            _, clusters, sizes = np.unique(centres, return_inverse=True, return_counts=True)
            labels[turn] = np.argsort(np.argsort(-sizes, kind="stable"))[clusters]
            advance(1)
    return labels


@kernel
def _random_keys(user_keys: Array, salt: np.uint64) -> Array:
    return np.array([scramble(key + scramble(salt)) for key in user_keys])


@kernel
def _with_an_edge(samples: Samples) -> Indices:
    """In how many samples each user has an outgoing edge."""
    indptr = samples.edges.indptr
    counts = np.zeros(len(indptr) - 1, np.int64)
    for present in samples.present:
        for user in range(len(counts)):
            bits = np.uint64(0)
            for edge in range(indptr[user], indptr[user + 1]):
                bits |= present[edge]
            counts[user] += bit_count(bits)
    return counts


@kernel
def _assign(
    forward: Samples,
    backward: Samples,
    order: Indices,
    core: Indices,
    needed: int,
    centres: Indices,
    ahead: Search,
    behind: Search,
) -> None:
    """Make each user who is still free a centre, in order, and give it the free users that are near it both ways.

    Near means a path in `needed` samples or more. Such a user is either found by one of the centre's own two
    searches, or is linked to it through hubs alone, which puts both in the `core`. That lists the best linked first.
    """
    to_hub, from_hub = forward.to_hub, forward.from_hub
    in_core, patience = np.zeros(len(centres), np.bool_), max(FEWEST_TRIES, CORE_TRIES // (len(core) + 1))
    in_core[core] = True
    after = before = first = 0

    def joins(user: int, centre: int) -> bool:
        return bool(
            centres[user] == FREE
            and ahead.counts[user] + through_hub(to_hub, from_hub, centre, user) >= needed
            and behind.counts[user] + through_hub(to_hub, from_hub, user, centre) >= needed
        )

    for centre in order:
        if centres[centre] != FREE:
            continue
        centres[centre] = centre
        after, before = explore(forward, centre, ahead, after), explore(backward, centre, behind, before)
        for users in (ahead.found[:after], behind.found[:before]):
            for user in users:
                if joins(user, centre):
                    centres[user] = centre
        if in_core[centre]:
            place, misses = first, 0
            while place < len(core) and misses < patience:
                if joins(core[place], centre):
                    centres[core[place]], misses = centre, 0
                place, misses = place + 1, misses + 1
            tried = core[first:place]
            still_free = tried[centres[tried] == FREE]
            first = place - len(still_free)
            core[first:place] = still_free
