"""Weighted counts of the short paths from one user to everyone near them, and the best candidates by those."""

from typing import NamedTuple

import numpy as np

from trustgraph._util.arrays import Floats, Indices, Mask
from trustgraph._util.compiled import kernel
from trustgraph.models.people.graph import FollowGraph
from trustgraph.models.people.tally import Tally, meet, row_limit, thinned_cells
from trustgraph.sparse.csr import CSR
from trustgraph.sparse.products import largest

# The columns of a candidate x's evidence for a user u. The first four pairs discount the middle user v by the
# logarithm of their degree (Adamic-Adar), and then by the degree itself (resource allocation).
CHAIN = 0  # u → v → x
SAME_TRUSTEES = 2  # u → v ← x
SAME_FOLLOWERS = 4  # u ← v → x
REVERSE_CHAIN = 6  # u ← v ← x
EITHER_WAY = 8  # the same pair, ignoring direction
MUTUAL = 10  # u ↔ v ↔ x
TASTE = 11  # the same pair for items that both rated, and then only for those rated alike
PEERS = 14  # for each of six kinds of u's most similar users: their trust in x, and x's in them
FOLLOWER = 26  # x → u, and then the same if that is new
WIDTH = 28

SIMILARITIES = 6
MOST_PEERS = 30  # of each kind
MOST_SOURCES = 400  # of a user's own links, and of their ratings
PATH_BUDGET = 60_000
PEER_BUDGET = 24_000
TASTE_BUDGET = 10_000


class Query(NamedTuple):
    """A row for each asking user."""

    users: Indices
    links: CSR  # with three values: the weights out and in, and the latter again if it is new
    ratings: CSR
    ignored: CSR  # users who play no part
    alike: float  # the greatest difference between two ratings that agree


class Shortlists(NamedTuple):
    """[list, place], in falling order of the retrieval score."""

    others: Indices  # -1 past the end
    scores: Floats
    evidence: Floats  # [list, place, column]


@kernel
def shortlists(
    graph: FollowGraph, query: Query, prior: Floats, by_prior: Indices, allowed: Mask, depth: int
) -> Shortlists:
    """The `depth` best allowed users whom each asking user doesn't trust yet. `by_prior` holds them all, best first."""
    lists, n = len(query.users), len(allowed)
    found = Shortlists(
        np.full((lists, depth), -1, np.int32), np.zeros((lists, depth)), np.zeros((lists, depth, WIDTH), np.float32)
    )
    tally = Tally(np.zeros(n, np.int32), np.empty(n + 2, np.int32), np.empty((n + 1, WIDTH), np.float32))
    barred = np.zeros(n, np.bool_)
    for row in range(lists):
        cells = slice(query.links.indptr[row], query.links.indptr[row + 1])
        neighbours, weights = query.links.indices[cells], query.links.values[cells]
        ignored = query.ignored.indices[query.ignored.indptr[row] : query.ignored.indptr[row + 1]]
        barred[ignored] = True
        count = _add_two_steps(graph, neighbours, weights, tally)
        count = _add_taste(graph, query, row, tally, count)
        count = _add_peers(graph, neighbours, barred, tally, count)
        barred[neighbours] = weights[:, 0] > 0
        fallbacks = by_prior[: depth + len(neighbours) + len(ignored)]
        count = meet(tally, fallbacks[~barred[fallbacks]][:depth], count)

        met, scores = tally.met[1 : count + 1], path_scores(tally.evidence[1 : count + 1])
        for place, other in enumerate(met):
            listable = allowed[other] & ~barred[other]
            scores[place] = (scores[place] + prior[other]) * graph.influence[other] if listable else -1
        best = largest(scores, depth)
        best = best[scores[best] >= 0]
        for place, chosen in enumerate(best[np.argsort(-scores[best], kind="mergesort")]):
            found.others[row, place], found.scores[row, place] = met[chosen], scores[chosen]
            for column in range(WIDTH):
                found.evidence[row, place, column] = tally.evidence[chosen + 1, column]
        for other in met:
            tally.slots[other] = 0
        barred[ignored], barred[neighbours] = False, False
    return found


@kernel
def path_scores(evidence: Floats) -> Floats:
    """Each row's retrieval score, less its prior. With too little to learn from, it ranks alone."""
    scores = np.empty(len(evidence))
    for row in range(len(evidence)):
        paths = evidence[row, CHAIN] + evidence[row, EITHER_WAY] + 4 * evidence[row, EITHER_WAY + 1]
        peers = evidence[row, PEERS] + evidence[row, PEERS + 2] + evidence[row, PEERS + 4]
        taste = 1.2 * evidence[row, PEERS + 8] + 0.2 * np.sqrt(evidence[row, TASTE + 2])
        scores[row] = paths + 4 * peers + taste + 0.5 * evidence[row, FOLLOWER] + 2 * evidence[row, FOLLOWER + 1]
    return scores


@kernel
def _add_two_steps(graph: FollowGraph, neighbours: Indices, weights: Floats, tally: Tally) -> int:
    links, evidence = graph.links, tally.evidence
    sources = largest(2 * weights[:, 0] + weights[:, 1] + weights[:, 2], MOST_SOURCES)
    limit, count = row_limit(links, neighbours[sources], PATH_BUDGET), meet(tally, neighbours[sources], 0)
    for source in sources:
        middle, out, back = neighbours[source], weights[source, 0], weights[source, 1]
        evidence[tally.slots[middle], FOLLOWER] = back
        evidence[tally.slots[middle], FOLLOWER + 1] = weights[source, 2]
        rare, share = 1 / np.log(2 + graph.linked[middle]), 1 / (1 + graph.linked[middle])
        out_share, in_share = 1 / (1 + graph.trusting[middle]), 1 / (1 + graph.trusted[middle])
        start, stop, stride = thinned_cells(links, middle, limit)
        count = meet(tally, links.indices[start:stop:stride], count)
        for cell in range(start, stop, stride):
            slot, onward, inward = tally.slots[links.indices[cell]], links.values[cell, 0], links.values[cell, 1]
            for column, amount, part in (
                (CHAIN, out * onward, out_share),
                (SAME_TRUSTEES, out * inward, in_share),
                (SAME_FOLLOWERS, back * onward, out_share),
                (REVERSE_CHAIN, back * inward, in_share),
                (EITHER_WAY, max(out, back) * max(onward, inward), share),
            ):
                evidence[slot, column] += amount * rare
                evidence[slot, column + 1] += amount * part
            evidence[slot, MUTUAL] += min(out, back) * min(onward, inward) * rare
    return count


@kernel
def _add_taste(graph: FollowGraph, query: Query, row: int, tally: Tally, count: int) -> int:
    raters, own = graph.raters, slice(query.ratings.indptr[row], query.ratings.indptr[row + 1])
    items, ratings = query.ratings.indices[own], query.ratings.values[own]
    limit = row_limit(raters, items, TASTE_BUDGET)
    for place, item in enumerate(items):
        size = raters.indptr[item + 1] - raters.indptr[item]
        rare, share = 1 / np.log(2 + size), 1 / (1 + size)
        start, stop, stride = thinned_cells(raters, item, limit)
        count = meet(tally, raters.indices[start:stop:stride], count)
        for cell in range(start, stop, stride):
            slot = tally.slots[raters.indices[cell]]
            tally.evidence[slot, TASTE] += rare
            tally.evidence[slot, TASTE + 1] += share
            tally.evidence[slot, TASTE + 2] += rare * (abs(raters.values[cell] - ratings[place]) <= query.alike)
    return count


@kernel
def _add_peers(graph: FollowGraph, neighbours: Indices, barred: Mask, tally: Tally, count: int) -> int:
    """User-based kNN: Σ_w similarity(u, w) · trust(w, x) over the most similar w, whose similarities sum to 1."""
    links, evidence = graph.links, tally.evidence
    similarities = np.zeros((SIMILARITIES, count), np.float32)
    for place in range(count):
        other, slot = tally.met[place + 1], place + 1
        if not barred[other] and graph.linked[other] > 0:
            similarities[0, place] = evidence[slot, SAME_TRUSTEES] ** 2 / (5 + graph.trusting[other])
            similarities[1, place] = evidence[slot, SAME_FOLLOWERS] ** 2 / (5 + graph.trusted[other])
            similarities[2, place] = evidence[slot, EITHER_WAY + 1]
            similarities[3, place] = evidence[slot, EITHER_WAY] ** 2 / (5 + graph.linked[other])
            similarities[4, place] = evidence[slot, TASTE] ** 2 / (10 + graph.rated[other]) * graph.standing[other]
    for slot in tally.slots[neighbours]:  # the user's own circle: those joined to them and to their other links
        if slot:
            similarities[5, slot - 1] = np.sqrt(similarities[3, slot - 1])
    for kind in range(SIMILARITIES):
        places = _most_similar(similarities[kind])
        total, peers = similarities[kind][places].sum() + 1e-3, tally.met[places + 1]
        limit = row_limit(links, peers, PEER_BUDGET // SIMILARITIES)
        for place, peer in enumerate(peers):
            weight = similarities[kind, places[place]] / total
            start, stop, stride = thinned_cells(links, peer, limit)
            count = meet(tally, links.indices[start:stop:stride], count)
            for cell in range(start, stop, stride):
                slot = tally.slots[links.indices[cell]]
                evidence[slot, PEERS + 2 * kind] += weight * links.values[cell, 0]
                evidence[slot, PEERS + 2 * kind + 1] += weight * links.values[cell, 1]
    return count


@kernel
def _most_similar(similarities: Floats) -> Indices:
    """The places of the MOST_PEERS largest values above 0. The least of as many groups' maxima rules most out."""
    maxima = np.zeros(MOST_PEERS, np.float32)
    for start in range(0, len(similarities) - MOST_PEERS + 1, MOST_PEERS):
        for group in range(MOST_PEERS):
            maxima[group] = max(maxima[group], similarities[start + group])
    places = np.flatnonzero(similarities >= max(maxima.min(), np.float32(1e-20)))
    return places[largest(similarities[places], MOST_PEERS)]
