"""The part of `Graph` that changes users' data."""

from collections.abc import Iterable
from datetime import date

from trustgraph.data.ids import Id, as_id
from trustgraph.service.connection import Connection


class Edits(Connection):
    def rate(self, user: Id, item: Id, rating: float) -> None:
        """Set the `user`'s `rating` of `item`. Either may be new."""
        self._editor.rate(as_id(user, "user"), as_id(item, "item"), rating)

    def unrate(self, user: Id, item: Id) -> bool:
        """Remove the `user`'s rating of `item`, and say whether there was one."""
        return self._editor.remove("unrate", as_id(user, "user"), as_id(item, "item"))

    def trust(self, user: Id, other: Id, value: float = 1.0) -> None:
        """Set the `user`'s trust in `other` to a `value` from -1 to 1; 0 or less is distrust."""
        self._editor.trust(as_id(user, "user"), as_id(other, "user"), value)

    def untrust(self, user: Id, other: Id) -> bool:
        """Remove the `user`'s statement about `other`, and say whether there was one."""
        return self._editor.remove("untrust", as_id(user, "user"), as_id(other, "user"))

    def see(self, user: Id, item: Id) -> None:
        """Record that the `user` has viewed or bought `item`, unless they have rated it. Either may be new."""
        self._editor.mark("see", as_id(user, "user"), as_id(item, "item"))

    def unsee(self, user: Id, item: Id) -> bool:
        """Remove the record that the `user` has seen `item`, and say whether there was one."""
        return self._editor.remove("unsee", as_id(user, "user"), as_id(item, "item"))

    def dismiss(self, user: Id, item: Id) -> None:
        """Record that the `user` isn't interested in `item`, which keeps it out of their lists. Either may be new."""
        self._editor.mark("dismiss", as_id(user, "user"), as_id(item, "item"))

    def undismiss(self, user: Id, item: Id) -> bool:
        """Remove the `user`'s dismissal of `item`, and say whether there was one."""
        return self._editor.remove("undismiss", as_id(user, "user"), as_id(item, "item"))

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
        self._editor.put_item(as_id(item, "item"), title, category, released, hidden)

    def delete_item(self, item: Id) -> bool:
        """Remove `item` with everyone's ratings, views and dismissals of it, and say whether the graph had it."""
        return self._editor.delete_item(as_id(item, "item"))

    def forget(self, user: Id) -> None:
        """Remove the `user` from the graph and from answers at once, and from fitted files at the next fit."""
        self._editor.forget(as_id(user, "user"))
