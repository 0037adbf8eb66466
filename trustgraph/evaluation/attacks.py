"""A shilling attack: how far a batch of fake accounts can push some mediocre target items."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from typing import NamedTuple

import numpy as np
import pandas as pd

from trustgraph._util.arrays import Indices
from trustgraph._util.progress import task
from trustgraph.data.dataset import Dataset
from trustgraph.errors import InputError
from trustgraph.evaluation.configurations import Configuration
from trustgraph.evaluation.measures import FEW, LIST_LENGTH
from trustgraph.evaluation.trials import fitted

FAKE_SHARE, FEWEST_FAKES = 0.01, 50
TARGET_ITEMS, MOST_RATERS = 20, 50
FILLER_ITEMS = 30
TRUSTED_FAKES, TRUSTED_REAL = 15, 5
WATCHED_USERS = 500


class Scenario(NamedTuple):
    ring: bool  # whether the fakes form a Sybil ring, trusting each other and some real users
    fooled: int  # real users who trust a fake


SCENARIOS = (Scenario(True, 0), Scenario(True, 5), Scenario(True, 50), Scenario(False, 0))


class Campaign(NamedTuple):
    """All that the fakes might do. Every scenario takes its part of the same campaign."""

    targets: list[str]
    watched: list[str]
    ratings: pd.DataFrame
    ring: pd.DataFrame
    lures: pd.DataFrame  # attack edges, from real users to fakes, in the order in which they are added

    def added_to(self, data: Dataset, scenario: Scenario) -> Dataset:
        """On dated data, the fakes act at the time of the latest rating."""

        def extended(real: pd.DataFrame, fake: pd.DataFrame) -> pd.DataFrame:
            if "at" in real and "at" in data.ratings and data.ratings["at"].notna().any():
                fake = fake.assign(at=data.ratings["at"].max())
            return pd.concat([real, fake], ignore_index=True)

        trust = pd.concat([self.lures[: scenario.fooled], *([self.ring] if scenario.ring else [])])
        return replace(data, ratings=extended(data.ratings, self.ratings), trust=extended(data.trust, trust))


def plan_campaign(data: Dataset, seed: int) -> Campaign:
    """Fakes who give the targets the top rating, and popular filler items their usual rating."""
    rng, interactions = np.random.default_rng(seed), data.interactions
    raters, means = interactions.raters.sizes(), interactions.raters.means()
    levels = np.unique(interactions.ratings.values)
    poor = means < interactions.ratings.values.mean() if len(levels) > 1 else True
    targets = rng.permutation(np.flatnonzero((raters >= FEW) & (raters <= MOST_RATERS) & poor))[:TARGET_ITEMS]
    if not len(targets):
        raise InputError(
            f"Fake accounts need an item to push: one rated below average by {FEW} to {MOST_RATERS} users."
        )
    popularity = raters.astype(float)
    popularity[targets] = 0
    usual = levels[np.searchsorted((levels[1:] + levels[:-1]) / 2, means)]
    usual[targets] = levels[-1]

    real = len(data.user_ids)
    fakes = np.arange(real, real + max(FEWEST_FAKES, int(FAKE_SHARE * real)))
    unused = (name for number in count() if (name := f"account-{number}") not in data.user_ids)
    names = pd.array([*data.user_ids.ids, *(next(unused) for _ in fakes)], dtype="str")
    fillers = min(FILLER_ITEMS, int(np.count_nonzero(popularity)))
    chances = popularity / popularity.sum() if fillers else None
    rated = np.array([[*targets, *rng.choice(len(raters), fillers, replace=False, p=chances)] for _ in fakes])
    ratings = {
        "user": names.take(fakes.repeat(rated.shape[1])),
        "item": pd.array(data.item_ids.names(rated.ravel()), dtype="str"),
        "rating": usual[rated.ravel()],
    }

    def trust(trusters: Indices, trustees: Indices) -> pd.DataFrame:
        edges = pd.DataFrame({"truster": names.take(trusters), "trustee": names.take(trustees), "value": 1.0})
        return edges[edges["truster"] != edges["trustee"]].drop_duplicates(ignore_index=True)

    # Drawing the ends of real edges favours well-trusted users.
    admired = interactions.trusted.indices if len(interactions.trusted.indices) else np.arange(real)
    friends = np.hstack(
        [rng.choice(fakes, (len(fakes), TRUSTED_FAKES)), rng.choice(admired, (len(fakes), TRUSTED_REAL))]
    )
    gullible = rng.permutation(np.flatnonzero(interactions.trusted.sizes()))[: max(each.fooled for each in SCENARIOS)]
    return Campaign(
        data.item_ids.names(targets),
        data.user_ids.names(rng.permutation(real)[:WATCHED_USERS]),
        pd.DataFrame(ratings),
        trust(fakes.repeat(friends.shape[1]), friends.ravel()),
        trust(gullible, rng.choice(fakes, len(gullible))),
    )


def fake_account_rows(
    data: Dataset, campaign: Campaign, configs: list[Configuration], seed: int
) -> Iterator[dict[str, object]]:
    """For each model and scenario, the prediction shift of the targets, and how many top 10s hold one."""
    before = _exposure(data, campaign, configs, seed)
    for scenario in SCENARIOS:
        after = _exposure(campaign.added_to(data, scenario), campaign, configs, seed)
        for config, (old_rating, old_share), (rating, share) in zip(configs, before, after, strict=True):
            yield {
                "label": config.label,
                "ring": scenario.ring,
                "fooled": min(scenario.fooled, len(campaign.lures)),
                "shift": rating - old_rating,
                "in_top_10_before": old_share,
                "in_top_10": share,
            }


def _exposure(data: Dataset, campaign: Campaign, configs: list[Configuration], seed: int) -> list[tuple[float, float]]:
    pairs = pd.MultiIndex.from_product([campaign.watched, campaign.targets], names=["user", "item"]).to_frame(False)
    exposures = []
    with task("Refitting for the fake accounts"):
        for model in fitted(data, configs, seed):
            lists = model.recommend(campaign.watched, LIST_LENGTH)
            reached = lists["user"][lists["item"].isin(campaign.targets)].nunique()
            exposures.append((float(model.predict(pairs)["rating"].mean()), reached / len(campaign.watched)))
    return exposures
