"""What surrounds every algorithm, over indices: the fallback, clipping, filtering and tie-breaking."""

from dataclasses import dataclass
from functools import cached_property, partial, reduce
from operator import or_
from typing import Any, NamedTuple

import numpy as np

from trustgraph._util.arrays import Array, Floats, Indices, Mask
from trustgraph._util.workers import Scheduler, run_stages
from trustgraph.data.clock import stray_dates
from trustgraph.data.interactions import Interactions, UserHistories
from trustgraph.models.base import Algorithm, Contribution, Settings, Stage, State
from trustgraph.models.baseline import Baseline, BaselineSettings
from trustgraph.models.crowd import Crowd
from trustgraph.models.pages import Page
from trustgraph.models.popularity import Popular, Trending, TrendingSettings
from trustgraph.sparse.csr import CSR, indptr_of
from trustgraph.trust.shilling.influence import Influence
lazy from trustgraph.models.people.ranker import PeopleRanker
lazy from trustgraph.models.people.training import learn_people

CANDIDATES = 100  # in a rating model's first round, from each of two sources; each later round doubles the total
MOST_EDGES_TO_OVERLAP = 3_000_000  # with more, a fit's stages take turns, so that their memory doesn't add up


class Answers(NamedTuple):
    ratings: Floats
    covered: Mask  # False where the fallback answered
    low: Floats | None
    high: Floats | None


def _influence_in(algorithm: Algorithm[Any]) -> Influence:
    """The plain models that others are measured against have no defence, in any answer."""
    plain = isinstance(algorithm, Baseline | Popular)
    return Influence.by_verdict(algorithm.interactions) if plain else algorithm.influence


def _people_stage(algorithm: Algorithm[Any]) -> Stage:
    return partial(learn_people, seed=algorithm.seed, influence=_influence_in(algorithm).users)


@dataclass(eq=False)
class PeopleWeights:
    """What ranks people to follow. It is learned at first use, or when the model is saved, and scorers share it."""

    fitted: Algorithm[Any] | None
    learned: State | None = None

    def state(self) -> State:
        if (fitted := self.fitted) is not None:
            self.learned = _people_stage(fitted)(fitted.interactions)
            self.fitted = None
        assert self.learned is not None
        return self.learned


@dataclass(frozen=True, eq=False)
class Scorer:
    algorithm: Algorithm[Any]
    fallback: Baseline
    scale: tuple[float, float]
    people_weights: PeopleWeights
    fitted_days: Floats | None = None  # the fit's dates, where the interactions are later

    @classmethod
    def fit(
        cls,
        kind: type[Algorithm[Any]],
        interactions: Interactions,
        settings: Settings,
        seed: int,
        scheduler: Scheduler = None,
    ) -> Scorer:
        algorithm = kind.fitted(interactions, settings, seed)
        stages = algorithm.stages()
        if scheduler is not None:  # the workers may be gone by its first use
            stages.append(_people_stage(algorithm))
        edges = sum(len(table.indices) for table in (interactions.ratings, interactions.seen, interactions.trust))
        parts = run_stages(stages, interactions, scheduler, overlap=edges <= MOST_EDGES_TO_OVERLAP)
        people = None if scheduler is None else parts.pop()
        if parts:
            algorithm = kind(interactions, settings, seed, reduce(or_, parts, algorithm.state))
        fallback = Baseline.fitted(interactions, BaselineSettings(), seed)
        return cls(algorithm, fallback, interactions.scale, PeopleWeights(None if people else algorithm, people))

    @property
    def interactions(self) -> Interactions:
        return self.algorithm.interactions

    def without_users(self, users: Indices) -> Scorer:
        return self.over(self.interactions.without_users(users))

    def over(self, interactions: Interactions) -> Scorer:
        """What was learned, with other data. Only a model that `ranks_new_data` can take new indices, for lists."""
        old, fallback = self.algorithm, self.fallback
        algorithm = type(old)(interactions, old.settings, old.seed, old.state)
        biases = np.pad(fallback.state["item_biases"], (0, interactions.n_items - self.interactions.n_items))
        state = fallback.state | {"item_biases": biases}
        fallback = Baseline(interactions, fallback.settings, fallback.seed, state)
        return Scorer(algorithm, fallback, self.scale, self.people_weights, self._days)

    @cached_property
    def influence(self) -> Influence:
        return _influence_in(self.algorithm)

    @cached_property
    def people(self) -> PeopleRanker:
        return PeopleRanker(self.interactions, self.people_weights.state(), self.influence.users)

    @cached_property
    def crowd(self) -> Crowd:
        trending = self.algorithm
        if not isinstance(trending, Trending):
            trending = Trending(self.interactions, TrendingSettings(), 0, {"strays": stray_dates(self._days)})
        return Crowd(trending, self.influence)

    @property
    def _days(self) -> Floats:
        """Only the fit's dates can be strays: the first rows after a long silence are new."""
        return self.interactions.dates.values if self.fitted_days is None else self.fitted_days

    def predict(self, query: UserHistories, rows: Indices, items: Indices) -> Answers:
        ratings, low, high = self.algorithm.predict(query, rows, items)
        missing = np.isnan(ratings)
        if missing.any():
            ratings = np.where(missing, self.fallback.predict(query, rows, items).ratings, ratings)
        ratings = np.clip(np.asarray(ratings, np.float64), *self.scale)
        if low is None or high is None:
            return Answers(ratings, ~missing, None, None)
        return Answers(ratings, ~missing, np.clip(low, self.scale[0], ratings), np.clip(high, ratings, self.scale[1]))

    def explain(self, query: UserHistories, item: int) -> list[Contribution]:
        """Contributions that add up to the prediction for the one user in `query`."""
        estimate = float(self.algorithm.predict(query, np.zeros(1, np.int64), np.array([item], np.int32)).ratings[0])
        if np.isnan(estimate):
            contributions = self.fallback.explain(query, item)
            estimate = sum(each.amount for each in contributions)
        else:
            contributions = self.algorithm.explain(query, item) or [Contribution("model", estimate)]
        clipped = float(np.clip(estimate, *self.scale)) - estimate
        return [*contributions, Contribution("scale", clipped)] if clipped else contributions

    def page(self, query: UserHistories, allowed: Mask, page: Page) -> CSR:
        return page.of(self.recommend(query, allowed, page.depth), self.interactions)

    def recommend(self, query: UserHistories, allowed: Mask, n: int) -> CSR:
        """Each user's best `n` allowed items, best first, without those the user has rated, seen or dismissed."""
        if not len(query.users):
            return CSR.empty(0)
        touched = query.touched()
        if (scores := self.algorithm.rank(query, allowed, n)) is None:
            return self._by_rating(query, touched, allowed, n)
        lists = scores.best(n)
        short = np.flatnonzero(lists.sizes() < n)
        if not len(short):
            return lists
        padded = [self._padded(lists, touched, row, allowed, n) for row in short.tolist()]
        return lists.with_rows(short, CSR.stacked(padded))

    @cached_property
    def _popularity(self) -> Array:
        """How many have rated or seen each item."""
        touched = np.concatenate([self.interactions.ratings.indices, self.interactions.seen.indices])
        return np.bincount(touched, minlength=self.interactions.n_items)

    @cached_property
    def _favourites(self) -> Indices:
        """Items by the fallback's rating, then by popularity."""
        means = self.fallback.item_means(np.arange(self.interactions.n_items))
        return np.lexsort((-self._popularity, -means)).astype(np.int32)

    def _by_rating(self, query: UserHistories, touched: CSR, allowed: Mask, n: int) -> CSR:
        """Round after round of candidates, each sorted by predicted rating, so that `n` changes no item's place."""
        candidates = self._candidates(query, touched, allowed, n)
        rows, items, rounds = candidates.row_indices(), candidates.indices, candidates.values
        ratings = self.predict(query, rows, items).ratings
        order = np.lexsort((-self._popularity[items], -ratings, rounds, rows))  # ratings often tie at the scale's top
        lists = CSR(candidates.indptr, items[order], ratings[order])
        if n > CANDIDATES:  # a later round may hold higher ratings, but scores never rise down a list
            for scores in np.split(lists.values, lists.indptr[1:-1]):
                np.minimum.accumulate(scores, out=scores)
        return lists.where(np.arange(len(rows)) - lists.indptr[rows] < n)

    def _candidates(self, query: UserHistories, touched: CSR, allowed: Mask, n: int) -> CSR:
        """The general favourites, and the items that most of a user's trustees have rated, each with its round."""
        favourites = self._favourites[allowed[self._favourites]]
        count = CANDIDATES << ((n - 1) // CANDIDATES).bit_length()
        picks, places = [], []
        for row in range(len(query.users)):
            own, (trustees, trust) = touched.row(row)[0], query.trust.row(row)
            nearby, votes = np.unique(self.interactions.ratings.take(trustees[trust > 0]).indices, return_counts=True)
            nearby = nearby[np.argsort(-votes, kind="stable")]
            sources = favourites[: count + len(own)], nearby[allowed[nearby]]
            first, second = (items[~np.isin(items, own)][:count] for items in sources)
            both, place = np.append(first, second), np.append(np.arange(len(first)), np.arange(len(second)))
            order = np.argsort(place, kind="stable")
            items, earliest = np.unique(both[order], return_index=True)
            picks.append(items)
            places.append(place[order[earliest]])
        rounds = np.ceil(np.log2(np.concatenate(places) // CANDIDATES + 1))
        return CSR(indptr_of(np.array([len(items) for items in picks])), np.concatenate(picks), rounds)

    def _padded(self, lists: CSR, touched: CSR, row: int, allowed: Mask, n: int) -> CSR:
        """One list, filled up with favourites at its lowest score."""
        items, scores = lists.row(row)
        free = allowed.copy()
        free[items] = free[touched.row(row)[0]] = False
        extra = self._favourites[free[self._favourites]][: n - len(items)]
        scores = np.append(scores, np.full(len(extra), scores[-1] if len(scores) else 0.0))
        return CSR(np.array([0, len(scores)]), np.append(items, extra), scores)
