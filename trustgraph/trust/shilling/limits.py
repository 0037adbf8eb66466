"""The limited say that the accounts of one standing share in an item, however many they are.

Their backing is what accounts of higher standing have done to that item. It limits how many of them count within a
window of time, and how far they can tip the balance of its ratings.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from trustgraph._util.arrays import Floats, Indices
from trustgraph.sparse.csr import CSR
from trustgraph.trust.shilling.standing import NEWCOMER, REGULAR


class Limit(NamedTuple):
    free: float  # how many count with no backing
    slack: float  # times the number that is usual for their backing


WINDOWS = frozendict({7: Limit(2.5, 2), 90: Limit(5, 2), 365: Limit(10, 3)})  # by days on either side of an event
LIFE = Limit(20, 10)
BALANCE = Limit(2, 2.5)
SIDES = 3  # low ratings, middling ones, and those above the mean
PRIOR_RATINGS = 4.0  # of the community's usual balance, in each item's backing
WELL_KNOWN = 30.0  # an item with more events before a window has a larger `free` in proportion
MOST_BACKED = 10.0  # by one backer, where that is more than usual
LEAST_BACKING = 0.03  # for each event of a standing; with less, those above it are too few to judge by
HEADROOM = 2.0
PLATEAU, STEEPNESS, FLOOR = 1.3, 4, 0.5  # see `_share`
SUSPECT = 0.2  # a share below this marks a campaign
LAST_DAY = 2**16  # since 1970


class Events(NamedTuple):
    """The cells of a table of ratings, views or dismissals. With dates, they are in order of item, then day."""

    users: Indices
    items: Indices
    days: Indices  # 0 for no date
    values: Floats

    @classmethod
    def of(cls, table: CSR, dates: CSR) -> Events:
        users, items = table.row_indices(), table.indices
        if not len(dates.values):
            return cls(users, items, np.zeros(len(items), np.int32), table.values)
        days = np.nan_to_num(np.clip(dates.at(users, items), 1, LAST_DAY)).astype(np.int32)
        cells = np.argsort(items.astype(np.int64) << 32 | days)
        return cls(users[cells], items[cells], days[cells], table.values[cells])

    def sides(self) -> Indices:
        mean = self.values.mean()
        return np.asarray(np.add(self.values > mean, self.values > mean - self.values.std(), dtype=np.int32))


def limit_bursts(events: Events, standings: Indices, weights: Floats) -> Floats:
    """The events' weights, within the limits of each window.

    Low ratings are first judged as a crowd of their own, and so are middling ones. Otherwise a campaign against an item
    would crowd out the newcomers who like it, and so take it off lists.
    """
    if not events.days.any():
        return weights
    weights, sides = weights.copy(), events.sides()
    for side in range(sides.max()):
        if len(cells := np.flatnonzero(sides == side)):
            weights[cells] = _within_windows(Events(*(each[cells] for each in events)), standings, weights[cells])
    return _within_windows(events, standings, weights)


def _within_windows(events: Events, standings: Indices, weights: Floats) -> Floats:
    weights, keys = weights.copy(), events.items.astype(np.int64) << 32 | events.days
    for crowd, backing in _crowds(events, standings, weights):
        days, own, so_far = events.days[crowd], keys[crowd], np.cumsum(np.bincount(events.days, backing))
        weeks, weekly = days // 7, np.bincount(events.days // 7, backing)
        # As it was on the day, since a community's mix of members changes.
        usual = (np.cumsum(np.bincount(days, minlength=len(so_far))) / (so_far + 1))[days]
        for reach, limit in WINDOWS.items():
            first, end = own - np.minimum(days - 1, reach), own + reach + 1
            # All count in the crowd's size, but for those of a campaign that a shorter window has found.
            sizes = _sums_between(own, np.minimum(weights[crowd] / SUSPECT, 1) ** 2, first, end) * (days > 0)
            backers, earlier = _sums_between(keys, backing, first, end), _sums_between(keys, weights, own - days, first)
            limits = _volume_limits(limit, backers, usual, np.maximum(earlier / WELL_KNOWN, 1))
            loads, counts = (np.bincount(weeks, each, len(weekly)) for each in (sizes / limits, None))
            limits *= _leeway(loads / np.maximum(counts, 1), 0.5, weekly)
            # A window that holds most of the community's life tells nothing of bursts.
            held = so_far.take(days + reach, mode="clip") - so_far.take(days - reach - 1, mode="clip")
            found = _share(sizes * (held < so_far[-1] / 2), limits, usual * backers)
            weights[crowd] = np.minimum(weights[crowd], found)
    return weights


def limit_totals(events: Events, standings: Indices, weights: Floats) -> Floats:
    """The same for each item's whole life, which needs no dates."""
    weights, n_items = weights.copy(), int(events.items.max()) + 1
    sides = events.sides()
    pools, prior = n_items * sides + events.items, PRIOR_RATINGS * np.bincount(sides, minlength=SIDES) / len(sides)
    for crowd, backing in _crowds(events, standings, weights):
        own, usual = pools[crowd], len(crowd) / backing.sum()
        sizes, backers = (
            np.bincount(*each, SIDES * n_items).reshape(SIDES, -1) for each in ((own, weights[crowd]), (pools, backing))
        )
        size, backed = sizes.sum(axis=0), backers.sum(axis=0)
        limits = _volume_limits(LIFE, backed, usual)
        volume = _share(size, limits * _leeway(size / limits, 0.75), usual * backed)
        found = volume * _within_balance(volume * sizes, backers + prior[:, None], usual)
        weights[crowd] *= found.ravel()[own]
    return weights


def _share(size: Floats, limit: Floats, expected: Floats) -> Floats:
    """Of a vote, for each member of a crowd.

    Their say is their number up to the limit, stays there up to PLATEAU times it, and then falls steeply to FLOOR times
    the number expected. So a campaign gains nothing by its size, and a slightly large honest crowd loses little.
    """
    found, over = np.ones(size.shape), size > limit
    size, limit, floor = size[over], limit[over], FLOOR * expected[over]
    found[over] = (floor + (limit - floor) * np.minimum(PLATEAU * limit / size, 1) ** STEEPNESS) / size
    return found


def _crowds(events: Events, standings: Indices, weights: Floats) -> Iterator[tuple[Indices, Floats]]:
    """The regulars' events, then the newcomers', each with the backing from above, which is less where limited."""
    levels = standings[events.users]
    for level in (REGULAR, NEWCOMER):
        crowd, backing = np.flatnonzero((levels == level) & (weights > 0)), weights**2 * (levels > level)
        if len(crowd) and backing.sum() >= LEAST_BACKING * len(crowd):
            yield crowd, backing


def _volume_limits(limit: Limit, backers: Floats, usual: Floats | float, fame: Floats | float = 1.0) -> Floats:
    """free · fame + max(slack · usual, backers / 2) · (backers + ½) count in full.

    `usual` is the crowd's events for each backer's, in the whole community. One backer is chance, and ten are a hit.
    """
    each = np.maximum(limit.slack * usual, np.minimum(backers / 2, MOST_BACKED))
    return np.asarray(limit.free * fame + each * (backers + 0.5))


def _within_balance(sizes: Floats, backers: Floats, usual: float) -> Floats:
    """By [side, item]. The backers' odds on a side, times the crowd's ratings on the others, are expected on it."""
    odds = backers / np.maximum(backers.sum(axis=0) - backers, 1e-9)
    expected = odds * (sizes.sum(axis=0) - sizes)
    room = (expected + np.clip(usual, 0.5, 1) * backers) * np.maximum(odds, 1)
    limits = BALANCE.free + BALANCE.slack * room
    return _share(sizes, limits * _leeway((sizes / limits).max(axis=0), 0.75), expected)


def _leeway(loads: Floats, quantile: float, weights: Floats | None = None) -> float:
    """A factor on a limit, from crowds' sizes over it. What is done in most weeks, or to many items, is normal.

    So where the established are only one circle among several, the other circles still count.
    """
    return max(HEADROOM * float(np.quantile(loads, quantile, weights=weights, method="inverted_cdf")), 1.0)


def _sums_between(keys: Indices, values: Floats, starts: Indices, stops: Indices) -> Floats:
    totals = np.cumulative_sum(values, include_initial=True)
    return np.asarray(totals[np.searchsorted(keys, stops)] - totals[np.searchsorted(keys, starts)])
