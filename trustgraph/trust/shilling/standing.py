"""What each account has earned: a standing, from its record and from the trust of established members."""

import numpy as np
lazy from scipy.sparse import csc_array

from trustgraph._util.arrays import Floats, Indices, Mask
from trustgraph.data.interactions import DISCOUNTED, VOUCHED, Interactions
from trustgraph.sparse.csr import CSR
from trustgraph.trust.shilling.flow import core_members, trust_flow

NEWCOMER, REGULAR, ESTABLISHED = range(3)

RECORD = 5  # ratings and views that make a regular,
TENURE = 90.0  # over this many days, or a quarter of the community's life if that is less
SEEDS, STEPS = 31, 8  # with fewer seeds, the median flow misses whole circles of a clustered network
LEAST_REACH = 8  # users; anchors whose trust reaches fewer are no guide
CREDIBLE = 0.8  # the flow, for each truster, that lets a user back others whoever those trusters are
FULL_VOTE = 0.1  # the flow along one statement that makes a whole backer
MOST_VOTES = 50  # of one backer, over all whom they trust
BACKERS = 2, 5  # an established account has a third of its trusters for backers, within these bounds
ROUNDS = 4  # in which those who have enough backers become backers


def standings(interactions: Interactions, credit: Floats, anchors: Indices) -> Indices:
    """NEWCOMER, REGULAR or ESTABLISHED for each user. `credit` is from `trust_credit`, of these data or earlier ones.

    A backer's credit is split among all whom they trust, so one who is bought or fooled can't establish a crowd.
    """
    trusted, verdicts = interactions.trusted, interactions.verdicts
    credit = np.pad(credit, (0, interactions.n_users - len(credit))) * (verdicts != DISCOUNTED)
    established = (_votes(trusted, credit).sum(axis=1) >= _backers_needed(trusted)) | (verdicts == VOUCHED)
    established[anchors] = True
    return np.where(established & (verdicts != DISCOUNTED), ESTABLISHED, has_record(interactions)).astype(np.int8)


def has_record(interactions: Interactions) -> Mask:
    """A rating or a view with no date counts as old."""
    dates, counts = interactions.dates, interactions.ratings.sizes() + interactions.seen.sizes()
    dated, spans = dates.sizes() > 0, np.zeros(len(counts))
    if not dated.any():
        return counts >= RECORD
    last, first = (end.reduceat(dates.values, dates.indptr[:-1][dated]) for end in (np.maximum, np.minimum))
    spans[dated] = last - first
    life = np.ptp(np.quantile(dates.values, [0.05, 0.95]))
    return np.asarray((counts >= RECORD) & ((spans >= min(TENURE, life / 4)) | (dates.sizes() < counts)))


def trust_credit(interactions: Interactions, anchors: Indices) -> Floats:
    """The trust that each user can pass on: what flows to them, if they have enough of it or enough backers.

    A Sybil ring has neither, since the little that reaches it is spread over its many statements.
    """
    trusted, known = interactions.trusted, interactions.verdicts != DISCOUNTED
    trusted = trusted if known.all() else trusted.where(known[trusted.row_indices()] & known[trusted.indices])
    flows = trust_flow(trusted, [anchors], STEPS) if len(anchors) else np.zeros(0)
    if np.count_nonzero(flows) < LEAST_REACH:
        seeds = core_members(interactions, 0.01 + has_record(interactions) * known, SEEDS)
        flows = trust_flow(trusted, list(seeds[:, None]), STEPS)
    flows *= len(trusted.indices) / max(flows.sum(), 1e-12)  # so that a typical statement carries 1
    votes, needed = _votes(trusted, flows), _backers_needed(trusted)
    credible = flows >= CREDIBLE * np.bincount(trusted.indices, minlength=len(flows))
    for _ in range(ROUNDS):
        credible |= votes @ credible >= needed
    return np.asarray(flows * credible)


def _votes(trusted: CSR, credit: Floats) -> csc_array[np.float64]:
    """[trustee, truster], from 0 to 1."""
    along = trusted.scaled(np.minimum(credit / FULL_VOTE, MOST_VOTES) / np.maximum(trusted.sums(), 1e-12))
    return along.with_values(np.minimum(along.values, 1)).to_scipy(len(credit)).T


def _backers_needed(trusted: CSR) -> Floats:
    return np.asarray(np.clip(np.bincount(trusted.indices, minlength=trusted.n_rows()) / 3, *BACKERS))
