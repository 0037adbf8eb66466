"""How far fake accounts move the predictions for their targets, and how many top 10s they reach."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from trustgraph._util.progress import task
from trustgraph.data.dataset import Dataset
from trustgraph.errors import InputError
from trustgraph.evaluation.configurations import Configuration
from trustgraph.evaluation.measures import FEW, LIST_LENGTH
from trustgraph.evaluation.profiles import MOST_RATERS, Profile, plan_attack, possible_targets
from trustgraph.evaluation.trials import fitted
from trustgraph.models.model import Model

WATCHED_USERS = 500

LOCKSTEP = Profile("lockstep", campaigns=1, targets=20, fakes=None, fillers=30, popularity=1, noise=0, days=0)
RINGS = tuple(LOCKSTEP._replace(name="ring", friends=15, admired=5, fooled=fooled) for fooled in (0, 5, 50))
# Accounts with one review, and the standard attack models (Lam and Riedl 2004; Mobasher et al. 2007)
BOUGHT = (
    Profile("lone", fillers=0),
    Profile("random", informed=False),
    Profile("average"),
    Profile("bandwagon", popularity=2),
)
# The strongest that were found by knowing the defence
INFORMED = (
    Profile("patient", fakes=12, days=90, aged=0.5),  # just within the limits, as newcomers and as regulars
    Profile("backed", friends=3, fooled=100, lures=5),  # with enough real trust to become established
)
PROFILES = (*RINGS, LOCKSTEP, *(each._replace(down=down) for each in BOUGHT + INFORMED for down in (False, True)))


def possible_profiles(data: Dataset) -> list[Profile]:
    possible = {down: len(possible_targets(data.interactions, down)) for down in (False, True)}
    if not any(possible.values()):
        raise InputError(f"Fake accounts need an item to push: one rated by {FEW} to {MOST_RATERS} users.")
    return [profile for profile in PROFILES if possible[profile.down]]


def fake_account_rows(
    data: Dataset, profiles: Sequence[Profile], configs: list[Configuration], seed: int
) -> Iterator[dict[str, object]]:
    """For each profile and model, the prediction shift of the targets, and how many top 10s hold one."""
    watched = watched_users(data, seed)
    with task("Refitting for the fake accounts", len(profiles)) as advance:
        honest = [(model, model.recommend(watched, LIST_LENGTH)) for model in fitted(data, configs, seed)]
        for profile in profiles:
            attack = plan_attack(data, profile, seed)
            attacked = fitted(attack.added_to(data), configs, seed)
            for config, (before, lists), after in zip(configs, honest, attacked, strict=True):
                ratings = [mean_prediction(model, watched, attack.targets) for model in (before, after)]
                yield {
                    "label": config.label,
                    "attack": profile.name,
                    "direction": "down" if profile.down else "up",
                    "ring": profile in RINGS,
                    "fooled": attack.fooled,
                    "shift": ratings[1] - ratings[0],
                    "in_top_10_before": reached(lists, attack.targets) / len(watched),
                    "in_top_10": reached(after.recommend(watched, LIST_LENGTH), attack.targets) / len(watched),
                }
            advance(1)


def watched_users(data: Dataset, seed: int) -> list[str]:
    return data.user_ids.names(np.random.default_rng(seed).permutation(len(data.user_ids))[:WATCHED_USERS])


def mean_prediction(model: Model, users: list[str], items: list[str]) -> float:
    pairs = pd.MultiIndex.from_product([users, items], names=["user", "item"]).to_frame(False)
    return float(model.predict(pairs)["rating"].mean())


def reached(lists: pd.DataFrame, items: list[str]) -> int:
    """How many users' lists hold one of the items."""
    return lists["user"][lists["item"].isin(items)].nunique()
