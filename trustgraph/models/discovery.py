"""The part of `Model` that answers a site's other questions: for visitors, on an item's page, and what is trending."""

from functools import partial
from typing import Unpack

import numpy as np
import pandas as pd

from trustgraph._util.arrays import Floats, Indices, Mask
from trustgraph.data.ids import Id, Ids, as_id
from trustgraph.data.interactions import UserHistories
from trustgraph.errors import InputError
from trustgraph.models.core import Core
from trustgraph.models.crowd import best_items, distrusted
from trustgraph.models.evidence import Found, headlines
from trustgraph.models.filters import Filters
from trustgraph.models.headlines import Headline
from trustgraph.models.pages import Page
from trustgraph.models.visitors import Ratings, Visitor
from trustgraph.models.web_of_trust import friends_ratings, trending_in_web
from trustgraph.sparse.csr import CSR
lazy from trustgraph.models.similar import similarity


class Discovery(Core):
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
        **filters: Unpack[Filters],
    ) -> pd.DataFrame:
        """The top `n` items for an anonymous visitor, as the columns item, rank (from 1) and score. Nothing is stored.

        `ratings` maps items to the visitor's ratings, and the items in `liked` count as rated at the top of the scale.
        `seen` lists other items that they know, and `trusts` the users whom they follow. Unknown ids are ignored.
        The other options are those of `Model.recommend`.
        """
        page, allowed = Page(n, offset, diversity), self._allowed(filters)
        visitor = Visitor.of(ratings, liked, seen, trusts, self.user_ids, self.item_ids)
        query = visitor.query(self.scorer.interactions, self.scorer.crowd.last_day)
        lists = self.scorer.page(query, allowed, page)
        return self._frame(lists, offset, self._headlines(query, lists, visitor.ratings) if explain else None)

    def similar(
        self,
        item: Id,
        user: Id | None = None,
        n: int = 10,
        offset: int = 0,
        explain: bool = False,
        **filters: Unpack[Filters],
    ) -> pd.DataFrame:
        """The `n` items most like `item`, by who liked them and by category: item, rank (from 1) and score.

        Given a `user`, it leaves out what they have rated, seen or dismissed, and ignores the people they distrust.
        The other options are those of `Model.recommend`.
        """
        page, allowed, item = Page(n, offset), self._allowed(filters), as_id(item, "item")
        if item not in self.item_ids:
            raise InputError(f"There is no item {item!r} in the model's data.")
        index, query = self.item_ids.number(item), self._history(user)
        allowed[index] = False
        scores = similarity(self.scorer.crowd, self._items.categories, index, distrusted(query))
        lists = self._page(scores, allowed, query, page)
        if not explain:
            return self._frame(lists, offset, None)
        (evidence,) = self._evidence(query)
        audience = partial(evidence.shared_audience, anchor=index)
        category = partial(evidence.same_category, anchors=np.array([index]))
        return self._frame(lists, offset, headlines(lists.indices, audience, category, evidence.general))

    def trending(
        self, user: Id | None = None, n: int = 10, offset: int = 0, explain: bool = False, **filters: Unpack[Filters]
    ) -> pd.DataFrame:
        """The `n` items most liked lately, or with no dates ever, as the columns item, rank (from 1) and score.

        Given a `user`, what their web of trust has liked or seen lately comes first, and everyone's trend after it,
        without what they have rated, seen or dismissed. The other options are those of `Model.recommend`.
        """
        page, allowed, query = Page(n, offset), self._allowed(filters), self._history(user)
        scores, inside = trending_in_web(self.scorer.crowd, query)
        lists = self._page(scores, allowed, query, page)
        if not explain:
            return self._frame(lists, offset, None)

        def known(items: Indices) -> Found:
            return ((item, Headline("web_known", {})) for item in items.tolist())

        (evidence,), (near, far) = self._evidence(query), np.split(lists.indices, [inside[lists.indices].sum()])
        reasons = headlines(near, evidence.trustees_likes, evidence.web_likes, evidence.trustees_views, known)
        return self._frame(lists, offset, reasons + headlines(far, evidence.general))

    def friends_on(self, user: Id, item: Id) -> pd.DataFrame:
        """The people whom the `user` trusts directly and who rated the `item`: other, rating, at (UTC, or NaT).

        The most trusted come first, then the latest, with the undated last, then by id.
        """
        query, index = self._history(as_id(user, "user")), self.item_ids.number(as_id(item, "item"))
        people, trust, ratings, days = friends_ratings(query, self.scorer.interactions, index)
        others = np.array(self.user_ids.names(people), object)
        order = np.lexsort((others, -days, -trust))
        at = pd.DatetimeIndex((days[order] * 86_400e6).round().astype("datetime64[us]"), tz="UTC")
        return pd.DataFrame({"other": pd.array(others[order], dtype="str"), "rating": ratings[order], "at": at})

    def _history(self, user: Id | None) -> UserHistories:
        if user is None:
            return self.scorer.interactions.histories(np.array([self.user_ids.unknown_index]))
        return next(iter(self._groups([as_id(user, "user")], 1)))[1]

    def _page(self, scores: Floats, allowed: Mask, query: UserHistories, page: Page) -> CSR:
        allowed[query.touched().indices] = False
        return page.of(best_items(scores, allowed, page.end), self.scorer.interactions)
