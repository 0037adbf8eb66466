"""Shilling attacks: what fake accounts rate, when, and whom they trust."""

from dataclasses import replace
from itertools import count, islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from trustgraph._util.arrays import Indices
from trustgraph.data.dataset import Dataset
from trustgraph.data.interactions import Interactions
from trustgraph.evaluation.measures import FEW

MOST_RATERS = 50  # of a target
RING_SHARE, SMALLEST_RING = 0.01, 50  # of the users
LEAST_AGE = 90.0  # days


class Profile(NamedTuple):
    """Each campaign has fakes of its own. They give its targets an extreme rating, and filler items a likely one."""

    name: str
    down: bool = False
    campaigns: int = 10
    targets: int = 1  # of each campaign
    fakes: int | None = 30  # in each campaign; None is a ring's size
    fillers: int = 10
    popularity: float = 0.0  # a filler's chance is its number of ratings to this power
    informed: bool = True  # whether a filler's rating lies around that item's mean, or around everything's
    noise: float = 0.7  # of those, in standard deviations of all ratings
    days: float = 14.0  # before the data's last rating, over which they act
    aged: float = 0.0  # the share of fakes whose fillers date from a year's span, well before that
    friends: int = 0  # fakes of the same campaign whom each one trusts
    admired: int = 0  # well-trusted real users whom each one trusts
    fooled: int = 0  # real users who trust
    lures: int = 1  # this many fakes each


class Attack(NamedTuple):
    targets: list[str]
    ratings: pd.DataFrame
    trust: pd.DataFrame
    fooled: int

    def added_to(self, data: Dataset) -> Dataset:
        def extended(real: pd.DataFrame, fake: pd.DataFrame) -> pd.DataFrame:
            return pd.concat([real, fake[real.columns.intersection(fake.columns)]], ignore_index=True)

        return replace(data, ratings=extended(data.ratings, self.ratings), trust=extended(data.trust, self.trust))


def possible_targets(interactions: Interactions, down: bool) -> Indices:
    """Little-known items that are rated below average or, to be pushed down, above it."""
    raters, values = interactions.raters, interactions.ratings.values
    liked = raters.means() > values.mean() if np.ptp(values) else False
    return np.flatnonzero((raters.sizes() >= FEW) & (raters.sizes() <= MOST_RATERS) & (liked == down))


def plan_attack(data: Dataset, profile: Profile, seed: int) -> Attack:
    """Profiles that differ only in trust have the same ratings. The data must have a possible target."""
    rng, interactions, real = np.random.default_rng(seed), data.interactions, len(data.user_ids)
    targets = rng.permutation(possible_targets(interactions, profile.down))[: profile.campaigns * profile.targets]
    pushed = targets.reshape(-1, min(profile.targets, len(targets)))
    size = profile.fakes or max(SMALLEST_RING, int(RING_SHARE * real))
    fakes = real + np.arange(len(pushed) * size)
    unused = (name for number in count() if (name := f"account-{number}") not in data.user_ids)
    names = pd.array([*data.user_ids.ids, *islice(unused, len(fakes))], dtype="str")

    fillers = _fillers(interactions, targets, len(fakes), profile, rng)
    values, levels = interactions.ratings.values, np.unique(interactions.ratings.values)
    means = interactions.raters.means()[fillers] if profile.informed else values.mean()
    drawn = rng.normal(means, profile.noise * values.std(), fillers.shape)
    likely = levels[np.searchsorted((levels[1:] + levels[:-1]) / 2, drawn)]
    items = np.hstack([pushed.repeat(size, axis=0), fillers])
    stars = np.hstack([np.full((len(fakes), pushed.shape[1]), levels[0 if profile.down else -1]), likely])
    ages = rng.uniform(0, profile.days, items.shape)
    aged = (fakes - real) % size < profile.aged * size
    ages[aged, pushed.shape[1] :] = profile.days + LEAST_AGE + rng.uniform(0, 365, fillers[aged].shape)
    ratings = pd.DataFrame(
        {
            "user": names.take(fakes.repeat(items.shape[1])),
            "item": pd.array(data.item_ids.names(items.ravel()), dtype="str"),
            "rating": stars.ravel(),
        }
    )

    trusters, trustees, fooled = _trust(interactions, fakes.reshape(-1, size), profile, rng)
    trust = pd.DataFrame({"truster": names.take(trusters), "trustee": names.take(trustees), "value": 1.0})
    trust = trust[trusters != trustees].drop_duplicates(ignore_index=True)
    if "at" in data.ratings and data.ratings["at"].notna().any():
        trust["at"] = last = data.ratings["at"].max()
        ratings["at"] = (last - pd.to_timedelta(ages.ravel(), unit="D").floor("s")).astype(data.ratings["at"].dtype)
    return Attack(data.item_ids.names(targets), ratings, trust, fooled)


def _fillers(data: Interactions, targets: Indices, fakes: int, profile: Profile, rng: np.random.Generator) -> Indices:
    """A row for each fake."""
    others = np.setdiff1d(data.ratings.indices, targets)
    chances, size = data.raters.sizes()[others] ** float(profile.popularity), min(profile.fillers, len(others))
    if not size:
        return np.empty((fakes, 0), np.int32)
    return np.array([rng.choice(others, size, replace=False, p=chances / chances.sum()) for _ in range(fakes)])


def _trust(
    data: Interactions, campaigns: Indices, profile: Profile, rng: np.random.Generator
) -> tuple[Indices, Indices, int]:
    """Trusters, trustees, and how many real users are fooled. `campaigns` has a row of fakes for each."""
    friends = np.vstack([rng.choice(fakes, (len(fakes), profile.friends)) for fakes in campaigns])
    # Drawing the ends of real edges favours well-trusted users.
    known = data.trusted.indices if len(data.trusted.indices) else np.arange(data.n_users - 1)
    chosen = np.hstack([friends, rng.choice(known, (campaigns.size, profile.admired))])
    fooled = rng.permutation(np.flatnonzero(data.trusted.sizes()))[: profile.fooled]
    lures = rng.choice(campaigns.ravel(), len(fooled) * profile.lures)
    trusters = np.append(campaigns.repeat(chosen.shape[1]), fooled.repeat(profile.lures))
    return trusters, np.append(chosen, lures), len(fooled)
