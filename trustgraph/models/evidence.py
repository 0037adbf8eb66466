"""The facts about a list's items that its user may be told. Each is found for the whole list in one pass."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from trustgraph._util.arrays import Floats, Indices, Mask
from trustgraph.data.clock import today
from trustgraph.data.interactions import Interactions, UserHistories
from trustgraph.data.vocabulary import Vocabulary
from trustgraph.models.crowd import LIKE, LUKEWARM, VIEW, Crowd, trustees
from trustgraph.models.headlines import Headline
from trustgraph.models.web_of_trust import web_of
from trustgraph.sparse.csr import CSR
lazy from trustgraph.models.overlap import overlaps

MOST_ANCHORS = 100  # of a user's own items, that a listed one may be likened to
SEVERAL = 2
ANONYMOUS = 3  # so many unnamed people in a web of trust hide which of them it was
LIFT = 1.5  # similar items share this many times the people that chance would give them

type Found = Iterator[tuple[int, Headline]]  # by item
type Finder = Callable[[Indices], Found]


def headlines(items: Indices, *finders: Finder) -> list[Headline]:
    """For each item, the first headline that the finders give."""
    found, rest = dict[int, Headline](), items
    for finder in finders:
        if len(rest):
            found.update(finder(rest))
            rest = np.array([item for item in rest.tolist() if item not in found], np.int32)
    return [found.get(item) or Headline("none", {}) for item in items.tolist()]


@dataclass(frozen=True, eq=False)
class Evidence:
    """For the one user in `query`. Only their trustees are named, and nobody else's rating is given."""

    crowd: Crowd
    query: UserHistories
    catalogue: Interactions
    user_ids: Vocabulary
    category_ids: Vocabulary
    describe: Callable[[int], dict[str, Any]]  # an item's id and title
    stated: Mapping[int, float | None] = field(default_factory=dict)  # a visitor's ratings, as they gave them

    def personal(self) -> tuple[Finder, ...]:
        """The most telling first."""
        return (
            self.trustees_likes,
            self.similar_items,
            self.web_likes,
            self.trustees_views,
            self.general,
            lambda items: self.same_category(items, self._anchors[0]),
            lambda items: self.similar_items(items, least=1, lift=0),
        )

    def trustees_likes(self, items: Indices) -> Found:
        for item, cells, people in self._among(items, *self._trustees, LIKE):
            ratings = self.crowd.events.values[cells]
            other, rating = self.user_ids.ids[people[ratings.argmax()]], float(ratings.max())
            if len(cells) >= SEVERAL:
                yield item, Headline("trustees_liked", {"count": len(cells), "other": other})
            elif self._graded:
                yield item, Headline("trustee_rated", {"other": other, "rating": rating})
            else:
                yield item, Headline("trustee_liked", {"other": other})

    def trustees_views(self, items: Indices) -> Found:
        for item, _, people in self._among(items, *self._trustees, VIEW):
            yield item, Headline("trustee_seen", {"other": self.user_ids.ids[people[0]]})

    def web_likes(self, items: Indices) -> Found:
        for item, cells, _ in self._among(items, *web_of(self.query, self.crowd.interactions), LIKE):
            if len(cells) >= ANONYMOUS:
                yield item, Headline("web_liked", {"count": len(cells)})

    def similar_items(self, items: Indices, least: int = SEVERAL, lift: float = LIFT) -> Found:
        """The user's own item with the highest cosine, among those that share enough people with each."""
        anchors, ratings = self._anchors
        if not len(anchors):
            return
        shared, fans = overlaps(self.crowd, items, anchors, VIEW), self.crowd.fans
        products = np.maximum(np.outer(fans[items], fans[anchors]), 1)
        enough = (shared >= least) & (shared * self.crowd.n_active >= lift * products)
        cosines = enough * (shared - 0.5) / np.sqrt(products) * np.where(np.isnan(ratings), VIEW, LIKE)
        for item, best, found in zip(items.tolist(), cosines.argmax(axis=1), enough.any(axis=1), strict=True):
            if found:
                anchor = int(anchors[best])
                rating, data = self.stated.get(anchor, float(ratings[best])), self.describe(anchor)
                if rating is None or not (self._graded or np.isnan(rating)):
                    yield item, Headline("similar_to_liked", data)
                elif np.isnan(rating):
                    yield item, Headline("similar_to_seen", data)
                else:
                    yield item, Headline("similar_to_rated", data | {"rating": rating})

    def shared_audience(self, items: Indices, anchor: int) -> Found:
        liking, knowing = (overlaps(self.crowd, items, np.array([anchor]), least)[:, 0] for least in (LIKE, LUKEWARM))
        for item, count, known in zip(items.tolist(), liking.tolist(), knowing.tolist(), strict=True):
            if count >= SEVERAL:
                yield item, Headline("also_liked", self.describe(anchor) | {"count": count})
            elif known:
                yield item, Headline("same_audience", self.describe(anchor))

    def same_category(self, items: Indices, anchors: Indices) -> Found:
        theirs = self.catalogue.categories.take(anchors[::-1])
        examples = dict(zip(theirs.indices.tolist(), anchors[::-1][theirs.row_indices()].tolist(), strict=True))
        for item in items.tolist():
            if shared := examples.keys() & self.catalogue.categories.row(item)[0].tolist():
                data = self.describe(examples[min(shared)]) | {"category": self.category_ids.ids[min(shared)]}
                yield item, Headline("same_category", data)

    def general(self, items: Indices) -> Found:
        """What is true for everybody."""
        crowd, half_life = self.crowd, self.crowd.trending.settings.half_life
        audience = crowd.audience.take(items)
        warmths, released = crowd.warmths[audience.values], self.catalogue.released[items]
        likes, views = (audience.sums(warmths == each).astype(int).tolist() for each in (LIKE, VIEW))
        recent = audience.sums((warmths == LIKE) & crowd.lately[audience.values]).astype(int).tolist()
        new = (released >= crowd.last_day - half_life) & (released <= max(today(), crowd.last_day) + half_life)
        for place, item in enumerate(items.tolist()):
            if recent[place] >= SEVERAL:
                yield item, Headline("trending", {"count": recent[place], "days": half_life})
            elif new[place]:
                yield item, Headline("new_release", {"released": str(np.datetime64(int(released[place] // 1), "D"))})
            elif likes[place] >= SEVERAL:
                yield item, Headline("popular", {"count": likes[place]})
            elif views[place] >= SEVERAL:
                yield item, Headline("seen", {"count": views[place]})

    @property
    def _graded(self) -> bool:
        """Purchases and likes have one rating, and "gave it 1" would read as a dislike."""
        low, high = self.crowd.interactions.scale
        return low < high

    @cached_property
    def _trustees(self) -> tuple[Indices, Floats]:
        return trustees(self.query, self.crowd.interactions)

    @cached_property
    def _anchors(self) -> tuple[Indices, Floats]:
        """The user's likes and views, the best and latest first, with each rating or NaN. None is hidden."""
        query = self.query
        liked = query.ratings.where(query.ratings.values >= self.crowd.least_like)
        own = CSR(
            np.array([0, len(liked.indices) + len(query.seen.indices)]),
            np.append(liked.indices, query.seen.indices),
            np.append(liked.values, query.seen.values * np.nan),
        )
        shown: Mask = ~self.catalogue.hidden[own.indices] & (own.indices < self.catalogue.n_items - 1)
        own = own.where(shown).without(query.dismissed)
        order = np.lexsort((-query.dates.at(own.row_indices(), own.indices), -own.values))[:MOST_ANCHORS]
        return own.indices[order], own.values[order]

    def _among(
        self, items: Indices, people: Indices, weights: Floats, warmth: float
    ) -> Iterator[tuple[int, Indices, Indices]]:
        """Each item for which any of the people has just that warmth, with the events and people, weightiest first."""
        if not len(people):
            return
        audience = self.crowd.audience.take(items)
        places = np.minimum(np.searchsorted(people, audience.indices), len(people) - 1)
        kept = (people[places] == audience.indices) & (self.crowd.warmths[audience.values] == warmth)
        audience = audience._replace(indices=places).where(kept)
        for row in np.flatnonzero(audience.sizes()).tolist():
            places, cells = audience.row(row)
            order = np.argsort(-weights[places], kind="stable")
            yield int(items[row]), cells[order], people[places[order]]
