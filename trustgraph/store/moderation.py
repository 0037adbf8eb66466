"""Writing moderators' verdicts, one at a time or as part of a load."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from trustgraph.data.dataset import Dataset
from trustgraph.data.table import counted
from trustgraph.errors import NotFoundError
from trustgraph.store.batches import write_batches
from trustgraph.store.edits import Editor
from trustgraph.store.lock import Lock
from trustgraph.store.reading import known_users
from trustgraph.store.state import keys_of


class VerdictEditor(Editor):
    def set_verdict(self, user: str, verdict: str) -> None:
        if not self._apply(
            "set_verdict", user=user, verdict=verdict, key=_keys([user])[0], user_key=keys_of([user]).item()
        ):
            raise NotFoundError(f"There is no user {user!r} in the graph.")

    def clear_verdict(self, user: str) -> bool:
        """A loaded verdict may name someone whom the graph lacks, and can be cleared all the same."""
        cleared = self._apply("clear_verdict", user=user, key=_keys([user])[0])
        if not cleared and not known_users(self._database, [user]):
            raise NotFoundError(f"There is no user {user!r} in the graph.")
        return bool(cleared)


def write_verdicts(lock: Lock, data: Dataset, load: str) -> Counter[str]:
    """How many of them were `new`, `changed`, and `unmatched` by any user."""
    if data.verdicts.empty:
        return Counter()
    users = data.verdicts["user"].tolist()
    rows = list(zip(users, data.verdicts["verdict"].tolist(), _keys(users), keys_of(users).tolist(), strict=True))

    def parameters(first: int, last: int) -> dict[str, Any]:
        return {"rows": rows[first:last], "load": load, "done": None}

    return write_batches(lock, "load_verdicts", np.ones(len(rows), np.int64), parameters, "Writing verdicts")


def unmatched_notes(count: int) -> list[str]:
    note = f"Kept {counted(count, 'verdict')} whose user isn't in the graph. A verdict counts once its user is."
    return [note] if count else []


def _keys(users: Sequence[str]) -> list[int]:
    """The hashes by which an unfinished load knows which verdicts were set or cleared since it began."""
    keys: list[int] = keys_of([f"verdict {user}" for user in users]).tolist()
    return keys
