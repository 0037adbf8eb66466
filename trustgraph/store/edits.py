"""Single changes to users' data. Each is one transaction, so what is acknowledged is stored."""

from math import isfinite
from numbers import Real
from pathlib import Path

from trustgraph.errors import InputError, StoreError
from trustgraph.store.database import Database
from trustgraph.store.item_details import stored_details
from trustgraph.store.lock import exclusive
from trustgraph.store.state import FORMAT, REPLACE, claim, edge_keys, keys_of, require_finished

TRIES = 10
TABLE_OF = {"unrate": "ratings", "untrust": "trust", "unsee": "seen", "undismiss": "dismissed"}


class Editor:
    def __init__(self, database: Database, home: Path) -> None:
        self._database, self._home = database, home

    def rate(self, user: str, item: str, rating: object) -> None:
        number = _number(rating, "rating")
        self._apply("rate", number, user=user, end=item, value=number)

    def trust(self, user: str, other: str, value: object) -> None:
        number = _number(value, "trust value")
        if not -1 <= number <= 1:
            raise InputError(f"The trust value {number:g} is outside -1 (distrust) to 1 (full trust).")
        if user == other:
            raise InputError(f"{user!r} can't trust themself: name another user.")
        self._apply("trust", user=user, end=other, value=number)

    def mark(self, command: str, user: str, item: str) -> None:
        """`command` is "see" or "dismiss"."""
        self._apply(command, user=user, end=item)

    def put_item(self, item: str, title: object, category: object, released: object, hidden: object) -> None:
        details = stored_details(title, category, released, hidden)
        changes = {getattr(self._database.schema, name): value for name, value in details.items()}
        self._apply("put_item", item=item, changes=changes, edited=[f"{name} {item}" for name in details])

    def delete_item(self, item: str) -> bool:
        return self._apply("delete_item", item=item)

    def remove(self, command: str, user: str, end: str) -> bool:
        """`command` is a key of `TABLE_OF`."""
        key = edge_keys(TABLE_OF[command], keys_of([user]), keys_of([end])).item()
        return self._apply(command, user=user, end=end, key=key)

    def forget(self, user: str) -> None:
        """The state lists a hash of the id until the next fit, so that every reader masks the user in fitted files."""
        if not self._apply("forget", user=user, key=keys_of([user]).item()):
            raise InputError(f"There is no user {user!r}.")

    def _apply(self, name: str, rating: float | None = None, **parameters: object) -> bool:
        """The statement checks the state itself. When it declines, this finds out why, and mends what it can."""
        for _ in range(TRIES):
            if made := self._database.edit(name, format=FORMAT, **parameters):
                return bool(made[0][0])
            state = claim(self._database)
            require_finished(state, REPLACE)  # finishing it would delete the change
            if state.frozen:
                with exclusive(
                    self._database, self._home, name.replace("_", "-")
                ):  # the replacement ends, or turns out to be dead
                    continue
            if rating is not None and (scale := state.scales.rating) and not scale[0] <= rating <= scale[1]:
                raise InputError(
                    f"The rating {rating:g} is outside the graph's scale, {scale[0]:g} to {scale[1]:g}. "
                    "A load with --rating-scale LOW HIGH widens it."
                )
        raise StoreError("The (:Trustgraph) node keeps refusing changes. If it was edited by hand, undo the edit.")


def _number(value: object, what: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not isfinite(value):
        raise InputError(f"The {what} must be a number, not {value!r}.")
    return float(value)
