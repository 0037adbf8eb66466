"""What any client has changed in the graph since a snapshot of it, with no help from that client.

The server sums sin(a·node + b·value + days + kind) over each user's edges, where node numbers the edge's end. The same
sum over the snapshot's arrays shows whose rows to fetch. So nothing is stored for this, and a row that was read
in the middle of a change is mended the next time.

That quick sum takes in doubled and invalid edges, so their users never match. Where many differ, the server sums
again for those alone, as a read would see them.
"""

from collections.abc import Callable
from itertools import batched, compress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from trustgraph._util.arrays import Floats
from trustgraph.data.ids import is_id
from trustgraph.data.interactions import Interactions
from trustgraph.data.scales import Range
from trustgraph.data.vocabulary import Vocabulary
from trustgraph.sparse.csr import CSR
from trustgraph.store.database import Database
from trustgraph.store.exclusion import excluded_among
from trustgraph.store.item_details import ItemDetails, details_of
from trustgraph.store.raw_rows import ANY_RATING
from trustgraph.store.reading import pages_of

BY_NODE, BY_VALUE = 0.7548776662466927, 0.5698402909980532  # irrational, so that no two changes cancel
ROUNDING = 1e-9
FEW_USERS = 50  # fetching so many costs less than a second sum
USERS_PER_SUM = 2_000  # the server holds their edges


class Nodes(NamedTuple):
    """The users or the items, as one pass over the graph found them."""

    ids: list[str]
    numbers: list[int]  # the server's own
    details: list[Any]  # a row for each item that has more than an id and a title

    def numbers_by_index(self, vocabulary: Vocabulary) -> Floats:
        """NaN where the graph has no such node."""
        numbers = np.full(len(vocabulary) + 1, np.nan)
        numbers[vocabulary.numbers(self.ids)] = self.numbers
        numbers[-1] = np.nan
        return numbers


def scan_items(database: Database, check: Callable[[], None]) -> Nodes:
    """`check` is called after each statement, and may raise to end the scan."""
    return _scan(database, "page_of_item_nodes", database.schema.items.before_first_id, check)


def changed_users(
    database: Database,
    items: Nodes,
    data: Interactions,
    user_ids: Vocabulary,
    item_ids: Vocabulary,
    scale: Range | None,
    check: Callable[[], None],
) -> list[str]:
    """Those whose edges may not be the ones in `data`, whether they are new, still there or gone."""
    users = _scan(database, "page_of_user_nodes", database.schema.users.before_first_id, check)
    people, things = users.numbers_by_index(user_ids), items.numbers_by_index(item_ids)
    tables = {
        "rating_checksums": (data.ratings, data.dates, things),
        "trust_checksums": (data.trust, data.trust_dates, people),
        "seen_checksums": (data.seen, data.dates, things),
        "dismissal_checksums": (data.dismissed, CSR.empty(data.n_users), things),
    }
    differing, gone, expected = _compared(database, users, people, user_ids, tables, check)
    if len(differing) > FEW_USERS:
        excluded = excluded_among(database, users.ids)
        nodes_excluded = [number for user, number in zip(users.ids, users.numbers, strict=True) if user in excluded]
        tidy = _tidy_checksums(database, differing, scale or ANY_RATING, nodes_excluded, check)
        same = np.abs(expected[user_ids.numbers(differing)] - tidy) < ROUNDING
        differing = list(compress(differing, (~same).tolist()))
    return [*differing, *gone]


def changed_trusters(database: Database, data: Interactions, user_ids: Vocabulary) -> list[str]:
    """As `changed_users`, for trust alone. It includes everyone who has an invalid or doubled edge."""
    users = _scan(database, "page_of_user_nodes", database.schema.users.before_first_id, lambda: None)
    people = users.numbers_by_index(user_ids)
    tables = {"trust_checksums": (data.trust, data.trust_dates, people)}
    differing, gone, _ = _compared(database, users, people, user_ids, tables, lambda: None)
    return [*differing, *gone]


def changed_items(
    items: Nodes, before: Nodes | None, data: Interactions, item_ids: Vocabulary
) -> tuple[dict[str, ItemDetails], list[str]]:
    """The details of the items that are new or may differ from `data`, and the ids that the graph no longer has.

    `before` is the scan that `data` was last updated from, if any.
    """
    if before is None:
        described = (data.categories.sizes() > 0) | data.hidden | ~np.isnan(data.released)
        old: dict[str, Any] = dict.fromkeys(item_ids.names(np.flatnonzero(described)))
    else:
        old = {row[0]: row for row in before.details}
    rows = [row for row in items.details if old.pop(row[0], None) != row]
    new = compress(items.ids, (item_ids.numbers(items.ids) == item_ids.unknown_index).tolist())
    details = dict.fromkeys([*old, *new], ItemDetails()) | details_of(rows)
    gone = item_ids.names(np.flatnonzero(np.isnan(items.numbers_by_index(item_ids)[:-1])))
    return {item: each for item, each in details.items() if is_id(item)}, gone


def _compared(
    database: Database,
    users: Nodes,
    people: Floats,
    user_ids: Vocabulary,
    tables: dict[str, tuple[CSR, CSR, Floats]],
    check: Callable[[], None],
) -> tuple[list[str], list[str], Floats]:
    """The users whose quick sums differ, those who are gone, and the sum that is expected at each index.

    `tables` has, by statement, the edges, their dates and their ends' numbers. `people` has the users' own numbers.
    """
    numbers, places = np.unique(np.array(users.numbers, np.int64), return_inverse=True)  # one may come twice
    found, expected = np.zeros(len(numbers) + 1), np.zeros(len(people))
    for kind, (name, (edges, dates, nodes)) in enumerate(tables.items()):
        ((starts, checksums),) = database.read(name, kind=kind, by_node=BY_NODE, by_value=BY_VALUE)
        found[pd.Index(numbers).get_indexer(pd.Index(starts))] += checksums  # the last place is for non-users
        days = dates.at(edges.row_indices(), edges.indices, 0.0) if len(dates.indices) else 0.0
        expected += edges.sums(np.sin(nodes[edges.indices] * BY_NODE + edges.values * BY_VALUE + days + kind))
        check()
    same = np.abs(expected[user_ids.numbers(users.ids)] - found[places]) < ROUNDING
    gone = user_ids.names(np.flatnonzero(np.isnan(people) & (expected != 0)))
    differing = {*filter(is_id, compress(users.ids, (~same).tolist()))}
    return sorted(differing - excluded_among(database, differing)), gone, expected


def _tidy_checksums(
    database: Database, users: list[str], scale: Range, excluded: list[int], check: Callable[[], None]
) -> list[float]:
    given = {"low": scale[0], "high": scale[1], "excluded": excluded, "by_node": BY_NODE, "by_value": BY_VALUE}
    sums: dict[str, float] = {}
    for page in batched(database.schema.users.stored_ids(users), USERS_PER_SUM, strict=False):
        sums.update(zip(*database.read("tidy_checksums", users=page, trust_only=False, **given)[0], strict=True))
        check()
    return [sums.get(user, 0.0) for user in users]


def _scan(database: Database, name: str, after: str | int, check: Callable[[], None]) -> Nodes:
    nodes = Nodes([], [], [])
    for ids, numbers, details in pages_of(database, name, after):
        nodes.ids.extend(ids)
        nodes.numbers.extend(numbers)
        nodes.details.extend(details)
        check()
    return nodes
