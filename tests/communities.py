"""Small data for tests."""

from dataclasses import replace

import numpy as np
import pandas as pd

from trustgraph.data.dataset import Dataset


def dataset(ratings=(), trust=(), seen=()):
    """A Dataset from clean (user, item, rating), (truster, trustee, value) and (user, item) tuples."""
    tables = {"ratings": ratings, "trust": trust, "seen": seen}
    kinds = {name: getattr(Dataset(), name).dtypes for name in tables}
    return Dataset(
        **{
            name: pd.DataFrame(list(rows), columns=kinds[name].index).astype(kinds[name])
            for name, rows in tables.items()
        }
    )


def random_dataset(seed, users=8, items=6, rated=0.5, trusted=0.3, grades=(0.3, 0.6, 1.0)):
    """Structureless data with cycles in its trust, for comparing kernels with their references."""
    rng = np.random.default_rng(seed)
    return dataset(
        [(f"u{u}", f"i{i}", rng.integers(1, 6)) for u, i in np.argwhere(rng.random((users, items)) < rated)],
        [
            (f"u{u}", f"u{v}", rng.choice(grades))
            for u, v in np.argwhere(rng.random((users, users)) < trusted)
            if u != v
        ],
    )


def dated(data, days, tables=("ratings",), seed=0):
    """The same data, with a random time in the `days` from 2020-01-01 on each row of those tables."""
    rng, changed = np.random.default_rng(seed), {}
    for name in tables:
        frame = getattr(data, name)
        seconds = rng.integers(days * 86_400, size=len(frame))
        changed[name] = frame.assign(at=pd.to_datetime(seconds, unit="s", origin="2020-01-01", utc=True))
    return replace(data, **changed)


def named_cells(source):
    """The `interactions` of a Dataset or a Snapshot by id, so that two can be compared however they are numbered."""
    data, users, items = source.interactions, source.user_ids, source.item_ids
    axes = dict.fromkeys(("ratings", "seen", "dismissed", "dates"), (users, items))
    axes |= dict.fromkeys(("trust", "trust_dates"), (users, users)) | {"categories": (items, source.category_ids)}
    cells = {}
    for name, (rows, columns) in axes.items():
        table = getattr(data, name)
        pairs = zip(rows.names(table.row_indices()), columns.names(table.indices), strict=True)
        cells[name] = dict(zip(pairs, table.values.tolist(), strict=True))
    released = {items.ids[item]: data.released[item] for item in np.flatnonzero(~np.isnan(data.released))}
    return cells | {"released": released, "hidden": set(items.names(np.flatnonzero(data.hidden)))}


def cinema(days=720, users=150, seed=0):
    """A film opens every three days, in one of four genres, and is rated within weeks by that genre's fans."""
    rng, rows = np.random.default_rng(seed), []
    for film, opened in enumerate(range(0, days, 3)):
        chances = np.where(np.arange(users) % 4 == film % 4, 0.4, 0.02)
        for user in np.flatnonzero(rng.random(users) < chances):
            stars = rng.choice([1, 3, 4, 5], p=[0.1, 0.1, 0.3, 0.5])
            rows.append((f"u{user}", f"film{film:03}", stars, opened + rng.exponential(25)))
    ratings = pd.DataFrame(rows, columns=["user", "item", "rating", "at"]).query("at < @days")
    ratings["at"] = pd.to_datetime(ratings["at"], unit="D", origin="2001-01-01", utc=True).dt.floor("s")
    trust = [(f"u{user}", f"u{(user + 4 * step) % users}") for user in range(users) for step in (1, 2, 3)]
    return Dataset.read(ratings=ratings, trust=pd.DataFrame(trust, columns=["truster", "trustee"]))
