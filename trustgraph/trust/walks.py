"""Random walks over trust, equations 8 to 12 of Yu and Zhang (2018), and TrustWalker's variant of them.

Walks that have taken the same moves travel together. At each user their stops are summed exactly; those that go on
are spread over the trustees by systematic sampling. That estimates what separate walks would, with less noise.
"""

from typing import NamedTuple

import numpy as np

from trustgraph.compiled import in_blocks, kernel, scramble, uniform, vector_kernel
from trustgraph.data.rows import Array, Rows
from trustgraph.trust.similarity import Deviations, logistic, similar_items

MOVES = 6
ALMOST_CERTAIN = 1e-6  # the least -log Pr, which keeps (12) finite


class Rules(NamedTuple):
    forced_stop: bool  # after the last move, stop at a similar item if there is one
    weighted: bool  # weigh each walk by (12), or else equally
    min_walks: int
    max_walks: int
    epsilon: float
    seed: int


class Terrain(NamedTuple):
    """All that walks read."""

    moves: Rows  # P(u → v), accumulated along each row up to 1
    surprises: Array  # -log P(u → v), for each move
    raters: Rows  # item → users, with their ratings
    deviations: Deviations
    keys: Array
    known: Array  # False for users whose rows are yet to be fetched


class Target(NamedTuple):
    """What each user can say about one item. A user's similar items are a linked list until a walk arrives."""

    users: Array  # of VISIT
    links: Array  # (previous link, similar item, cell of `raters`)
    similar: Array
    similarities: Array
    logs: Array
    pool: Array  # rows of sim, -log sim and rating: each visited user's similar items side by side
    pool_end: Array


VISIT = np.dtype(
    [("rating", "f8"), ("best", "f8"), ("total", "f8"), ("log_total", "f8"), ("mean", "f8"), ("square", "f8")]
    + [(name, "i4") for name in ("item", "link", "first", "last", "best_link", "padding")]
)
STOP = np.dtype([("path", "i4", MOVES + 1), ("depth", "i4"), ("used", "i4"), ("rating", "f8"), ("sums", "f8", 2)])


def terrain_of(weights: Rows, raters: Rows, deviations: Deviations, keys: Array, known: Array) -> Terrain:
    """P(u → v) = TW(u,v) / Σ_w TW(u,w)."""
    moves = weights.where(weights.values > 0)
    surprises = np.log(moves.sums()[moves.owners()] / moves.values)
    return Terrain(moves.with_values(_accumulated(moves)), surprises, raters, deviations, keys, known)


def walk_pairs(terrain: Terrain, rules: Rules, users: Array, items: Array) -> Array:
    """Each pair's prediction, or NaN where every walk fails."""
    order = np.argsort(items, kind="stable")
    users, items = users[order].astype(np.int64), items[order].astype(np.int64)

    def block(start: int, stop: int) -> Array:
        return _walk_pairs(terrain, rules, users[start:stop], items[start:stop], np.empty(0, STOP))[0]

    ratings = np.empty(len(order))
    ratings[order] = np.concatenate(in_blocks(block, len(order), "Walking", least=2_000))
    return ratings


def trace_pair(terrain: Terrain, rules: Rules, user: int, item: int) -> tuple[Array, Array]:
    """Where one pair's walks stopped, as STOP records, and the users they reached whose rows aren't known."""
    stops = np.zeros((MOVES + 1) * rules.max_walks, STOP)
    _, wanted, count = _walk_pairs(terrain, rules, np.array([user], np.int64), np.array([item], np.int64), stops)
    return stops[:count], np.flatnonzero(wanted)


@kernel
def _accumulated(moves: Rows) -> Array:
    shares = np.empty(len(moves.values))
    for user in range(len(moves.starts) - 1):
        total = 0.0
        for move in range(moves.starts[user], moves.starts[user + 1]):
            total += moves.values[move]
            shares[move] = total
        for move in range(moves.starts[user], moves.starts[user + 1]):
            shares[move] /= total
    return shares


@kernel
def _walk_pairs(terrain: Terrain, rules: Rules, users: Array, items: Array, stops: Array) -> tuple[Array, Array, int]:
    """Release walks in growing rounds, until the variance of their ratings moves by at most ε a walk (9)."""
    raters, cells = terrain.raters, len(terrain.raters.columns)
    visits, sums = np.empty(len(terrain.keys), VISIT), np.zeros((len(raters.starts) - 1, 4))
    for user in range(len(visits)):
        visits[user].item = -1
    links, pool = np.empty((cells, 3), np.int32), np.empty((3, cells))
    stack = (
        np.empty((rules.max_walks + 1, 3), np.int64),
        np.empty(rules.max_walks + 1),
        np.empty(rules.max_walks + 1, np.uint64),
    )
    ratings, wanted, traced = np.full(len(users), np.nan), np.zeros(len(visits), np.bool_), np.zeros(1, np.int64)
    for pair in range(len(users)):
        item = items[pair]
        if pair == 0 or item != items[pair - 1]:
            target = _target(terrain, item, visits, links, pool, sums)
        if raters.starts[item] == raters.starts[item + 1] and not len(target.similar) and not len(stops):
            continue  # every walk would fail. A trace goes on: its raters may be yet to be fetched
        key = scramble(terrain.keys[users[pair]] ^ scramble(np.uint64(rules.seed)))
        tally, released, variance = np.zeros(5), 0, np.nan
        while released < rules.max_walks:
            walks, returned = min(max(released, (rules.min_walks + 1) // 2), rules.max_walks - released), tally[2]
            key = scramble(key)
            _release(terrain, rules, target, users[pair], item, walks, key, tally, stack, wanted, stops, traced)
            released += walks
            before, variance = variance, tally[4] / tally[2] - (tally[3] / tally[2]) ** 2
            settled = abs(variance - before) <= rules.epsilon * (tally[2] - returned)
            if released >= rules.min_walks and (settled or (len(stops) and wanted.any())):
                break
        ratings[pair] = tally[1] / tally[0]
    return ratings, wanted, traced[0]


@kernel
def _target(terrain: Terrain, item: int, visits: Array, links: Array, pool: Array, sums: Array) -> Target:
    """Hand each similar item to its raters: far less work than searching the row of every user visited."""
    raters, count = terrain.raters, 0
    similar, similarities = similar_items(terrain.deviations, item, sums)
    for cell in range(raters.starts[item], raters.starts[item + 1]):
        visit = visits[raters.columns[cell]]
        visit.item, visit.link, visit.first, visit.rating = item, -1, -1, raters.values[cell]
    for place in range(len(similar)):
        for cell in range(raters.starts[similar[place]], raters.starts[similar[place] + 1]):
            visit = visits[raters.columns[cell]]
            if visit.item != item:
                visit.item, visit.link, visit.first, visit.rating = item, -1, -1, np.nan
            links[count, 0], links[count, 1], links[count, 2] = visit.link, place, cell
            visit.link = count
            count += 1
    return Target(visits, links, similar, similarities, -np.log(similarities), pool, np.zeros(1, np.int64))


@kernel
def _gather(target: Target, user: int, ratings: Array) -> None:
    """Lay a user's similar items side by side, on the first walk's arrival."""
    visit, pool, end = target.users[user], target.pool, target.pool_end[0]
    visit.first, link = end, visit.link
    best = total = weighted = square = 0.0
    while link >= 0:
        similarity, rating = target.similarities[target.links[link, 1]], ratings[target.links[link, 2]]
        pool[0, end], pool[1, end], pool[2, end] = similarity, target.logs[target.links[link, 1]], rating
        if similarity > best:
            best, visit.best_link = similarity, link
        total, weighted, square = total + similarity, weighted + similarity * rating, square + similarity * rating**2
        link, end = target.links[link, 0], end + 1
    visit.best, visit.total, visit.log_total = best, total, np.log(total)
    visit.mean, visit.square, visit.last = weighted / total, square / total, end
    target.pool_end[0] = end


@vector_kernel
def _weighted_stops(pool: Array, first: int, last: int, surprise: float) -> tuple[float, float]:
    """Σ_j sim_j·w_j and Σ_j sim_j·w_j·r_j, with w_j = 1 / (surprise - log sim_j)."""
    weights = ratings = 0.0
    for place in range(np.uint64(first), np.uint64(last)):
        weight = pool[0, place] / max(surprise + pool[1, place], ALMOST_CERTAIN)
        weights += weight
        ratings += weight * pool[2, place]
    return weights, ratings


@kernel
def _release(
    terrain: Terrain,
    rules: Rules,
    target: Target,
    source: int,
    item: int,
    walks: int,
    key: np.uint64,
    tally: Array,
    stack: tuple[Array, Array, Array],
    wanted: Array,
    stops: Array,
    traced: Array,
) -> None:
    """Follow one round of walks, depth first. `tally` gains Σw, Σw·r, and the returned ratings' count, Σr and Σr²."""
    (groups, surprises, keys), moves, ratings = stack, terrain.moves, terrain.raters.values
    groups[0, 0], groups[0, 1], groups[0, 2], surprises[0], keys[0] = source, 0, walks, 0.0, key
    path, nearness, top = np.zeros(MOVES + 1, np.int32), np.array([logistic(k / 2) for k in range(1, MOVES + 2)]), 1
    while top:
        top -= 1
        user, depth, walks, surprise, key = groups[top, 0], groups[top, 1], groups[top, 2], surprises[top], keys[top]
        path[depth], visit, stop = user, target.users[user], 0.0
        if not terrain.known[user]:
            wanted[user] = True
            continue
        if visit.item == item:
            if not np.isnan(visit.rating):
                stop, mean, square = 1.0, visit.rating, visit.rating**2
                weight = 1 / max(surprise, ALMOST_CERTAIN) if rules.weighted else 1.0
                weighted = weight * mean
            else:
                if visit.first < 0:
                    _gather(target, user, ratings)
                stop = 1.0 if depth == MOVES and rules.forced_stop else visit.best * nearness[depth]  # (8)
                mean, square, weight, weighted = visit.mean, visit.square, 1.0, visit.mean
                if rules.weighted:  # (11) and (12)
                    so_far = surprise - np.log(stop) + visit.log_total
                    weight, weighted = _weighted_stops(target.pool, visit.first, visit.last, so_far)
                    weight, weighted = weight / visit.total, weighted / visit.total
            stopped = walks * stop
            tally[0] += stopped * weight
            tally[1] += stopped * weighted
            tally[2] += stopped
            tally[3] += stopped * mean
            tally[4] += stopped * square
            if len(stops):
                _record(
                    stops[traced[0]], target, user, item, path, depth, ratings, stopped * weight, stopped * weighted
                )
                traced[0] += 1

        first, last = moves.starts[user], moves.starts[user + 1]
        if depth == MOVES or first == last or stop == 1:
            continue
        going = min(walks, int(walks * (1 - stop) + uniform(key)))
        if going and stop:
            surprise -= np.log(1 - stop)
        offset, sent = uniform(~key), 0
        while sent < going:  # walk number n takes the move whose share holds (n + offset) / going
            span = last - first
            while span > 1:
                half = span >> 1
                first += half * (moves.values[first + half - 1] * going <= sent + offset)
                span -= half
            share = going if first == last - 1 else int(np.ceil(moves.values[first] * going - offset))
            count = max(min(share, going) - sent, 1)
            groups[top, 0], groups[top, 1], groups[top, 2] = moves.columns[first], depth + 1, count
            surprises[top], keys[top] = surprise + terrain.surprises[first], scramble(key + np.uint64(sent + 1))
            top, sent, first = top + 1, sent + count, first + 1


@kernel
def _record(
    stop: np.record, target: Target, user: int, item: int, path: Array, depth: int, ratings: Array, *sums: float
) -> None:
    visit = target.users[user]
    for step in range(depth + 1):
        stop.path[step] = path[step]
    stop.depth, stop.used, stop.rating, stop.sums[0], stop.sums[1] = depth, item, visit.rating, sums[0], sums[1]
    if np.isnan(visit.rating):
        stop.used = target.similar[target.links[visit.best_link, 1]]
        stop.rating = ratings[target.links[visit.best_link, 2]]
