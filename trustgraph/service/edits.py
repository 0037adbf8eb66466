"""The part of `Graph` that changes users' data."""

from collections.abc import Iterable
from datetime import date

from trustgraph.data.ids import Id, as_id
from trustgraph.service.connection import Connection
from trustgraph.store.edit_rows import Row, Table


class Edits(Connection):
    def put(self, table: Table, rows: Iterable[Row]) -> None:
        """Write all of the `rows` or none. The `table` is "ratings", "trust", "seen", "dismissed" or "items".

        A row is a dict of the arguments of `rate`, `trust`, `see`, `dismiss` or `put_item`. One for an edge may also
        have `at`, a datetime or its ISO text, and then gives way to a later edge.
        """
        self._editor.put(table, rows)

    def delete(self, table: Table, rows: Iterable[Row]) -> int:
        """Remove all of the `rows` from the `table` or none, and count those that it had. Only their ids matter."""
        return self._editor.delete(table, rows)

    def rate(self, user: Id, item: Id, rating: float) -> None:
        """Set the `user`'s `rating` of `item`. Either may be new."""
        self.put("ratings", [{"user": user, "item": item, "rating": rating}])

    def unrate(self, user: Id, item: Id) -> bool:
        """Remove the `user`'s rating of `item`, and say whether there was one."""
        return bool(self.delete("ratings", [{"user": user, "item": item}]))

    def trust(self, user: Id, other: Id, value: float = 1.0) -> None:
        """Set the `user`'s trust in `other` to a `value` from -1 to 1; 0 or less is distrust."""
        self.put("trust", [{"user": user, "other": other, "value": value}])

    def untrust(self, user: Id, other: Id) -> bool:
        """Remove the `user`'s statement about `other`, and say whether there was one."""
        return bool(self.delete("trust", [{"user": user, "other": other}]))

    def see(self, user: Id, item: Id) -> None:
        """Record that the `user` has viewed or bought `item`, unless they have rated it. Either may be new."""
        self.put("seen", [{"user": user, "item": item}])

    def unsee(self, user: Id, item: Id) -> bool:
        """Remove the record that the `user` has seen `item`, and say whether there was one."""
        return bool(self.delete("seen", [{"user": user, "item": item}]))

    def dismiss(self, user: Id, item: Id) -> None:
        """Record that the `user` isn't interested in `item`, which keeps it out of their lists. Either may be new."""
        self.put("dismissed", [{"user": user, "item": item}])

    def undismiss(self, user: Id, item: Id) -> bool:
        """Remove the `user`'s dismissal of `item`, and say whether there was one."""
        return bool(self.delete("dismissed", [{"user": user, "item": item}]))

    def put_item(
        self,
        item: Id,
        title: str | None = None,
        category: str | Iterable[str] | None = None,
        released: date | str | int | None = None,
        hidden: bool | None = None,
    ) -> None:
        """Add `item`, or change its details. None keeps a detail as it is, and "" removes it.

        `title` is text, `category` one name or several, and `released` a date or a year. No list holds a `hidden` item.
        """
        self.put(
            "items", [{"item": item, "title": title, "category": category, "released": released, "hidden": hidden}]
        )

    def delete_item(self, item: Id) -> bool:
        """Remove `item` with everyone's ratings, views and dismissals of it, and say whether the graph had it."""
        return bool(self.delete("items", [{"item": item}]))

    def forget(self, user: Id) -> None:
        """Remove the `user` from the graph and from answers at once, and from fitted files at the next fit.

        In an attached graph their node stays, and trustgraph never reads it again.
        """
        self._editor.forget(as_id(user, "user"))
