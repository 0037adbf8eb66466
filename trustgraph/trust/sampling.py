"""Monte Carlo samples of a trust network, 64 to a machine word, and bit-parallel searches through them.

Most of a search would cross the same giant component. So each sample names a hub, and what the hub reaches is
found once. A source that reaches the hub inherits that set, and searches only outside it. Hubs change no answer.
"""

from typing import NamedTuple

import numpy as np

from trustgraph._util.arrays import Array, Floats, Indices
from trustgraph._util.compiled import in_blocks, kernel, scramble
from trustgraph.sparse.csr import CSR

WORD = 64
HUB_CANDIDATES = 32
NONE, ALL = np.uint64(0), np.uint64(2**64 - 1)
STRIDE = np.uint64(0x9E3779B97F4A7C15)  # SplitMix64's step


class Samples(NamedTuple):
    """Sampled graphs. Bit b of word w speaks of sample 64·w + b."""

    edges: CSR
    present: Array  # [word, edge]
    live: Array  # [word]: the samples in use; the last word may not be full
    to_hub: Array  # [user, word]: the user reaches the hub
    from_hub: Array  # [user, word]: the hub reaches the user


class Search(NamedTuple):
    """One thread's working space."""

    reached: Array  # the samples of one word in which each user has been reached
    pending: Array  # those of them that are yet to be passed on
    queue: Indices
    touched: Indices  # the users with bits in `reached`
    counts: Indices  # over all words, in how many samples each user was reached without the hub
    found: Indices  # the users with a count
    most_visits: int  # for one word; a search that is cut short undercounts


def draw(chances: CSR, user_keys: Array, seed: int, first: int, count: int) -> tuple[Samples, Samples]:
    """Samples `first` to `first + count`, as they are and with their edges reversed. `first` is a multiple of 64.

    An edge's fate depends on the seed, its two users' keys and the sample's number, and on nothing else.
    """
    users, words = chances.n_rows(), -(-count // WORD)
    live = np.full(words, ALL)
    live[-1] >>= np.uint64(-count % WORD)
    order = np.argsort(chances.indices, kind="stable")
    reverse = chances.transposed(users)
    hubs = np.argsort(-chances.sums() * reverse.sums(), kind="stable")[:HUB_CANDIDATES]
    keys = edge_keys(chances, user_keys, np.uint64(seed))
    present = [np.empty((words, len(keys)), np.uint64) for _ in range(2)]  # apart, so that one can be freed
    to_hub, from_hub = np.zeros((users, words), np.uint64), np.zeros((users, words), np.uint64)
    forward = Samples(chances, present[0], live, to_hub, from_hub)
    backward = Samples(reverse, present[1], live, from_hub, to_hub)

    def fill(start: int, stop: int) -> None:
        ahead, behind = new_search(users), new_search(users)
        for word in range(start, stop):
            sample_edges(keys, chances.values, first // WORD + word, live[word], present[0][word])
            present[1][word] = present[0][word][order]
            _mark_hubs(forward, backward, word, hubs, ahead, behind)

    in_blocks(fill, words, "Sampling trust graphs", least=max(1, 100_000 // (len(keys) + 1)))
    return forward, backward


def new_search(users: int, most_visits: int = 2**62) -> Search:
    reached, pending = np.zeros((2, users), np.uint64)
    queue, touched, counts, found = np.zeros((4, users), np.int32)
    return Search(reached, pending, queue, touched, counts, found, most_visits)


@kernel
def edge_keys(edges: CSR, user_keys: Array, seed: np.uint64) -> Array:
    keys = np.empty(len(edges.indices), np.uint64)
    for user in range(len(edges.indptr) - 1):
        start = scramble(user_keys[user] ^ scramble(seed))
        for edge in range(edges.indptr[user], edges.indptr[user + 1]):
            keys[edge] = scramble(start + user_keys[edges.indices[edge]])
    return keys


@kernel
def sample_edges(keys: Array, chances: Floats, word: int, live: np.uint64, present: Array) -> None:
    """Keep an edge in each sample whose uniform draw is below its chance.

    The 64 draws are compared with the chance one binary digit at a time, a hash to a digit, until all are decided.
    The draws don't depend on the chance, so a higher chance only ever adds samples.
    """
    for edge in range(len(keys)):
        if chances[edge] >= 1:
            present[edge] = live
            continue
        digits, key = np.uint64(chances[edge] * 2.0**64), keys[edge] + np.uint64(word * WORD) * STRIDE
        kept, undecided = NONE, live
        while undecided and digits:
            digit = ALL if digits >> np.uint64(63) else NONE
            differing = undecided & (scramble(key) ^ digit)
            kept |= differing & digit
            undecided ^= differing
            digits <<= np.uint64(1)
            key += STRIDE
        present[edge] = kept


@kernel
def _bfs(samples: Samples, word: int, source: int, bits: np.uint64, inherited: np.uint64, search: Search) -> int:
    """Search from the source in the samples `bits`, and return how many users were touched.

    In the samples `inherited`, it keeps out of what the hub reaches.
    """
    indptr, indices, present = samples.edges.indptr, samples.edges.indices, samples.present[word]
    reached, pending, queue, from_hub = search.reached, search.pending, search.queue, samples.from_hub
    reached[source] = pending[source] = bits
    queue[0] = search.touched[0] = source
    head, tail, waiting, touched, visits = 0, 1, 1, 1, 0
    while waiting:
        user = queue[head]
        head, waiting = head + 1 if head + 1 < len(queue) else 0, waiting - 1
        passed, pending[user], visits = pending[user], NONE, visits + 1
        if visits > search.most_visits:
            continue
        for edge in range(np.uint64(indptr[user]), np.uint64(indptr[user + 1])):
            new = passed & present[edge]
            if not new:
                continue
            other = np.uint32(indices[edge])
            new &= ~reached[other]
            if new & inherited:
                new &= ~(inherited & from_hub[other, word])
            if not new:
                continue
            if not reached[other]:
                search.touched[touched] = other
                touched += 1
            if not pending[other]:
                queue[tail] = other
                tail, waiting = tail + 1 if tail + 1 < len(queue) else 0, waiting + 1
            reached[other] |= new
            pending[other] |= new
    return touched


@kernel
def _mark_hubs(forward: Samples, backward: Samples, word: int, hubs: Indices, ahead: Search, behind: Search) -> None:
    """Give each sample the first candidate that shares a cycle with another, or failing that the first of all."""
    waiting = forward.live[word]
    for turn in range(len(hubs) + 1):
        hub = hubs[turn % len(hubs)]
        after = _bfs(forward, word, hub, waiting, NONE, ahead)
        before = _bfs(backward, word, hub, waiting, NONE, behind)
        settled = waiting if turn == len(hubs) else NONE
        for other in hubs:
            if other != hub:
                settled |= ahead.reached[other] & behind.reached[other]
        for samples, search, touched in ((forward, ahead, after), (backward, behind, before)):
            for user in search.touched[:touched]:
                samples.from_hub[user, word] |= search.reached[user] & settled
                search.reached[user] = NONE
        waiting &= ~settled
        if not waiting:
            return


@kernel
def bit_count(bits: np.uint64) -> int:
    """Popcount. The compiler turns this into one instruction."""
    bits -= (bits >> np.uint64(1)) & np.uint64(0x5555555555555555)
    bits = (bits & np.uint64(0x3333333333333333)) + ((bits >> np.uint64(2)) & np.uint64(0x3333333333333333))
    bits = (bits + (bits >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return int(np.int64((bits * np.uint64(0x0101010101010101)) >> np.uint64(56)))


@kernel
def explore(samples: Samples, source: int, search: Search, stale: int, barred: Indices | None = None) -> int:
    """Fill `search.counts` and `search.found` for a source, and return how many were found.

    `stale` is what the last call with this `search` returned. Add `through_hub` to a count for the whole of it.
    No path enters the `barred` users. The hub's paths might, so with them it isn't used, and the counts are whole.
    """
    for user in search.found[:stale]:
        search.counts[user] = 0
    found = 0
    if barred is not None:
        search.reached[barred] = ALL
    for word in range(len(samples.live)):
        inherited = samples.to_hub[source, word] if barred is None else NONE
        bits = samples.live[word] & ~(inherited & samples.from_hub[source, word])
        if not bits:
            continue
        for user in search.touched[: _bfs(samples, word, source, bits, inherited, search)]:
            if not search.counts[user]:
                search.found[found] = user
                found += 1
            search.counts[user] += bit_count(search.reached[user])
            search.reached[user] = NONE
    if barred is not None:
        search.reached[barred] = NONE
    return found


@kernel
def through_hub(to_hub: Array, from_hub: Array, source: int, target: int) -> int:
    """In how many samples the source reaches the hub and the hub reaches the target."""
    count = 0
    for word in range(to_hub.shape[1]):
        count += bit_count(to_hub[source, word] & from_hub[target, word])
    return count


@kernel
def count_reaching(samples: Samples, distrusted: CSR, sources: Indices, targets: CSR, search: Search) -> Indices:
    """For each cell in row k of `targets`, in how many samples `sources[k]` reaches it, avoiding those it distrusts.

    Keep equal sources together.
    """
    counts = np.empty(len(targets.indices), np.int32)
    to_hub, from_hub, found = samples.to_hub, samples.from_hub, 0
    for row, source in enumerate(sources):
        first, last = distrusted.indptr[source], distrusted.indptr[source + 1]
        if row == 0 or source != sources[row - 1]:
            if first == last:
                found = explore(samples, source, search, found)
            else:
                found = explore(samples, source, search, found, distrusted.indices[first:last])
        for cell in range(targets.indptr[row], targets.indptr[row + 1]):
            target = targets.indices[cell]
            counts[cell] = search.counts[target]
            if first == last:
                counts[cell] += through_hub(to_hub, from_hub, source, target)
    return counts
