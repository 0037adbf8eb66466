"""A community with a trust network, regulars and one-review newcomers, and attacks on it."""

from dataclasses import replace

import numpy as np
import pandas as pd

from tests.communities import dataset, dated
from trustgraph.evaluation.profiles import Profile, plan_attack

USERS, NEWCOMERS, ITEMS = 600, 900, 300


def honest_data(circles=1, stray=1.0):
    """Popularity falls with an item's number. Half the regulars are in the trust network, mostly within a circle."""
    rng = np.random.default_rng(0)
    fame, opinions = 1 / np.arange(5, ITEMS + 5), rng.normal(0, 0.5, ITEMS) + rng.normal(0, 0.3, (circles, ITEMS))
    ratings, trust, members = [], [], np.arange(USERS // 2)
    for user in range(USERS + NEWCOMERS):
        items = rng.choice(ITEMS, rng.integers(3, 25) if user < USERS else 1, replace=False, p=fame / fame.sum())
        stars = np.clip(np.round(3.3 + opinions[user % circles, items] + rng.normal(0, 0.8, len(items))), 1, 5)
        ratings += [(f"u{user}", f"i{item}", star) for item, star in zip(items, stars, strict=True)]
    for user in members:
        pull = np.where(members % circles == user % circles, 1.0, stray) * (members != user)
        trust += [(f"u{user}", f"u{other}", 1) for other in rng.choice(members, 5, replace=False, p=pull / pull.sum())]
    return dataset(ratings, trust)


UNDATED = honest_data()
DATED = dated(UNDATED, days=3_000)


def attacked(data=DATED, **profile):
    """The data with three campaigns added, and their targets."""
    attack = plan_attack(data, Profile("test", campaigns=3)._replace(**profile), seed=1)
    return attack.added_to(data), attack.targets


def with_rows(data, rows, table="ratings"):
    """With rows added on the last date."""
    added = getattr(dataset(**{table: rows}), table)
    added = added.assign(at=data.ratings["at"].max()) if "at" in data.ratings else added
    return replace(data, **{table: pd.concat([getattr(data, table), added], ignore_index=True)})
