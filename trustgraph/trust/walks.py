"""Random walks over trust, equations 8 to 12 of Yu and Zhang (2018), and TrustWalker's variant of them.

Walks that have taken the same moves travel as a group. At each user their stops are summed exactly; those that go on
are spread over the trustees by systematic sampling. That estimates what separate walks would, with less noise.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from trustgraph._util.arrays import Array, Floats, Indices, Mask
from trustgraph._util.compiled import in_blocks, kernel, scramble, uniform
from trustgraph.sparse.csr import CSR
from trustgraph.trust.stops import (
    ITEM,
    LINKED,
    NOTHING,
    RATED_IT,
    RATING,
    SIMILARITY,
    UNREAD,
    StopTable,
    WalkRatings,
    gather_links,
    gather_row,
    new_stop_table,
    set_target,
    weighted_stops,
)

MOVES = 6
NEARNESS = 1 / (1 + np.exp(-np.arange(1, MOVES + 2) / 2))  # σ(k / 2), where k is 1 at the source

# `share` is P(u → v) summed along u's moves so far. A surprise is -log of a probability.
MOVE = np.dtype([("share", "f8"), ("surprise", "f4"), ("trustee", "i4")])
GROUP = np.dtype(
    [("surprise", "f8"), ("key", "u8"), ("user", "i4"), ("walks", "i4"), ("parent", "i4"), ("going", "i4")]
)
# A rating that walks returned: their Σw, and the group that brought the most of it.
STOP = np.dtype([("weight", "f8"), ("heaviest", "f8"), ("rating", "f8"), ("item", "i4"), ("group", "i4")])


class WalkRules(NamedTuple):
    forced_stop: bool  # after the last move, stop at a similar item if there is one
    weighted: bool  # weigh each walk by (12), or else equally
    min_walks: int
    max_walks: int
    epsilon: float
    seed: int


class WalkGraph(NamedTuple):
    """All that walks read."""

    indptr: Indices  # of each user's moves
    moves: Array
    distrusted: CSR  # no walk from a user moves to these
    ratings: WalkRatings
    keys: Array
    known: Mask  # False for users whose rows are yet to be fetched


def walk_graph_of(weights: CSR, distrusted: CSR, ratings: WalkRatings, keys: Array, known: Mask) -> WalkGraph:
    """P(u → v) = TW(u,v) / Σ_w TW(u,w)."""
    edges = weights.where(weights.values > 0)
    chances = edges.values / edges.sums()[edges.row_indices()]
    moves = np.empty(len(chances), MOVE)
    moves["share"], moves["surprise"] = _running_sums(edges.indptr, chances), -np.log(chances)
    moves["trustee"] = edges.indices
    return WalkGraph(edges.indptr, moves, distrusted, ratings, keys, known)


def walk_pairs(graph: WalkGraph, rules: WalkRules, users: Indices, items: Indices) -> Floats:
    """Two rows: each pair's prediction, or NaN where every walk fails, and the share of its walks that don't."""
    order = np.argsort(items, kind="stable")
    users, items = users[order].astype(np.int64), items[order].astype(np.int64)

    def block(start: int, stop: int) -> Floats:
        return _walk_pairs(graph, rules, users[start:stop], items[start:stop], np.empty(0, STOP))[0]

    results = np.empty((2, len(order)))
    results[:, order] = np.hstack(in_blocks(block, len(order), "Walking", least=2_000))
    return results


def trace_pair(graph: WalkGraph, rules: WalkRules, user: int, item: int) -> tuple[Array, Array]:
    """Every GROUP of one pair's walks, and a STOP for each rating that they returned."""
    stops = np.zeros(len(graph.ratings.by_user.indices) + 1, STOP)
    groups = _walk_pairs(graph, rules, np.array([user], np.int64), np.array([item], np.int64), stops)[1]
    return groups, stops[stops["weight"] > 0]


def path_to(groups: Array, group: int) -> tuple[int, ...]:
    """The users that a group has passed, after the source."""
    parent = groups["parent"][group]
    return () if parent < 0 else (*path_to(groups, parent), int(groups["user"][group]))


@kernel
def _running_sums(indptr: Indices, chances: Floats) -> Floats:
    shares = chances.copy()
    for user in range(len(indptr) - 1):
        for move in range(indptr[user] + 1, indptr[user + 1]):
            shares[move] += shares[move - 1]
        if indptr[user] < indptr[user + 1]:
            shares[indptr[user + 1] - 1] = 2  # beyond any draw, whatever the rounding
    return shares


@kernel
def _walk_pairs(
    graph: WalkGraph, rules: WalkRules, users: Indices, items: Indices, stops: Array
) -> tuple[Floats, Array]:
    """Release walks in growing rounds, until the variance of their ratings moves by at most ε a walk (9)."""
    table, results = new_stop_table(len(graph.keys), graph.ratings.by_item), np.empty((2, len(users)))
    groups, end, answerable = np.empty((MOVES + 1) * rules.max_walks + 1, GROUP), 0, False
    distrusted = graph.distrusted
    for pair in range(len(users)):
        if pair == 0 or items[pair] != items[pair - 1]:
            # A trace walks even so: the item's raters may be yet to be fetched.
            answerable = set_target(table, graph.ratings, items[pair]) or len(stops) > 0
        key = scramble(graph.keys[users[pair]] ^ scramble(np.uint64(rules.seed)))
        barred = distrusted.indices[distrusted.indptr[users[pair]] : distrusted.indptr[users[pair] + 1]]
        tally, released, variance, end = np.zeros(5), 0, np.nan, 0
        while answerable and released < rules.max_walks:
            walks, returned = min(max(released, (rules.min_walks + 1) // 2), rules.max_walks - released), tally[2]
            key, source, start, end = scramble(key), groups[end], end, end + 1
            source.user, source.walks, source.surprise, source.key, source.parent = users[pair], walks, 0.0, key, -1
            for depth in range(MOVES + 1):
                _gather(groups, start, end, table, graph.ratings, items[pair])
                _stop(groups, start, end, depth, rules, table, tally, stops)
                if depth < MOVES and len(barred):
                    start, end = end, _move_around(groups, start, end, graph.indptr, graph.moves, barred)
                elif depth < MOVES:
                    start, end = end, _move(groups, start, end, graph.indptr, graph.moves)
            released += walks
            before, variance = variance, tally[4] / tally[2] - (tally[3] / tally[2]) ** 2
            settled = abs(variance - before) <= rules.epsilon * (tally[2] - returned)
            lacks_rows = len(stops) > 0 and not graph.known[groups["user"][:end]].all()
            if released >= rules.min_walks and (settled or lacks_rows):
                break
        results[0, pair], results[1, pair] = tally[1] / tally[0], tally[2] / max(released, 1)
    return results, groups[:end]


@kernel
def _gather(groups: Array, start: int, end: int, table: StopTable, ratings: WalkRatings, item: int) -> None:
    """Find what the users at one depth can return, unless a walk has been there already."""
    kinds = table.kinds
    for place in range(start, end):
        user = groups[place].user
        if kinds[user] == LINKED:
            gather_links(table, user, ratings.by_item.values)
        elif kinds[user] == UNREAD:
            gather_row(table, user, ratings.by_user, ratings.vectors, item)


@kernel
def _stop(
    groups: Array, start: int, end: int, depth: int, rules: WalkRules, table: StopTable, tally: Floats, stops: Array
) -> None:
    """Sum the stops at one depth. `tally` gains Σw, Σw·r, and the returned ratings' count, Σr and Σr²."""
    kinds, users, pool = table.kinds, table.users, table.pool
    for place in range(start, end):
        group = groups[place]
        kind, entry, group.going = kinds[group.user], users[group.user], group.walks
        if kind == NOTHING:
            continue
        certain = kind == RATED_IT or (depth == MOVES and rules.forced_stop)
        stop = 1.0 if certain else entry.best * NEARNESS[depth]  # (8)
        stopped, weight, weighted, surprise = group.walks * stop, 1.0, entry.mean, 0.0
        if rules.weighted:  # (11) and (12)
            surprise = group.surprise + np.log(entry.total / stop)
            weight, weighted = weighted_stops(pool, entry.first, entry.last, surprise)
            weight, weighted = weight / entry.total, weighted / entry.total
        tally[0] += stopped * weight
        tally[1] += stopped * weighted
        tally[2] += stopped
        tally[3] += stopped * entry.mean
        tally[4] += stopped * entry.square
        for cell in range(entry.first, entry.last if len(stops) else 0):
            own = weighted_stops(pool, cell, cell + 1, surprise)[0] if rules.weighted else pool[SIMILARITY, cell]
            record, own = stops[cell], own * stopped / entry.total
            record.weight, record.item, record.rating = record.weight + own, pool[ITEM, cell], pool[RATING, cell]
            if own > record.heaviest:
                record.heaviest, record.group = own, place
        group.going = min(group.walks, int(group.walks - stopped + uniform(~group.key)))
        if group.going:
            group.surprise -= np.log(1 - stop)


@kernel
def _move(groups: Array, start: int, end: int, indptr: Indices, moves: Array) -> int:
    """Append the groups of the next depth (7), and return the new end."""
    for parent in range(start, end):
        user = groups[parent].user
        end = _spread(groups, parent, end, moves, indptr[user], indptr[user + 1] - indptr[user])
    return end


@kernel
def _move_around(groups: Array, start: int, end: int, indptr: Indices, moves: Array, barred: Indices) -> int:
    """As `_move`, but never to the barred users. The two are apart so that other walks don't pay for the check."""
    for parent in range(start, end):
        group = groups[parent]
        own = moves[indptr[group.user] : indptr[group.user + 1]]
        if group.going and _leads_to(own, barred):
            own = _moves_without(own, barred)
        end = _spread(groups, parent, end, own, 0, len(own))
    return end


@kernel
def _leads_to(moves: Array, users: Indices) -> bool:
    """Both are in rising order."""
    place = 0
    for user in users:
        while place < len(moves) and moves[place].trustee < user:
            place += 1
        if place < len(moves) and moves[place].trustee == user:
            return True
    return False


@kernel
def _moves_without(moves: Array, barred: Indices) -> Array:
    """One user's moves, as they would be had that user never trusted the barred."""
    others, count, total = np.empty(len(moves), MOVE), 0, 0.0
    for place in range(len(moves)):
        if not _leads_to(moves[place : place + 1], barred):
            total += np.exp(-np.float64(moves[place].surprise))
            others[count] = moves[place]
            others[count].share = total
            count += 1
    for place in range(count):
        others[place].share = others[place].share / total if place < count - 1 else 2
        others[place].surprise += np.log(total)
    return others[:count]


@partial(kernel, inline="always")
def _spread(groups: Array, parent: int, end: int, moves: Array, first: int, degree: int) -> int:
    """Of a group's n walks, number k takes the move whose share holds (k + offset) / n, for one random offset."""
    group = groups[parent]
    going, offset, sent = group.going if degree else 0, uniform(group.key), 0
    while sent < going:
        draw = (sent + offset) / going
        move = first + min(int(draw * degree), degree - 1)  # weights are much alike, so this is seldom far off
        while moves[move].share <= draw:
            move += 1
        while move > first and moves[move - 1].share > draw:
            move -= 1
        child, taken = groups[end], moves[move]
        child.walks = max(min(int(np.ceil(taken.share * going - offset)), going) - sent, 1)
        child.user, child.parent, child.surprise = taken.trustee, parent, group.surprise + taken.surprise
        child.key = scramble(group.key + np.uint64(sent + 1))
        sent, end = sent + child.walks, end + 1
    return end
