"""Trust passed along shortest paths: MoleTrust (Massa and Avesani 2007) and TidalTrust (Golbeck 2005)."""

from typing import NamedTuple

import numpy as np

from trustgraph._util.arrays import Floats, Indices
from trustgraph._util.compiled import kernel
from trustgraph.sparse.csr import CSR
from trustgraph.trust.neighbours import NeighbourBatch

FARTHEST_HORIZON = 100
UNREACHED, BARRED = -1, -2  # in place of a depth; a search never enters those whom its source distrusts
ROUNDING = 1e-12  # a mean of edges at the threshold may round to just below it


class Levels(NamedTuple):
    """A breadth-first search that can be continued a level at a time."""

    order: Indices  # the users reached, nearest first
    frontier: Indices  # where the deepest level starts and stops in `order`, and its depth
    depths: Indices
    strengths: Floats  # of the strongest shortest path to each user; a path is as strong as its weakest edge
    parents: Indices  # the last step of that path


def new_levels(users: int) -> Levels:
    order, parents = np.zeros((2, users), np.int32)
    return Levels(order, np.zeros(3, np.int64), np.full(users, UNREACHED, np.int32), np.zeros(users), parents)


@kernel
def _mark_distrusted(distrusted: CSR, source: int, depths: Indices, mark: int) -> None:
    for edge in range(distrusted.indptr[source], distrusted.indptr[source + 1]):
        depths[distrusted.indices[edge]] = mark


@kernel
def _restart(levels: Levels, distrusted: CSR, source: int) -> None:
    for user in levels.order[: levels.frontier[1]]:
        levels.depths[user] = UNREACHED
    _mark_distrusted(distrusted, levels.order[0], levels.depths, UNREACHED)
    _mark_distrusted(distrusted, source, levels.depths, BARRED)
    levels.order[0], levels.depths[source], levels.strengths[source] = source, 0, 1.0
    levels.frontier[0], levels.frontier[1], levels.frontier[2] = 0, 1, 0


@kernel
def _deepen(trusted: CSR, levels: Levels) -> bool:
    """Add the next level, and say whether anyone is in it."""
    order, frontier, depths, strengths, parents = levels
    start, stop, depth = frontier[0], frontier[1], frontier[2] + 1
    end = stop
    for user in order[start:stop]:
        for edge in range(trusted.indptr[user], trusted.indptr[user + 1]):
            other = trusted.indices[edge]
            if depths[other] == UNREACHED:
                order[end], depths[other], strengths[other] = other, depth, 0.0
                end += 1
            strength = min(strengths[user], trusted.values[edge])
            if (depths[other] == depth) & (strength > strengths[other]):
                strengths[other], parents[other] = strength, user
    frontier[0], frontier[1], frontier[2] = stop, end, depth
    return bool(end > stop)


def strongest_paths(trusted: CSR, distrusted: CSR, source: int, targets: Indices) -> list[tuple[int, ...]]:
    """The strongest of the shortest paths to each target, without the source. Every target must be reachable."""
    levels = new_levels(trusted.n_rows())
    _restart(levels, distrusted, source)
    while (levels.depths[targets] == UNREACHED).any() and _deepen(trusted, levels):
        pass
    paths = []
    for target in targets.tolist():
        path = [target]
        while levels.depths[path[-1]] > 1:
            path.append(int(levels.parents[path[-1]]))
        paths.append(tuple(reversed(path)))
    return paths


@kernel
def mole_weights(batch: NeighbourBatch, trusted: CSR, distrusted: CSR, horizon: int, threshold: float) -> Floats:
    """T(v) = Σ T(p) · t(p,v) / Σ T(p), over v's trusters p one level nearer with T(p) ≥ threshold. T(source) = 1."""
    neighbours, users = batch.neighbours, len(trusted.indptr) - 1
    weights, order, depths = np.zeros(len(neighbours.indices)), np.zeros(users, np.int32), np.full(users, UNREACHED)
    totals, masses, end = np.zeros(users), np.zeros(users), 0
    for pair, source in enumerate(batch.subjects):
        if pair == 0 or source != batch.subjects[pair - 1]:
            for user in order[:end]:
                depths[user], totals[user], masses[user] = UNREACHED, 0.0, 0.0
            _mark_distrusted(distrusted, order[0], depths, UNREACHED)
            _mark_distrusted(distrusted, source, depths, BARRED)
            order[0], depths[source], totals[source], masses[source], place, end = source, 0, 1.0, 1.0, 0, 1
            while place < end and depths[order[place]] < horizon:
                user, place = order[place], place + 1
                trust, depth = totals[user] / masses[user] if masses[user] else 0.0, depths[user] + 1
                trust = trust if trust >= threshold - ROUNDING else 0.0
                for edge in range(trusted.indptr[user], trusted.indptr[user + 1]):
                    other = trusted.indices[edge]
                    if depths[other] == UNREACHED:
                        order[end], depths[other] = other, depth
                        end += 1
                    passed = trust * (depths[other] == depth)
                    totals[other] += passed * trusted.values[edge]
                    masses[other] += passed
        for cell in range(neighbours.indptr[pair], neighbours.indptr[pair + 1]):
            if masses[neighbours.indices[cell]]:
                weights[cell] = totals[neighbours.indices[cell]] / masses[neighbours.indices[cell]]
    return weights


@kernel
def tidal_weights(
    batch: NeighbourBatch, trusted: CSR, trusters: CSR, distrusted: CSR, horizon: int, levels: Levels
) -> Floats:
    """The source's trust in each of the nearest raters, and 0 for those farther off."""
    neighbours, users = batch.neighbours, len(trusted.indptr) - 1
    weights, sums, queue = np.zeros(len(neighbours.indices)), np.zeros((users, 2)), np.zeros(users, np.int32)
    for pair, source in enumerate(batch.subjects):
        if pair == 0 or source != batch.subjects[pair - 1]:
            _restart(levels, distrusted, source)
        cells = range(neighbours.indptr[pair], neighbours.indptr[pair + 1])
        while True:
            nearest, reachable = horizon + 1, False
            for cell in cells:
                rater = neighbours.indices[cell]
                if levels.depths[rater] > 0:
                    nearest = min(nearest, levels.depths[rater])
                elif rater != source and trusters.indptr[rater + 1] > trusters.indptr[rater]:
                    reachable = True
            if nearest <= horizon or not reachable or levels.frontier[2] >= horizon or not _deepen(trusted, levels):
                break
        for cell in cells:
            if levels.depths[neighbours.indices[cell]] == nearest:
                weights[cell] = _passed_back(trusters, levels, neighbours.indices[cell], sums, queue)
    return weights


@kernel
def _passed_back(trusters: CSR, levels: Levels, sink: int, sums: Floats, queue: Indices) -> float:
    """T(u,sink) = Σ t(u,v) · T(v,sink) / Σ t(u,v), over the edges of the strongest shortest paths.

    Next to the sink, T is the stated trust. `sums` starts and ends as zeros.
    """
    depths, strengths, least = levels.depths, levels.strengths, levels.strengths[sink]
    queue[0], place, end, trust = sink, 0, 1, 0.0
    while place < end:
        user, place = queue[place], place + 1
        trust = sums[user, 0] / sums[user, 1] if user != sink else 0.0
        if depths[user] == 0:
            break
        highest = 0.0
        for edge in range(trusters.indptr[user], trusters.indptr[user + 1]):
            truster, value = trusters.indices[edge], trusters.values[edge]
            if depths[truster] == depths[user] - 1 and min(value, strengths[truster]) >= least:
                if sums[truster, 1] == 0:
                    queue[end] = truster
                    end += 1
                sums[truster, 0] += value * (trust if user != sink else value)
                sums[truster, 1] += value
                highest = max(highest, value)
        if user == sink and highest == least:  # every mean on the way back would be a mean of this one value
            trust = least
            break
    for user in queue[:end]:
        sums[user, 0] = sums[user, 1] = 0.0
    return trust
