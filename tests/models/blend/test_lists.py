from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from tests.communities import dataset, random_dataset
from trustgraph.data.demo import demo_community
from trustgraph.data.interactions import UserHistories
from trustgraph.models.blend.ranking.ranker import Ranker
from trustgraph.models.blend.ranking.training import learn_ranker
from trustgraph.models.explanations import PHRASES
from trustgraph.sparse.csr import CSR
from trustgraph.trust.shilling.influence import Influence


def fitted(interactions, influence=None, seed=0):
    weights = Influence.by_verdict(interactions)
    weights = weights if influence is None else weights._replace(users=influence)
    return Ranker(interactions, learn_ranker(interactions, weights, seed), weights)


def reopened(interactions, state):
    return Ranker(interactions, state, Influence.by_verdict(interactions))


def everything(interactions):
    return np.arange(interactions.n_items) < interactions.n_items - 1


def lists_of(ranker, users=None, n=10, allowed=None):
    interactions = ranker.interactions
    users = np.arange(interactions.n_users) if users is None else np.array(users)
    return ranker.rank(interactions.histories(users), everything(interactions) if allowed is None else allowed, n)


def newcomer(interactions, ratings=(), trust=(), followers=()):
    def row(cells):
        return CSR.of([0] * len(cells), [column for column, _ in cells], [value for _, value in cells], 1)

    users = np.array([interactions.n_users - 1])
    return UserHistories(users, row(ratings), row(trust), *[row(())] * 3, True, row(followers))


def same(first, second):
    return all(map(np.array_equal, first, second, strict=True))


@pytest.fixture(scope="module")
def club():
    return demo_community()


@pytest.fixture(scope="module")
def ranker(club):
    return fitted(club.interactions)


SMALL = {
    "three ratings": dataset([("a", "x", 1), ("a", "y", 5), ("b", "z", 3)]),
    "one rating": dataset([("a", "x", 1)]),
    "fifty ratings": random_dataset(0, users=10, items=10),
    "no trust": random_dataset(1, users=60, items=30, trusted=0),
    "distrust": random_dataset(2, grades=(-1.0, 0.0, 1.0)),
    "one level": dataset([(f"u{u}", f"i{u * k % 41}", 1) for u in range(1, 41) for k in range(1, 12)]),
    "seen only": dataset(seen=[(f"u{u}", f"i{u * k % 41}") for u in range(1, 41) for k in range(1, 12)]),
    "rated and seen": dataset([("a", "x", 2), ("b", "y", 4)], [("a", "b", 1)], [("a", "z"), ("b", "w")]),
}


@pytest.mark.parametrize("name", SMALL)
def test_lists_are_full_and_explained_on_any_data(name):
    interactions = SMALL[name].interactions
    ranker, touched = fitted(interactions), interactions.ratings.merged(interactions.seen)
    lists = lists_of(ranker, n=5)
    assert np.array_equal(lists.sizes(), np.minimum(5, interactions.n_items - 1 - touched.sizes()))
    assert not touched.holds(lists.row_indices(), lists.indices).any()
    assert (np.isfinite(lists.values) & (lists.values > 0)).all()
    for user, item, score in list(zip(lists.row_indices(), lists.indices, lists.values, strict=True))[:20]:
        parts = ranker.explain(interactions.histories(np.array([user])), item)
        assert sum(part.amount for part in parts) == pytest.approx(score, rel=1e-5)


def test_lists_find_hidden_likes_far_better_than_popularity(club):
    ratings = club.interactions.ratings
    hidden = np.random.default_rng(0).random(len(ratings.values)) < 0.25
    liked, ranker = ratings.where(hidden & (ratings.values > 3)), fitted(club.interactions.holding_out(hidden))
    lists = lists_of(ranker)
    kept = ranker.interactions.ratings
    scores = np.bincount(kept.indices, minlength=club.interactions.n_items) * (
        kept.to_scipy(club.interactions.n_items).toarray() == 0
    )
    popular = np.argsort(-scores, axis=1)[:, :10]
    popular_hits = liked.holds(np.arange(len(popular))[:, None], popular).sum()
    assert liked.holds(lists.row_indices(), lists.indices).sum() > 2 * popular_hits > 0


def test_one_user_gets_exactly_the_batch_answer_on_any_thread(ranker):
    batch, users = lists_of(ranker, np.tile(np.arange(131), 9)), range(0, 131 * 9, 23)
    with ThreadPoolExecutor(4) as pool:
        for user, alone in zip(users, pool.map(lambda user: lists_of(ranker, [user % 131]), users), strict=True):
            assert same(alone.row(0), batch.row(user))


def test_a_seed_gives_one_model(club, ranker):
    again = fitted(club.interactions).state
    assert all(np.array_equal(array, again[name]) for name, array in ranker.state.items())
    assert not np.array_equal(fitted(club.interactions, seed=1).state["inner"], again["inner"])


def test_the_rating_scale_does_not_matter():
    interactions = SMALL["fifty ratings"].interactions
    stretched = replace(
        interactions, ratings=interactions.ratings.with_values(interactions.ratings.values * 250 - 2000)
    )
    assert np.allclose(lists_of(fitted(interactions)).values, lists_of(fitted(stretched)).values, rtol=1e-4)


@pytest.mark.parametrize("side", ["trust", "followers"])
def test_a_newcomer_with_three_contacts_gets_their_circles_genre(club, ranker, side):
    interactions, tops = club.interactions, []
    for suffix in ("", "2", "3", "4", "5"):
        friends = club.user_ids.numbers([name + suffix for name in ("ann", "bo", "cy")])
        lists = ranker.rank(
            newcomer(interactions, **{side: [(friend, 1) for friend in friends]}), everything(interactions), 10
        )
        tops.append(np.bincount(interactions.categories.take(lists.indices).indices).argmax())
    assert len(set(tops)) == 5


def test_unknown_ids_and_distrust_change_nothing(club, ranker):
    interactions = club.interactions
    item, user = interactions.n_items - 1, interactions.n_users - 1
    odd = newcomer(interactions, [(item, 5), (item, 1)], [(user, 1), (user, 1), (3, -1)], [(user, 1), (3, 1), (4, -1)])
    assert same(ranker.rank(odd, everything(interactions), 10), lists_of(ranker, [user]))


def test_with_little_data_lists_follow_what_trustees_liked():
    ratings = [("bo", "loved", 5), ("bo", "hated", 1), *((user, "famous", 4) for user in "cde")]
    data = dataset(ratings, [("ann", "bo", 1)])
    lists = lists_of(fitted(data.interactions), data.user_ids.numbers(["ann", "nobody"]))
    assert data.item_ids.names(lists.row(0)[0]) == ["loved", "famous", "hated"]
    assert data.item_ids.names(lists.row(1)[0])[0] == "famous"


def test_filters_keep_scores_and_long_lists_stay_personal(club, ranker):
    interactions = club.interactions
    allowed = interactions.categories.holds(np.arange(interactions.n_items), 2)
    whole, some = lists_of(ranker, n=1000), lists_of(ranker, n=5, allowed=allowed)
    assert np.array_equal(whole.sizes(), interactions.n_items - 1 - interactions.ratings.sizes())
    assert same(some, whole.where(allowed[whole.indices]).best(5))
    assert len({tuple(some.row(user)[0]) for user in range(interactions.n_users)}) > 50
    assert not len(lists_of(ranker, allowed=np.zeros(interactions.n_items, bool)).indices)


def test_explanations_name_only_real_paths_and_ratings(club, ranker):
    interactions, lengths, kinds = club.interactions, set(), set()
    for user in range(0, 130, 7):
        for item, score in zip(*lists_of(ranker, [user], n=3).row(0), strict=True):
            parts = ranker.explain(interactions.histories(np.array([user])), item)
            assert sum(part.amount for part in parts) == pytest.approx(score, rel=1e-5)
            for part in parts:
                kinds.add(part.kind)
                people = np.array([user, *part.path])
                if part.kind == "trusted":
                    lengths.add(len(part.path))
                    assert interactions.trusted.holds(people[:-1], people[1:]).all()
                if part.kind in ("trusted", "alike", "similar_item"):
                    assert interactions.ratings.at(people[-1], item if part.item is None else part.item) == part.rating
    assert lengths == {1, 2}
    assert {"popularity", "liked", "taste", "category", "alike", "similar_item"} <= kinds <= set(PHRASES)


def test_a_forgotten_user_is_in_no_explanation(club, ranker):
    interactions, asker = club.interactions, np.array([0])

    def named(ranker):
        query = ranker.interactions.histories(asker)
        parts = [part for item in lists_of(ranker, asker).indices for part in ranker.explain(query, item)]
        return {user for part in parts for user in part.path}

    gone = sorted(named(ranker))[::2]
    left = named(reopened(interactions.without_users(np.array(gone)), ranker.state))
    assert left
    assert left.isdisjoint(gone)


def test_accounts_without_influence_push_nothing_into_lists(club):
    real = list(club.ratings.itertuples(index=False, name=None))
    fakes = [f"fake{number}" for number in range(40)]
    pushes = [
        (fake, item, 5) for start, fake in enumerate(fakes) for item in ("pushed", *club.items["item"][start::20])
    ]
    trust = [*club.trust.itertuples(index=False, name=None), *((fake, "ann", 1) for fake in fakes), ("bo", "fake0", 1)]
    data = dataset(real + pushes, trust)
    influence = np.ones(data.interactions.n_users)

    def entries():
        lists = lists_of(fitted(data.interactions, influence), data.user_ids.numbers(club.user_ids.ids))
        return np.count_nonzero(lists.indices == data.item_ids.number("pushed"))

    assert entries() > 0
    influence[data.user_ids.numbers(fakes)] = 0
    assert entries() == 0


def test_a_read_only_state_ranks_alike(ranker):
    state = {name: array.copy() for name, array in ranker.state.items()}
    state["similar/columns"].setflags(write=False)
    assert same(lists_of(reopened(ranker.interactions, state)), lists_of(ranker))
