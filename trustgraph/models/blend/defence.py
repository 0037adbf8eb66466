"""What a fit stores of everyone's influence, and what that becomes over later data."""

from collections.abc import Sequence
from zlib import crc32

import numpy as np

from trustgraph._util.arrays import Floats, Indices
from trustgraph.data.interactions import Interactions
from trustgraph.data.vocabulary import stable_keys
from trustgraph.models.base import State
from trustgraph.sparse.csr import CSR
from trustgraph.trust.shilling.influence import Influence, influence
from trustgraph.trust.shilling.standing import trust_credit


def learn_defence(interactions: Interactions, anchors: Sequence[str]) -> State:
    honest = _indices(interactions, anchors)
    credit = trust_credit(interactions, honest)
    users, shares = influence(interactions, honest, credit)
    return {"credit": credit, "users": users, "checksum": np.array(_checksum(interactions)), **shares.named("shares")}


def current_influence(interactions: Interactions, anchors: Sequence[str], state: State) -> Influence:
    """Over later data, only the flow of trust stays as it was fitted."""
    if state["checksum"] == _checksum(interactions):
        return Influence(state["users"], CSR.from_named("shares", state))
    return influence(interactions, _indices(interactions, anchors), state["credit"])


def extended_influence(interactions: Interactions, anchors: Sequence[str], fitted: Floats) -> Influence:
    """For a model that stored only a weight for each user: those stay, and newer accounts are limited as usual."""
    known, plain = len(fitted) - 1, Influence.by_verdict(interactions)
    users, shares = (
        influence(interactions, _indices(interactions, anchors)) if interactions.n_users > known + 1 else plain
    )
    users = np.where(interactions.verdicts, plain.users, np.append(fitted[:known], users[known:]))
    return Influence(users, shares.where(shares.row_indices() >= known))


def _indices(interactions: Interactions, ids: Sequence[str]) -> Indices:
    return np.flatnonzero(np.isin(interactions.user_keys[:-1], stable_keys(ids)))


def _checksum(data: Interactions) -> int:
    checksum = 0
    for array in (*data.ratings, *data.trust, *data.seen, *data.dismissed, data.dates.values, data.verdicts):
        checksum = crc32(np.ascontiguousarray(array), checksum)
    return checksum
