"""Single ratings that bear on a pair: what people near the user gave the item, and what the user gave items like it.

This is plain NumPy, because loading a compiler would take longer than answering.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from trustgraph.data.community import Community, Profiles
from trustgraph.data.rows import Array, Rows
from trustgraph.models.base import State

TRUSTEES, SECOND_HAND, FOLLOWERS, ALIKE, MUCH_ALIKE, SAME_CATEGORY = CHANNELS = range(6)
PEOPLE = 3  # the first channels hold people, the rest items

REACH = 8_000  # the most edges or ratings that are followed from one user or item
OWN_RATINGS = 500  # the most of a user's ratings that are compared with an item
SCRATCH_CELLS = 1 << 22
CELLS_PER_BLOCK = 1 << 19


class Clues(NamedTuple):
    """Ratings from one channel."""

    channel: int
    pairs: Array  # which pair each one bears on
    sources: Array  # the person who gave it, or the item that got it
    weights: Array
    values: Array  # the standardised rating, less the bias of its source


def learn_evidence(
    community: Community, influence: Array, ratings: Rows, user_biases: Array, item_biases: Array
) -> State:
    """The state of `Evidence`, from standardised ratings and the biases that leave each of them out."""
    by_item = np.argsort(ratings.columns, kind="stable")
    raters, followers = community.raters, community.trusters
    return {
        **raters._replace(values=(ratings.values - user_biases)[by_item].astype(np.float32)).named("raters"),
        **followers._replace(values=followers.values.astype(np.float32)).named("followers"),
        "biases_without": item_biases[by_item].astype(np.float32),
        "witnesses": within_reach(raters, ratings.sizes()[raters.columns]),
        "influence": influence,
    }


def within_reach(rows: Rows, costs: Array) -> Array:
    """Marks each row's cheapest cells, up to a total cost of REACH."""
    if costs.sum() <= REACH:
        return np.ones(len(costs), bool)
    owners = rows.owners()
    order = np.argsort(owners.astype(np.int64) << 32 | costs, kind="stable")
    spent = np.append(0, np.cumsum(costs[order]))
    kept = np.empty(len(order), bool)
    kept[order] = spent[1:] - spent[rows.starts[owners]] <= REACH
    return kept


class Evidence:
    def __init__(self, community: Community, state: State) -> None:
        self._community, self._state = community, state
        self._raters, self._followers = Rows.from_named("raters", state), Rows.from_named("followers", state)
        self._activity, self._degrees = community.ratings.sizes(), community.trust.sizes()
        # The state still lists users who have been forgotten since the fit. The community doesn't.
        self._voices = state["influence"] * (self._activity > 0)

    def followers(self, users: Array) -> Rows:
        rows = self._followers.take(users)
        rows = rows.where(self._degrees[rows.columns] > 0)
        return rows.with_values(rows.values * self._state["influence"][rows.columns])

    def clues(self, asked: Profiles, rows: Array, items: Array) -> Iterator[Clues]:
        """Everything that bears on the pairs. `asked` holds standardised ratings, and no distrust."""
        yield from self._from_people(asked, rows, items)
        yield from self._from_items(asked, rows, items)

    def second_hops(self, trust: Rows) -> tuple[Rows, Rows]:
        """The first edges that are followed further, and for each of them the edges after it.

        A path u → t → v weighs  trust(u,t) · influence(t) · trust(t,v) / √(how many t has judged).
        """
        first = trust.where(within_reach(trust, self._degrees[trust.columns]))
        second = self._community.trust.take(first.columns)
        shares = first.values * self._state["influence"][first.columns] / np.sqrt(np.maximum(second.sizes(), 1))
        return first, second.with_values(np.maximum(second.values, 0) * np.repeat(shares, second.sizes()))

    def _from_people(self, asked: Profiles, rows: Array, items: Array) -> Iterator[Clues]:
        def circles(block: Array) -> list[Rows]:
            trust = asked.trust.take(block)
            return [trust, _joined(*self.second_hops(trust)), self._followers.take(asked.users[block])]

        sizes = self._raters.starts[items + 1] - self._raters.starts[items]
        meetings = _meetings(rows, sizes, circles, lambda pairs: self._raters.take(items[pairs]), len(self._voices))
        for pairs, people, values, (direct, second_hand, following) in meetings:
            askers = asked.users[rows[pairs]]
            # Members of a suspect circle still count in full for one another.
            voices = np.minimum(self._voices[people] / self._state["influence"][askers], 1) * (people != askers)
            yield Clues(TRUSTEES, pairs, people, voices * direct, values)
            voices = voices * (direct == 0)
            yield Clues(SECOND_HAND, pairs, people, voices * np.minimum(second_hand, 1), values)
            yield Clues(FOLLOWERS, pairs, people, voices * following, values)

    def _from_items(self, asked: Profiles, rows: Array, items: Array) -> Iterator[Clues]:
        """Two items are alike by the cosine of their sets of raters, leaving out the asking user."""
        own, counts, categories = _thinned(asked.ratings), self._state["items/counts"], self._community.categories
        cells = self._cells(asked.users[own.owners()], own.columns)
        fitted = cells >= 0
        biases = self._state["items/vectors"][own.columns, 0].astype(np.float64)
        biases[fitted] = self._state["biases_without"][cells[fitted]]
        residuals, sizes = own.values - biases, own.sizes()[rows]
        own_voices = self._voices[asked.users[own.owners()]] * fitted
        norms = np.sqrt(counts[own.columns] - own_voices + 3)

        cells = self._cells(asked.users[rows], items)
        pair_voices = self._voices[asked.users[rows]] * (cells >= 0)
        pair_norms, witnessing = np.sqrt(counts[items] - pair_voices + 3), cells >= 0
        witnessing[witnessing] = self._state["witnesses"][cells[witnessing]]
        numbered = own._replace(values=np.arange(len(residuals)))

        def rated(pairs: Array) -> Rows:
            return numbered.take(rows[pairs])

        for pairs, others, places, (shared,) in _meetings(items, sizes, self._also_rated, rated, len(counts)):
            shared = np.maximum(shared - own_voices[places] * witnessing[pairs], 0) * (others != items[pairs])
            cosines = shared / (norms[places] * pair_norms[pairs])
            yield Clues(ALIKE, pairs, others, cosines, residuals[places])
            yield Clues(MUCH_ALIKE, pairs, others, 10 * cosines**2, residuals[places])

        sorted_pairs = np.flatnonzero(categories[items] >= 0)
        for block in _blocks(np.cumsum(sizes[sorted_pairs]) // CELLS_PER_BLOCK):
            others = rated(sorted_pairs[block])
            pairs = sorted_pairs[block][others.owners()]
            same = (categories[others.columns] == categories[items[pairs]]) & (others.columns != items[pairs])
            yield Clues(SAME_CATEGORY, pairs, others.columns, 0.25 * same, residuals[others.values])

    def _also_rated(self, items: Array) -> list[Rows]:
        """For each item, what else its raters have rated, once for each of them."""
        marked = self._raters._replace(values=self._state["witnesses"]).take(items)
        witnesses = marked.where(marked.values)
        rated = self._community.ratings.take(witnesses.columns)
        return [_joined(witnesses, rated.with_values(np.repeat(self._voices[witnesses.columns], rated.sizes())))]

    def _cells(self, users: Array, items: Array) -> Array:
        """Where each pair lies among the fitted raters, or -1."""
        wanted = items.astype(np.int64) << 32 | users
        places = np.searchsorted(self._keys, wanted)
        return np.where((self._keys[places] == wanted) & (self._activity[users] > 0), places, -1)

    @cached_property
    def _keys(self) -> Array:
        return np.append(self._raters.owners().astype(np.int64) << 32 | self._raters.columns, np.iinfo(np.int64).max)


def _thinned(ratings: Rows) -> Rows:
    strides = -(-ratings.sizes() // OWN_RATINGS)
    owners = ratings.owners()
    return ratings.where((np.arange(len(owners)) - ratings.starts[owners]) % strides[owners] == 0)


def _joined(first: Rows, second: Rows) -> Rows:
    """For each row of `first`, the rows that `second` has for its cells, end to end. Columns may repeat."""
    return second._replace(starts=second.starts[first.starts])


def _blocks(labels: Array) -> list[slice]:
    """The runs of equal labels."""
    edges = [0, *(np.flatnonzero(labels[1:] != labels[:-1]) + 1).tolist(), len(labels)]
    return [slice(start, stop) for start, stop in pairwise(edges) if start < stop]


def _meetings(
    keys: Array, sizes: Array, layers_of: Callable[[Array], list[Rows]], cells_of: Callable[[Array], Rows], width: int
) -> Iterator[tuple[Array, Array, Array, Array]]:
    """Where each pair's own cells meet the cells of its key, a block at a time.

    A pair has `sizes` cells, from `cells_of`, and its key has a row in each layer from `layers_of`. For each meeting
    this yields the pair, the column, the value of the pair's cell, and each layer's sum in that column.
    """
    order = np.flatnonzero(sizes)
    order = order[np.argsort(keys[order], kind="stable")]
    distinct, ranks = np.unique(keys[order], return_inverse=True)
    height = max(min(SCRATCH_CELLS // width, len(distinct)), 1)
    slots = np.zeros(height * width, np.int32)  # of the cells that a block's keys have; 0 for none
    for block in _blocks(ranks // height + np.cumsum(sizes[order]) // CELLS_PER_BLOCK):
        pairs, local = order[block], ranks[block] - ranks[block.start]
        layers = layers_of(distinct[ranks[block.start] : ranks[block.stop - 1] + 1])
        spots = [np.repeat(np.arange(layer.height()) * width, layer.sizes()) + layer.columns for layer in layers]
        taken = np.concatenate(spots)
        slots[taken] = np.arange(1, len(taken) + 1, dtype=np.int32)
        cells = cells_of(pairs)
        found = slots[np.repeat(local * width, cells.sizes()) + cells.columns]
        met = np.flatnonzero(found)
        sums = [
            np.bincount(slots[spot], layer.values, len(taken) + 1)[found[met]]
            for spot, layer in zip(spots, layers, strict=True)
        ]
        slots[taken] = 0
        yield pairs[cells.owners()[met]], cells.columns[met], cells.values[met], np.array(sums)
