"""The public data sets, and generated graphs."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from trustgraph._util.arrays import Indices
from trustgraph.data.dataset import Dataset
from trustgraph.io.public import read_public


def published(name: str) -> Dataset:
    return read_public(name, os.environ.get("TRUSTGRAPH_DATA"))


def named(name: str, categories: bool = False) -> Dataset:
    """A public set, or "epinions-x10" and the like, without what the peers can't use: dates and categories."""
    name, _, copies = name.partition("-x")
    whole = published(name)
    data = Dataset(*(frame.drop(columns="at", errors="ignore") for frame in (whole.ratings, whole.trust)))
    if copies:
        return enlarged(data, int(copies))
    return replace(data, items=whole.items) if categories else data


def load_command(data: Dataset, folder: Path) -> list[object]:
    """Write the data as plain CSV files, and give the arguments that load them."""
    data.ratings.to_csv(folder / "ratings.csv", index=False)
    data.trust.to_csv(folder / "trust.csv", index=False)
    return ["load", "--ratings", folder / "ratings.csv", "--trust", folder / "trust.csv"]


def enlarged(data: Dataset, copies: int) -> Dataset:
    """Copies of every user and item, with each edge led to a random copy of its end: degrees stay exactly the same."""
    rng = np.random.default_rng(0)

    def lifted(edges: pd.DataFrame) -> pd.DataFrame:
        (start, end, value), shifts = edges.columns[:3], rng.integers(copies, size=len(edges))
        suffixes = pd.array([f"-{copy}" for copy in range(copies)], dtype="str")
        parts = (
            {
                start: edges[start] + suffixes[k],
                end: edges[end] + suffixes.take((shifts + k) % copies),
                value: edges[value],
            }
            for k in range(copies)
        )
        return pd.concat(map(pd.DataFrame, parts), ignore_index=True)

    return Dataset(lifted(data.ratings), lifted(data.trust))


def shapes() -> dict[str, Dataset]:
    """Graphs unlike the public ones. In each, user 0 is the hardest to answer for."""
    rng = np.random.default_rng(0)

    def graph(users: int, items: int, each: int, rated: Indices, trust: Indices) -> Dataset:
        usual = np.column_stack(
            [np.repeat(np.arange(users), each), (items * rng.random(users * each) ** 3).astype(int)]
        )
        ratings, trust = (
            np.unique(np.vstack([usual, rated]), axis=0),
            np.unique(trust[trust[:, 0] != trust[:, 1]], axis=0),
        )
        stars = np.clip(
            np.round(3.5 + ratings[:, 0] % 3 / 2 - ratings[:, 1] % 4 / 2 + rng.normal(size=len(ratings))), 1, 5
        )
        return Dataset(
            pd.DataFrame(ratings, columns=["user", "item"]).astype("str").assign(rating=stars),
            pd.DataFrame(trust, columns=["truster", "trustee"]).astype("str").assign(value=1.0),
        )

    def star(centre: int, count: int) -> Indices:
        return np.column_stack([np.full(count, centre), np.arange(count)])

    none, fans = star(0, 0), star(1, 100_001)[:, ::-1]
    return {
        "one user with 50,000 ratings": graph(
            5_000, 60_000, 10, star(0, 50_000), rng.integers(5_000, size=(30_000, 2))
        ),
        "one user trusted by 100,000": graph(100_001, 5_000, 2, star(1, 500), np.vstack([fans, star(1, 20)])),
        "a chain of 100,000": graph(
            100_000, 5_000, 2, none, np.column_stack([np.arange(99_999), np.arange(1, 100_000)])
        ),
        "500 users who all trust each other": graph(500, 400, 300, none, np.argwhere(np.ones((500, 500)))),
    }
