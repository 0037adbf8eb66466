"""Single changes to users' data. Each is one transaction, so what is acknowledged is stored."""

from math import isfinite
from numbers import Real

import numpy as np

from trustgraph.data.vocabulary import stable_keys
from trustgraph.errors import InputError
from trustgraph.store.database import Database
from trustgraph.store.state import REPLACE, GraphState, claim, require_finished


def rate(database: Database, user: str, item: str, rating: object) -> None:
    number, scale = _number(rating, "rating"), _writable(database).scales.rating
    if scale and not scale[0] <= number <= scale[1]:
        raise InputError(
            f"The rating {number:g} is outside the graph's scale, {scale[0]:g} to {scale[1]:g}. "
            "A load with --rating-scale LOW HIGH widens it."
        )
    database.write("rate", user=user, item=item, rating=number)


def trust(database: Database, user: str, other: str, value: object) -> None:
    number = _number(value, "trust value")
    if not -1 <= number <= 1:
        raise InputError(f"The trust value {number:g} is outside -1 (distrust) to 1 (full trust).")
    if user == other:
        raise InputError(f"{user!r} can't trust themself: name another user.")
    _writable(database)
    database.write("trust", user=user, other=other, value=number)


def remove(database: Database, name: str, **ends: str) -> bool:
    """Run `unrate` or `untrust`, and say whether there was such an edge."""
    _writable(database)
    return bool(database.write(name, **ends)[0][0])


def forget(database: Database, user: str) -> None:
    """The state lists a hash of the id until the next fit, so that every reader masks the user in fitted files."""
    _writable(database)
    if not database.write("forget", user=user, key=int(stable_keys([user]).view(np.int64)[0])):
        raise InputError(f"There is no user {user!r}.")


def _writable(database: Database) -> GraphState:
    state = claim(database)
    require_finished(state, REPLACE)  # finishing it would delete the change
    return state


def _number(value: object, what: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not isfinite(value):
        raise InputError(f"The {what} must be a number, not {value!r}.")
    return float(value)
