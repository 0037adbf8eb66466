"""Whom to follow, beside the usual link predictors: python -m benchmarks.people [SET]...

A quarter of the trust is hidden, and up to 2,000 of the users who lost some get a top 10, scored by nDCG.
"""

from collections.abc import Callable
from dataclasses import replace
from time import process_time

import click
import numpy as np
import pandas as pd

from benchmarks.inputs import named
from benchmarks.timing import show
from trustgraph._util.arrays import Floats, Indices
from trustgraph.data.dataset import Dataset
from trustgraph.data.interactions import Interactions
from trustgraph.evaluation.splits import draws
from trustgraph.models.people.ranker import PeopleRanker
from trustgraph.models.people.training import learn_people
from trustgraph.sparse.csr import CSR

USERS = 2000
BLOCK = 100  # users whose scores a peer holds at once
DISCOUNTS = 1 / np.log2(np.arange(10) + 2)
HIDING = "pairs", "statements", "answers"

type Scorer = Callable[[Indices], Floats]


def split(data: Dataset, hiding: str, seed: int) -> tuple[Interactions, CSR]:
    """What is known, and the hidden trust.

    "pairs" hides both directions together, and "statements" each by itself. "answers" hides the same as "statements",
    and dates what is left so that a quarter of all followers are new, among them those whose answer is hidden.
    """
    whole = data.interactions
    trust, keys = whole.trust, whole.user_keys
    ends = np.column_stack([keys[trust.row_indices()], keys[trust.indices]])
    forth, back, pair = (
        draws(pd.DataFrame(each, columns=["user", "item"]), seed) < 0.25
        for each in (ends, ends[:, ::-1], np.sort(ends))
    )
    hidden = (pair if hiding == "pairs" else forth) & (trust.values > 0)
    known = replace(whole, trust=trust.where(~hidden))
    if hiding == "answers":
        known = replace(known, trust_dates=trust.with_values(365.0 * back).where(~hidden))
    return known, trust.where(hidden)


def peers(known: Interactions) -> dict[str, Scorer]:
    trusted = known.trusted.to_scipy(known.n_users).sign()
    links = trusted.maximum(trusted.T).tocsr()
    degrees = np.maximum(links.sum(axis=1), 1)[:, None]
    rare, step = links.multiply(1 / np.log1p(degrees)).tocsr(), links.multiply(1 / degrees).T.tocsr()

    def pagerank(users: Indices) -> Floats:
        mass, total = np.zeros((2, known.n_users, len(users)))
        mass[users, np.arange(len(users))] = 1
        for _ in range(6):
            mass = 0.7 * (step @ mass)
            total += mass
        return np.asarray(total.T)

    return {
        "most trusted": lambda users: np.zeros((len(users), known.n_users)),
        "Adamic-Adar": lambda users: (links[users] @ rare).toarray(),
        "personalised PageRank": pagerank,
    }


def peer_lists(known: Interactions, users: Indices, scorer: Scorer) -> CSR:
    """Ties go to the more trusted."""
    lists, ties = [], 1e-6 * known.trusters.sizes() / len(known.trust.indices)
    for block in np.array_split(users, 1 + len(users) // BLOCK):
        scores, stated, rows = scorer(block) + ties, known.trust.take(block), np.arange(len(block))
        scores[stated.row_indices(), stated.indices] = scores[rows, block] = -1
        top = np.argpartition(-scores, 10)[:, :10]
        lists.append(CSR.of(rows.repeat(10), top.ravel(), scores[rows[:, None], top].ravel(), len(block)).best(10))
    return CSR.stacked(lists)


def ndcg(lists: CSR, relevant: CSR) -> float:
    rows = lists.row_indices()
    gains = lists.sums(relevant.holds(rows, lists.indices) * DISCOUNTS[np.arange(len(rows)) - lists.indptr[rows]])
    return float(np.mean(gains / DISCOUNTS.cumsum()[np.minimum(relevant.sizes(), 10) - 1]))


@click.command()
@click.argument("sets", nargs=-1)
@click.option("--hide", multiple=True, type=click.Choice(HIDING), help="What to hide.  [default: each in turn]")
@click.option("--seed", default=0, help="Of the split.")
def main(sets: tuple[str, ...], hide: tuple[str, ...], seed: int) -> None:
    show("data", "hidden", "most trusted", "Adamic-Adar", "personalised PageRank", "trustgraph", "CPU s to learn")
    for name in sets or ("filmtrust", "ciaodvd", "epinions"):
        data = named(name)
        for hiding in hide or HIDING:
            known, hidden = split(data, hiding, seed)
            users = np.random.default_rng(seed).permutation(np.flatnonzero(hidden.sizes()))[:USERS]
            lists = [peer_lists(known, users, scorer) for scorer in peers(known).values()]
            start = process_time()
            state = learn_people(known, seed)
            seconds = process_time() - start
            lists.append(PeopleRanker(known, state).rank(known.histories(users), np.ones(known.n_users, bool), 10))
            show(name, hiding, *(ndcg(each, hidden.take(users)) for each in lists), seconds)


if __name__ == "__main__":
    main()
