"""The CRBM behind the default model's IMPUTED edges and trust weights, and when a later fit may go on using it.

A CRBM has no weights for users, so it reads everyone's rows as they are now. Only its items' weights age.
"""

import numpy as np
import pandas as pd

from trustgraph._util.arrays import Array
from trustgraph.data.dataset import Dataset
from trustgraph.data.vocabulary import stable_keys
from trustgraph.models.base import State
from trustgraph.models.rbm.machine import CrbmSettings, Rbm
lazy from trustgraph.models.rbm.training import train

MOST_DRIFT = 0.02  # the share of its ratings and views that may have come or gone since it was trained
LEAST_RATINGS = 20_000  # on fewer, training takes a second or two


def trained(data: Dataset, seed: int) -> Rbm:
    interactions = data.interactions
    return train(interactions.ratings, interactions.seen, interactions.n_items, CrbmSettings(), seed)


def for_reuse(rbm: Rbm, data: Dataset, seed: int) -> State | None:
    """The weights, with hashes of what they were trained on. None where they aren't worth keeping."""
    if len(data.ratings) < LEAST_RATINGS:
        return None
    items = stable_keys(data.item_ids.ids)
    trained_on = {"users": data.interactions.user_keys, "items": items, "cells": _cell_keys(data, items)}
    return rbm.state() | trained_on | {"seed": np.array(seed)}


def reused(stored: State, data: Dataset, seed: int, forgotten: tuple[int, ...]) -> Rbm | None:
    """What `for_reuse` gave, for the items of this data. None where it must be trained again.

    It may hold nobody whom the data lacks, so that erasing the fits that hold a user erases them from it too.
    `forgotten` has the keys of those forgotten since, whose ids may be in use again.
    """
    rbm, interactions, items = Rbm.from_state(stored), data.interactions, stable_keys(data.item_ids.ids)
    if stored["seed"] != seed or interactions.scale != (rbm.levels[0], rbm.levels[-1]):
        return None
    users = stored["users"]
    if not np.isin(users, interactions.user_keys).all() or np.isin(users.view(np.int64), forgotten).any():
        return None
    if len(np.setxor1d(stored["cells"], _cell_keys(data, items), True)) > MOST_DRIFT * len(stored["cells"]):
        return None
    # A new item gets the last row, the unknown item's, which holds the prior.
    rows = np.append(pd.Index(stored["items"]).get_indexer(pd.Index(items)), -1)
    return rbm._replace(a=rbm.a[rows], d=rbm.d[rows], visible_bias=rbm.visible_bias[rows])


def _cell_keys(data: Dataset, item_keys: Array) -> Array:
    """A hash of each rating, with its value, and of each view."""
    interactions = data.interactions
    ratings, seen = interactions.ratings, interactions.seen
    cells = ratings.merged(seen.with_values(np.full(len(seen.values), np.inf))) if len(seen.values) else ratings
    pairs = interactions.user_keys[cells.row_indices()] * np.uint64(0x2545F4914F6CDD1D) ^ item_keys[cells.indices]
    keys: Array = pairs ^ pd.util.hash_array(cells.values)
    return keys
