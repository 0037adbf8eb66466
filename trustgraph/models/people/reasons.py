"""Why someone is suggested: a kind and its data, and one sentence that the asking user may be shown."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from trustgraph._util.arrays import Floats
from trustgraph.models.people import paths
from trustgraph.models.people.graph import FollowGraph
from trustgraph.sparse.csr import CSR

MOST_NAMED = 2
LEAST_FOLLOWERS = 3  # of someone widely trusted, by weight

# The columns of the evidence behind each kind
COLUMNS = frozendict(
    follows_you=(paths.FOLLOWER, paths.FOLLOWER + 1),
    trusted_by_trustees=(paths.CHAIN, paths.CHAIN + 1),
    same_trustees=(paths.SAME_TRUSTEES, paths.SAME_TRUSTEES + 1),
    same_followers=(paths.SAME_FOLLOWERS, paths.SAME_FOLLOWERS + 1),
    rates_alike=(paths.TASTE, paths.TASTE + 1, paths.TASTE + 2),
    trusts_followers=(paths.REVERSE_CHAIN, paths.REVERSE_CHAIN + 1),
    trusted_by_peers=tuple(range(paths.PEERS, paths.FOLLOWER, 2)),
)
SENTENCES = frozendict(
    follows_you="They trust you.",
    trusted_by_trustees="Trusted by {people} whom you trust{names}.",
    same_trustees="They trust {people} whom you trust{names}.",
    same_followers="Trusted by {people} who also {trust} you.",
    rates_alike="They rated {items} much as you did.",
    trusts_followers="They trust {people} who {trust} you.",
    trusted_by_peers="Trusted by people with links or tastes like yours.",
    widely_trusted="Trusted by {people}.",
    next_best="They are the next best of the people who are left.",
)


class ReasonData(NamedTuple):
    total: int = 0  # the people or items that the kind counts
    people: tuple[int, ...] = ()  # some of those, and only ones whom the asking user trusts


class Reason(NamedTuple):
    kind: str  # a key of SENTENCES
    data: ReasonData


def sentence(reason: Reason, name: Callable[[int], str]) -> str:
    """`name` gives what to call the user at an index."""
    kind, (total, people) = reason
    names = " and ".join(map(name, people))
    if people and total == len(people):
        return SENTENCES[kind].format(people=f"{names},", names="")
    return SENTENCES[kind].format(
        people="1 person" if total == 1 else f"{total:,} people",
        items="1 item" if total == 1 else f"{total:,} items",
        trust="trusts" if total == 1 else "trust",
        names=f", including {names}" if people else "",
    )


def isolated(evidence: Floats) -> Floats:
    """A row for each kind of COLUMNS, with its own part of one candidate's evidence alone."""
    parts = np.zeros((len(COLUMNS), paths.WIDTH), np.float32)
    for part, columns in zip(parts, COLUMNS.values(), strict=True):
        part[[*columns]] = evidence[[*columns]]
        if columns[0] < paths.EITHER_WAY:  # a path of one direction is also a path of any
            part[paths.EITHER_WAY : paths.MUTUAL] = np.minimum(
                part[[*columns]], evidence[paths.EITHER_WAY : paths.MUTUAL]
            )
    return parts


def facts(graph: FollowGraph, query: paths.Query, own: CSR, theirs: CSR, other: int) -> dict[str, ReasonData]:
    """The kinds that are true of a pair, counted in full. `own` and `theirs` each hold one row of ratings."""
    neighbours, weights = query.links.row(0)
    around, directions = graph.links.row(other)
    common, mine, others = np.intersect1d(neighbours, around, assume_unique=True, return_indices=True)
    (out, back, _), (onward, inward) = weights[mine].T, directions[others].T

    def through(strengths: Floats, named: int = 0) -> ReasonData:
        best = np.lexsort((graph.linked[common], -strengths))[:named]  # the most selective say the most
        return ReasonData(int(np.count_nonzero(strengths)), tuple(common[best[strengths[best] > 0]].tolist()))

    differences = np.abs(own.values - theirs.at(own.row_indices(), own.indices))
    found = {
        "follows_you": ReasonData(int(other in neighbours[weights[:, 1] > 0])),
        "trusted_by_trustees": through(out * inward, MOST_NAMED),
        "same_trustees": through(out * onward, MOST_NAMED),
        "same_followers": through(back * inward),
        "rates_alike": ReasonData(int(np.count_nonzero(differences <= query.alike))),
        "trusts_followers": through(back * onward),
    }
    return {kind: data for kind, data in found.items() if data.total}


def last_resort(graph: FollowGraph, other: int) -> Reason:
    if graph.trusted[other] < LEAST_FOLLOWERS:
        return Reason("next_best", ReasonData())
    return Reason("widely_trusted", ReasonData(int(np.count_nonzero(graph.links.row(other)[1][:, 1]))))
