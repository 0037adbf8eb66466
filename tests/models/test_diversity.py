"""The re-ranking for variety, against its definition written out slowly."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

import trustgraph as tg
from tests.communities import random_dataset
from trustgraph.data.demo import demo_community
from trustgraph.models.diversity import BLOCK, diversified, minhashes, similarities
from trustgraph.sparse.csr import CSR


def cells(table, row):
    return set(table.row(row)[0].tolist())


@pytest.mark.parametrize("users", [60, 3_000], ids=["fewer raters than bins", "more"])
def test_similarity_follows_its_formula(users):
    interactions = random_dataset(0, users=users, items=8, rated=0.4, trusted=0).interactions
    raters, items = interactions.raters, np.arange(interactions.n_items)
    categories = CSR.of([0, 0, 1, 2, 2], [0, 1, 1, 2, 3], 1.0, len(items))
    sketches = minhashes(raters, interactions.user_keys)

    def expected(one, other):
        these, those, ours, theirs = (cells(table, item) for table in (raters, categories) for item in (one, other))
        co_rating = (len(these & those) / max(len(these | those), 1)) ** 0.5
        return (co_rating + len(ours & theirs) / (len(ours) * len(theirs)) ** 0.5) / 2 if ours and theirs else co_rating

    for one in items:
        found = similarities(sketches, categories, one, items)
        assert found == pytest.approx([expected(one, other) for other in items], abs=0.08)


@pytest.mark.parametrize("diversity", [0.3, 1.0])
def test_each_pick_has_the_most_marginal_relevance_in_its_block(diversity):
    interactions, rng = demo_community().interactions, np.random.default_rng(0)
    items, scores = rng.permutation(120), np.sort(rng.random(120))[::-1].copy()
    sketches = minhashes(interactions.raters, interactions.user_keys)
    alike = np.array([similarities(sketches, interactions.categories, item, items) for item in items])
    order = []
    for first in range(0, 120, BLOCK):
        left, picks = list(range(first + 1, min(first + BLOCK, 120))), [first]
        relevance = (scores - scores[left[-1]]) / (scores[first] - scores[left[-1]])
        while left:
            merits = (1 - diversity) * relevance[left] - diversity * alike[np.ix_(picks, left)].mean(axis=0)
            picks.append(left.pop(merits.argmax()))
        order += picks
    found = diversified(CSR(np.array([0, 0, 120]), items, scores), interactions, diversity, 120)
    assert found.indices.tolist() == items[order].tolist()
    assert found.values.tolist() == scores[order].tolist()


@pytest.mark.parametrize("categorised", [True, False], ids=["by categories", "by co-rating alone"])
def test_lists_span_more_genres_as_diversity_rises(categorised):
    data = demo_community()
    genres = data.items.set_index("item")["category"]
    model = tg.fit(data if categorised else replace(data, items=tg.Dataset().items), "moletrust")

    def alike(diversity):
        lists = model.recommend(data.user_ids.ids[::4], 5, diversity=diversity)
        by_user = lists["item"].map(genres).groupby(lists["user"])
        return np.mean([one == other for _, own in by_user for one, other in combinations(own, 2)])

    assert alike(0.5) < 0.8 * alike(0)
