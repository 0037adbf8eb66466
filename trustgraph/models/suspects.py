"""The discounted accounts as a moderator reads them: by campaign, with a reason in plain words."""

from math import ceil

import numpy as np
import pandas as pd

from trustgraph._util.arrays import Floats, Indices
from trustgraph.data.interactions import DISCOUNTED, Interactions
from trustgraph.data.vocabulary import Vocabulary
from trustgraph.sparse.csr import CSR
from trustgraph.trust.shilling.campaigns import campaigns
from trustgraph.trust.shilling.influence import Influence
from trustgraph.trust.shilling.standing import has_record

COLUMNS = frozendict(user="str", influence="float64", group="int64", reason="str", items="object")
NAMED_ITEMS = 3
LEAST_PULL = 0.25  # in standard deviations of all ratings, to be called up or down
BY_MODERATOR = "A moderator has discounted this account."
STANDINGS = "It has next to no record or trust.", "It has a record, but too few established members trust it."


def suspects(data: Interactions, influence: Influence, user_ids: Vocabulary, item_ids: Vocabulary) -> pd.DataFrame:
    (pushes, groups, pulls), regular = campaigns(data, influence), has_record(data).tolist()
    pulls = pulls / data.standardisation()[1]
    users, rows = np.flatnonzero(pushes.sizes()), list[tuple[str, float, int, str, list[str]]]()
    members = CSR.of(groups[users], users, 0.0, len(groups))
    largest_first = np.argsort(-members.sizes(), kind="stable")[: np.count_nonzero(members.sizes())]
    for number, group in enumerate(largest_first.tolist(), 1):
        some = members.row(group)[0]
        theirs = pushes.take(some)
        deed = _deed(theirs, pulls, item_ids)
        crowd = f"One of {len(some):,} accounts that" if len(some) > 1 else "An account that, amid a crowd,"
        when = _within(data.dates.take(some).at(theirs.row_indices(), theirs.indices))
        story = f"{crowd} {deed}{when}, far more than established members back."
        for row, user in enumerate(some.tolist()):
            reason, items = f"{story} {STANDINGS[regular[user]]}", item_ids.names(theirs.row(row)[0])
            rows.append((user_ids.ids[user], influence.users[user], number, reason, items))
    rows += [(user, 0.0, 0, BY_MODERATOR, []) for user in user_ids.names(np.flatnonzero(data.verdicts == DISCOUNTED))]
    return pd.DataFrame(rows, columns=list(COLUMNS)).astype(dict(COLUMNS))


def _deed(pushes: CSR, pulls: Floats, item_ids: Vocabulary) -> str:
    """Such as "rated dune and emma up"."""
    items, places = np.unique(pushes.indices, return_inverse=True)
    named: Indices = items[np.argsort(-np.bincount(places, pushes.values), kind="stable")[:NAMED_ITEMS]]
    names, rest = item_ids.names(named), len(items) - len(named)
    *first, last = [*names, f"{rest:,} more"] if rest else names
    listed = f"{', '.join(first)} and {last}" if first else last
    up, down = (bool(np.any(sign * pulls[named] >= LEAST_PULL)) for sign in (1, -1))
    if not (up or down):
        return f"flocked to {listed}"
    return f"rated {listed} {'up and down' if up and down else 'up' if up else 'down'}"


def _within(days: Floats) -> str:
    if np.isnan(days).any():
        return ""
    span = ceil(np.ptp(days))
    return f" within {span:,} days" if span > 1 else " within a day"
