"""Changes to users' data. Each batch is one transaction, so what is acknowledged is stored, and all of it."""

from collections.abc import Iterable
from pathlib import Path

from trustgraph.errors import InputError, NotFoundError, StoreError
from trustgraph.store.database import Database
from trustgraph.store.edit_rows import EdgeRow, Row, Table, edge_rows, id_rows, item_rows
from trustgraph.store.lock import exclusive
from trustgraph.store.state import (
    FORMAT,
    REPLACE,
    claim,
    edge_keys,
    keys_of,
    read_state,
    require_finished,
    require_own_data,
)

TRIES = 10
WHEN_ATTACHED = {"forget": "exclude", "set_verdict": "set_verdict", "clear_verdict": "clear_verdict"}  # and no others


class Editor:
    def __init__(self, database: Database, home: Path) -> None:
        self._database, self._home = database, home

    def put(self, table: Table, rows: Iterable[Row]) -> None:
        self.require_own_data()
        if table != "items":
            edges = edge_rows(table, rows)
            self._apply(f"put_{table}", edges if table == "ratings" else (), rows=[*map(list, edges)])
            return
        items = item_rows(rows)
        self._apply("put_items", rows=items, edited=[f"{name} {item}" for item, each in items for name in each])

    def delete(self, table: Table, rows: Iterable[Row]) -> int:
        """Says how many of the rows the graph had."""
        self.require_own_data()
        ids = id_rows(table, rows)
        if table == "items":
            return self._apply("delete_items", items=[item for (item,) in ids])
        keys = edge_keys(table, keys_of([user for user, _ in ids]), keys_of([end for _, end in ids]))
        return self._apply(f"delete_{table}", rows=ids, keys=keys.tolist())

    def forget(self, user: str) -> None:
        """The state lists a hash of the id until the next fit, so that every reader masks the user in fitted files."""
        if not self._apply("forget", user=user, key=keys_of([user]).item()):
            raise NotFoundError(f"There is no user {user!r}.")

    def require_own_data(self) -> None:
        """It asks only a graph that was attached when last seen. If one has been since, the statement declines."""
        if self._database.schema.attached:
            require_own_data(read_state(self._database))

    def _apply(self, name: str, ratings: Iterable[EdgeRow] = (), **parameters: object) -> int:
        """The statement checks the state itself. When it declines, this finds out why, and mends what it can."""
        for _ in range(TRIES):
            schema = self._database.schema
            if (statement := WHEN_ATTACHED.get(name) if schema.attached else name) is None:
                self.require_own_data()
                continue
            if made := self._database.under(schema).edit(
                statement, format=FORMAT, mapping=schema.mapping, **parameters
            ):
                return int(made[0][0])
            state = claim(self._database)
            require_finished(state, REPLACE)  # finishing it would delete the change
            if state.frozen:
                with exclusive(self._database, self._home, "edit"):  # the replacement ends, or turns out to be dead
                    continue
            for user, item, rating, _ in ratings:
                if (scale := state.scales.rating) and not scale[0] <= rating <= scale[1]:
                    raise InputError(
                        f"The rating {rating:g} is outside the graph's scale, {scale[0]:g} to {scale[1]:g}: "
                        f"{user!r} gave it to {item!r}. A load with --rating-scale LOW HIGH widens the scale."
                    )
        raise StoreError("The (:Trustgraph) node keeps refusing changes. If it was edited by hand, undo the edit.")
