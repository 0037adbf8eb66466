"""The part of `Graph` that answers a site's other questions. Like `recommend`, they follow the graph as it is now."""

from typing import Unpack

import pandas as pd

from trustgraph.data.frames import Columns, columns_of, frame_of
from trustgraph.data.ids import Id, Ids, as_id, listed_ids
from trustgraph.errors import NotFoundError
from trustgraph.models.filters import Filters
from trustgraph.models.model import Model
from trustgraph.models.visitors import Ratings
from trustgraph.service.questions import Questions
from trustgraph.store import reading


class Discovery(Questions):
    def recommend_for(
        self,
        ratings: Ratings | None = None,
        seen: Ids | None = None,
        trusts: Ids | None = None,
        n: int = 10,
        offset: int = 0,
        diversity: float = 0.0,
        explain: bool = False,
        *,
        liked: Ids | None = None,
        model: str | None = None,
        **filters: Unpack[Filters],
    ) -> pd.DataFrame:
        """As `Model.recommend_for`, with everyone's current data, and title and category. `model` names a fit."""
        seen, trusts, liked = (  # the question may be asked again, when an iterator would be empty
            None if ids is None else listed_ids(ids, what)
            for ids, what in ((seen, "item"), (trusts, "user"), (liked, "item"))
        )

        def ask(live: Model, filters: Filters) -> Columns:
            return columns_of(
                live.recommend_for(ratings, seen, trusts, n, offset, diversity, explain, liked=liked, **filters)
            )

        return frame_of(self._lists([], model)[0].titled_lists([], ask, filters))

    def similar(
        self,
        item: Id,
        user: Id | None = None,
        n: int = 10,
        offset: int = 0,
        explain: bool = False,
        *,
        model: str | None = None,
        **filters: Unpack[Filters],
    ) -> pd.DataFrame:
        """As `Model.similar`, with everyone's current data, and title and category. `model` names a fit."""
        item = as_id(item, "item")
        live, rows = self._lists([] if user is None else [as_id(user, "user")], model)
        if item not in live.model.item_ids or item in live.snapshot.deleted:
            self.require(items=[item])
            if item not in (live := live.caught_up()).model.item_ids:
                raise NotFoundError(f"The item {item!r} is newer than the {live.model.name} model. Fit it again.")

        def ask(live: Model, filters: Filters) -> Columns:
            return columns_of(live.similar(item, user, n, offset, explain, **filters))

        return frame_of(live.titled_lists(rows, ask, filters))

    def trending(
        self,
        user: Id | None = None,
        n: int = 10,
        offset: int = 0,
        explain: bool = False,
        *,
        model: str | None = None,
        **filters: Unpack[Filters],
    ) -> pd.DataFrame:
        """As `Model.trending`, with everyone's current data, and title and category. `model` names a fit."""

        def ask(live: Model, filters: Filters) -> Columns:
            return columns_of(live.trending(user, n, offset, explain, **filters))

        live, rows = self._lists([] if user is None else [as_id(user, "user")], model)
        return frame_of(live.titled_lists(rows, ask, filters))

    def people(
        self, users: Ids, n: int = 10, offset: int = 0, explain: bool = False, *, model: str | None = None
    ) -> pd.DataFrame:
        """As `Model.people`, with everyone's current data. `model` names a fit."""
        names = list(dict.fromkeys(listed_ids(users, "user")))
        live, rows = self._lists(names, model)
        return live.over(rows).people(names, n, offset, explain)

    def friends_on(self, user: Id, item: Id) -> pd.DataFrame:
        """As `Model.friends_on`, from the graph itself. It needs no fit."""
        scale = self._read_state().scales.rating
        found = reading.trustees_ratings(self._database, as_id(user, "user"), as_id(item, "item"), scale)
        found = found.sort_values(["trust", "at", "other"], ascending=[False, False, True], ignore_index=True)
        return found.drop(columns="trust")

    def suspects(self, *, model: str | None = None) -> pd.DataFrame:
        """As `Model.suspects`, with everyone's current data and verdicts. `model` names a fit."""
        return self._lists([], model, exact=True)[0].model.suspects()
