"""The part of `Graph` by which a moderator overrules the defence against fake accounts."""

import pandas as pd

from trustgraph.data.ids import Id, as_id
from trustgraph.service.connection import Connection
from trustgraph.store.moderation import VerdictEditor
from trustgraph.store.reading import read_verdicts


class Moderation(Connection):
    def vouch(self, user: Id) -> None:
        """Record that the `user` is genuine, however suspect they look. It replaces any earlier verdict."""
        VerdictEditor(self._database, self._home).set_verdict(as_id(user, "user"), "vouched")

    def discount(self, user: Id) -> None:
        """Record that the `user` is not to sway others' answers. It replaces any earlier verdict."""
        VerdictEditor(self._database, self._home).set_verdict(as_id(user, "user"), "discounted")

    def clear_verdict(self, user: Id) -> bool:
        """Take back a `vouch` or a `discount` of the `user`, and say whether there was one."""
        return VerdictEditor(self._database, self._home).clear_verdict(as_id(user, "user"))

    def verdicts(self) -> pd.DataFrame:
        """Every verdict, as the columns user and verdict ("vouched" or "discounted")."""
        return self._read_whole(lambda _: read_verdicts(self._database))
