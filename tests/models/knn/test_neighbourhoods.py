"""The neighbourhood models against slow, literal versions of their definitions."""

from functools import partial
from itertools import pairwise, product
from statistics import fmean

import numpy as np
import pytest

import trustgraph as tg
from tests.communities import dataset, random_dataset
from trustgraph.models.knn import neighbourhood

NAMES = ["user-cf", "item-cf", "pearson", "pearson-clusters", "moletrust", "tidaltrust", "trust-cf", "trust-clusters"]


def community(seed):
    return random_dataset(seed, users=14, items=12, rated=0.55, trusted=0.17, grades=(-1, 0.3, 0.6, 0.8, 1))


def tables(data):
    ratings = {user: {} for user in data.user_ids.ids}
    for user, item, rating in data.ratings.itertuples(index=False):
        ratings[user][item] = rating
    return ratings, {(u, v): value for u, v, value in data.trust.itertuples(index=False)}


def seen_from(trust, source):
    """The edges that paths from the source may use."""
    return {(u, v): value for (u, v), value in trust.items() if value > 0 and trust.get((source, v), 1) > 0}


def estimates(data, name, **settings):
    model = tg.fit(data, name, **settings)
    users, items = np.indices((len(data.user_ids), len(data.item_ids))).reshape(2, -1)
    query = data.interactions.histories(np.arange(len(data.user_ids)))
    found = model.scorer.algorithm.predict(query, users, items).ratings
    assert np.isfinite(found).any()
    return dict(zip(product(data.user_ids.ids, data.item_ids.ids), found, strict=True))


def weighted_mean(ratings, user, item, weigh, centred):
    weights = {other: weigh(user, other) for other in ratings if other != user and item in ratings[other]}
    if not sum(weights.values()) or (centred and not ratings[user]):
        return np.nan
    centre = {other: fmean(ratings[other].values()) if centred else 0 for other in [user, *weights]}
    return centre[user] + fmean([ratings[other][item] - centre[other] for other in weights], list(weights.values()))


def correlation(ratings, trust, least, user, other):
    if trust.get((user, other), 1) <= 0:
        return 0
    common = ratings[user].keys() & ratings[other].keys()
    x, y = ([ratings[who][item] for item in common] for who in (user, other))
    return max(0, round(np.corrcoef(x, y)[0, 1], 12)) if len(x) >= least and np.std(x) * np.std(y) else 0


def shortest_paths(trust, source, sink):
    paths, visited, trust = [(source,)], {source}, seen_from(trust, source)
    while paths and sink not in visited:
        paths = [(*path, v) for path in paths for u, v in trust if u == path[-1] and v not in visited]
        visited |= {path[-1] for path in paths}
    return [path for path in paths if path[-1] == sink]


def mole(trust, horizon, source, user):
    paths = shortest_paths(trust, source, user)
    if user == source or not paths or len(paths[0]) > horizon + 1:
        return float(user == source)
    before = {path[-2]: mole(trust, horizon, source, path[-2]) for path in paths}
    before = {truster: value for truster, value in before.items() if value >= 0.6 - 1e-12}
    return fmean([trust[truster, user] for truster in before], list(before.values())) if before else 0


def tidal(trust, nearest, source, sink):
    paths = shortest_paths(trust, source, sink)
    if not paths or len(paths[0]) > nearest:
        return 0
    strengths = {path: min(trust[edge] for edge in pairwise(path)) for path in paths}
    edges = {edge for path in paths if strengths[path] == max(strengths.values()) for edge in pairwise(path)}

    def back(user):
        if (user, sink) in edges:
            return trust[user, sink]
        onward = [v for u, v in edges if u == user]
        return fmean([back(v) for v in onward], [trust[user, v] for v in onward])

    return back(source)


def assert_alike(found, reference):
    assert found == pytest.approx({pair: reference(*pair) for pair in found}, nan_ok=True)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("name", "least", "centred"), [("user-cf", 2, True), ("pearson", 4, False)])
def test_correlation_weights(seed, name, least, centred):
    ratings, trust = tables(data := community(seed))
    weigh = partial(correlation, ratings, trust, least)
    assert_alike(estimates(data, name), partial(weighted_mean, ratings, weigh=weigh, centred=centred))


def test_item_cf_is_user_cf_with_the_roles_swapped():
    data = community(0)
    swapped = estimates(dataset(data.ratings[["item", "user", "rating"]].itertuples(index=False)), "user-cf")
    assert_alike(estimates(data, "item-cf"), lambda user, item: swapped[item, user])


def test_correlations_survive_a_scale_far_from_zero():
    data = community(0)
    plain = estimates(tg.Dataset(data.ratings), "user-cf")
    moved = estimates(tg.Dataset(data.ratings.assign(rating=1e6 + data.ratings.rating / 10)), "user-cf")
    assert_alike({pair: (rating - 1e6) * 10 for pair, rating in moved.items()}, lambda *pair: plain[pair])


@pytest.mark.parametrize(("seed", "horizon"), [(0, 1), (1, 2), (2, 3), (3, 5)])
def test_moletrust(seed, horizon):
    ratings, trust = tables(data := community(seed))
    reference = partial(weighted_mean, ratings, weigh=partial(mole, trust, horizon), centred=True)
    assert_alike(estimates(data, "moletrust", horizon=horizon), reference)


@pytest.mark.parametrize(("seed", "horizon"), [(0, 2), (1, 100), (2, 100), (3, 100)])
def test_tidaltrust(seed, horizon):
    data = random_dataset(seed, users=24, items=6, rated=0.15, trusted=0.13, grades=(-1, 0.3, 0.3, 0.6, 0.8, 1))
    ratings, trust = tables(data)

    def reference(user, item):
        raters = [other for other in ratings if other != user and item in ratings[other]]
        lengths = [len(path) for rater in raters for path in shortest_paths(trust, user, rater)]
        return weighted_mean(ratings, user, item, partial(tidal, trust, min([horizon + 1, *lengths])), centred=False)

    assert_alike(estimates(data, "tidaltrust", horizon=horizon), reference)


def test_trust_cf_weighs_by_inferred_trust():
    ratings, _ = tables(data := community(1))
    chances = tg.infer_trust(data).set_index(["truster", "trustee"]).probability.to_dict()
    reference = partial(weighted_mean, ratings, weigh=lambda *pair: chances.get(pair, 0), centred=False)
    assert_alike(estimates(data, "trust-cf"), reference)


@pytest.mark.parametrize("name", ["pearson-clusters", "trust-clusters"])
def test_cluster_models_average_over_their_clusterings(name):
    ratings, trust = tables(data := community(1))
    settings = {"strength": 0.6, "radius": 2, "bonus": 3, "min_cluster": 3}
    rounds = tg.fit(data, name, **settings).scorer.algorithm.state["clusters"]
    assert len(rounds) == 6
    assert all(np.bincount(labels[labels >= 0]).min() >= 3 and (labels < 0).sum() > 1 for labels in rounds)
    chances = tg.infer_trust(data, strength=0.6).set_index(["truster", "trustee"]).probability.to_dict()

    def weigh(labels, user, other):
        plain = (
            chances.get((user, other), 0) if name == "trust-clusters" else correlation(ratings, trust, 4, user, other)
        )
        return plain * (3 if labels[data.user_ids.number(user)] == labels[data.user_ids.number(other)] >= 0 else 1)

    def reference(user, item):
        return fmean(weighted_mean(ratings, user, item, partial(weigh, labels), centred=False) for labels in rounds)

    assert_alike(estimates(data, name, **settings), reference)


@pytest.mark.parametrize("name", NAMES)
def test_leave_one_out_equals_taking_each_rating_away(name, monkeypatch):
    monkeypatch.setattr(neighbourhood, "RATINGS_PER_BATCH", 50)
    monkeypatch.setattr(neighbourhood, "PAIRS_PER_THREAD", 7)
    model = tg.fit(community(2), name).scorer.algorithm
    ratings, expected = model.interactions.ratings, []
    for cell, (user, item) in enumerate(zip(ratings.row_indices(), ratings.indices, strict=True)):
        rest = model.interactions.holding_out(np.arange(len(ratings.values)) == cell)
        without = type(model)(rest, model.settings, model.seed, model.state)
        expected += list(without.predict(rest.histories(np.array([user])), np.array([0]), np.array([item])).ratings)
    assert np.isfinite(expected).mean() > 0.3
    assert model.leave_one_out() == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize("name", ["moletrust", "tidaltrust", "trust-cf"])
def test_trust_stated_since_the_fit_counts(name):
    ratings = [("ann", "a", 3), ("bo", "b", 5), ("bo", "a", 1), ("cy", "b", 1), ("cy", "a", 5)]
    before, after = dataset(ratings, [("ann", "bo", 1)]), dataset(ratings, [("ann", "cy", 1)])
    scorer, ann = tg.fit(before, name).scorer, np.array([0])
    assert scorer.predict(before.interactions.histories(ann), ann, np.array([1])).ratings == [5]
    assert scorer.predict(after.interactions.histories(ann)._replace(fresh=True), ann, np.array([1])).ratings == [1]


@pytest.mark.parametrize(
    ("name", "wrong"),
    [
        ("moletrust", {"horizon": 0}),
        ("moletrust", {"threshold": 2}),
        ("tidaltrust", {"horizon": 0}),
        ("user-cf", {"min_common": 1}),
        ("trust-cf", {"strength": 0}),
        ("trust-clusters", {"samples": 10**6}),
        ("trust-clusters", {"radius": 0}),
        ("pearson-clusters", {"min_common": 0}),
        ("pearson-clusters", {"clusterings": 0}),
        ("pearson-clusters", {"bonus": 0}),
    ],
)
def test_bad_settings_are_named(name, wrong):
    with pytest.raises(tg.TrustgraphError, match=next(iter(wrong))):
        tg.fit(community(0), name, **wrong)
