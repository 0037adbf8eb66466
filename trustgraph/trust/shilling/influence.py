"""How much each account, and each rating or view, counts for other people.

Established accounts count in full. The others share a limited say in each item, and an account that is part of a crowd
far beyond that limit is discounted in all that it does.
"""

from typing import NamedTuple

import numpy as np

from trustgraph._util.arrays import Floats, Indices
from trustgraph.data.interactions import DISCOUNTED, Interactions
from trustgraph.sparse.csr import CSR
from trustgraph.trust.shilling.limits import SUSPECT, Events, limit_bursts, limit_totals
from trustgraph.trust.shilling.standing import standings, trust_credit

FEW_EVENTS = 15  # an account with more is in some crowds by chance, so each says less about it
NEGLIGIBLE = 1e-3
NOBODY = np.empty(0, np.int64)


class Influence(NamedTuple):
    """Weights from 0 to 1."""

    users: Floats
    shares: CSR  # user → the items in which their say is limited, with their share of a vote

    @classmethod
    def by_verdict(cls, interactions: Interactions) -> Influence:
        """With no defence: everyone counts in full, unless a moderator has discounted them."""
        return cls((interactions.verdicts != DISCOUNTED).astype(np.float64), CSR.empty(interactions.n_users))

    def weights(self, events: CSR) -> Floats:
        """Of each cell of a table of every user's items."""
        weights = events.filled(self.users).values
        cells = np.flatnonzero(np.repeat(self.shares.sizes() > 0, events.sizes()))
        limited = self.shares.at(events.row_indices()[cells], events.indices[cells], missing=1.0)
        weights[cells] = np.minimum(weights[cells], limited)
        return weights


def influence(interactions: Interactions, anchors: Indices = NOBODY, credit: Floats | None = None) -> Influence:
    """`anchors` are users known to be honest. An earlier `credit`, from `trust_credit`, saves most of the work."""
    earned = standings(interactions, trust_credit(interactions, anchors) if credit is None else credit, anchors)
    dismissed = interactions.dismissed.without(interactions.ratings).without(interactions.seen)
    dated = (interactions.ratings, interactions.dates), (interactions.seen, interactions.dates)
    tables = [Events.of(*each) for each in (*dated, (dismissed, CSR.empty(0))) if len(each[0].indices)]
    counted = Influence.by_verdict(interactions).users
    bursts = [limit_bursts(events, earned, counted[events.users]) for events in tables]
    dilution = np.maximum((interactions.ratings.sizes() + interactions.seen.sizes()) / FEW_EVENTS, 1)

    def limited(counted: Floats) -> Influence:
        cells = [(NOBODY, NOBODY, np.empty(0))]
        for events, weights in zip(tables, bursts, strict=True):
            found = limit_totals(events, earned, weights * counted[events.users])
            kept = np.flatnonzero((found < 1) & (counted[events.users] > 0))
            cells.append((events.users[kept], events.items[kept], found[kept]))
        rows, items, shares = map(np.concatenate, zip(*cells, strict=True))
        table = CSR.of(rows, items, shares, len(counted))
        users = counted * np.exp(2 / dilution * table.sums(np.log(np.clip(table.values / SUSPECT, 1e-9, 1))))
        return Influence(users * (users >= NEGLIGIBLE), table)

    first = limited(counted)
    if np.array_equal(first.users > 0, counted > 0):
        return first
    # Without the plainest fakes, the honest users whom they crowded out get their say back.
    second = limited((first.users > 0).astype(np.float64))
    fakes = first.shares.where(np.repeat(first.users == 0, first.shares.sizes()))
    return Influence(second.users, second.shares.merged(fakes))
