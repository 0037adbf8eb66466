from itertools import pairwise, product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from scipy.sparse.csgraph import shortest_path

import trustgraph as tg
from tests.communities import dataset, random_dataset
from trustgraph import network
from trustgraph.io.public import read_public
from trustgraph.trust import inference
from trustgraph.trust.clusters import clusterings
from trustgraph.trust.inference import Inference, default_strength, spectral_radius

USERS = list("abcdef")
SAMPLES = 4096
SLACK = 5 * 0.5 / SAMPLES**0.5  # five of the largest possible standard errors

edges = st.sampled_from([(u, v) for u in USERS for v in USERS if u != v])
grades = st.sampled_from([0.1, 0.35, 0.6, 1.0])
graphs = st.dictionaries(edges, grades, min_size=1, max_size=10)
strengths = st.sampled_from([0.3, 0.5, 0.8, 1.0])


def inferred(graph, strength, users=USERS):
    data = dataset(trust=[(*edge, value) for edge, value in graph.items()])
    rows = tg.infer_trust(data, users, targets=users, strength=strength, samples=SAMPLES)
    return rows.set_index(["truster", "trustee"])


def reachable(links, source):
    found = {source}
    while more := {v for u, v in links if u in found} - found:
        found |= more
    return found


def exact(graph, strength):
    chances = dict.fromkeys(product(USERS, USERS), 0.0)
    for kept in product([False, True], repeat=len(graph)):
        weight = np.prod([strength * t if on else 1 - strength * t for t, on in zip(graph.values(), kept, strict=True)])
        links = [edge for edge, on in zip(graph, kept, strict=True) if on]
        for source in USERS:
            for target in reachable(links, source):
                chances[source, target] += weight
    return pd.Series(chances).clip(upper=1)


@given(graphs, strengths)
def test_it_matches_exact_enumeration(graph, strength):
    truth = exact(graph, strength)
    estimate = inferred(graph, strength).probability.reindex(truth.index)
    assert (abs(estimate - truth) <= 5 * np.sqrt(truth * (1 - truth) / SAMPLES) + 2 / SAMPLES).all()


@given(graphs, strengths)
def test_local_pessimism(graph, strength):
    trust = inferred(graph, strength).trust
    assert all(trust[edge] >= value - SLACK / strength for edge, value in graph.items())


@given(graphs, graphs, grades, strengths)
def test_bottleneck(near, far, value, strength):
    graph = near | {(u.upper(), v.upper()): t for (u, v), t in far.items()} | {("a", "A"): value}
    others = [user.upper() for user in USERS]
    trust = inferred(graph, strength, USERS + others).trust
    assert trust[list(product(USERS, others))].max() <= value + SLACK / strength


@given(graphs, strengths)
def test_identity(graph, strength):
    assert (inferred(graph, strength).loc[[(user, user) for user in USERS], ["probability", "trust"]] == 1).all(
        axis=None
    )


@given(graphs, st.permutations(USERS))
def test_complete_trust(graph, path):
    assert inferred(graph | dict.fromkeys(pairwise(path), 1.0), 1.0).trust[path[0], path[-1]] == 1


@given(graphs, edges, grades, strengths)
def test_monotonicity_holds_in_the_estimate_itself(graph, edge, value, strength):
    before, after = inferred(graph, strength), inferred(graph | {edge: max(value, graph.get(edge, 0))}, strength)
    assert (after.trust.reindex(before.index) >= before.trust).all()


@given(graphs, edges, strengths)
def test_no_trust_without_a_path_and_distrust_is_no_path(graph, distrusted, strength):
    trust = inferred(graph | {distrusted: -0.5}, strength).trust
    links = graph.keys() - {distrusted}
    assert all(trust[u, v] == 0 for u in USERS for v in set(USERS) - reachable(links, u))


@pytest.mark.parametrize("strength", [0.1, 0.3, 0.9])
def test_counts_equal_one_plain_search_of_each_sampled_graph(strength):
    interactions = random_dataset(1, users=70, trusted=0.08, grades=(0.3, 0.6, 1.0) * 6 + (0, -1)).interactions
    distrusted = interactions.distrusted
    sampler, everyone = Inference(interactions, strength, samples=100), np.arange(interactions.n_users)
    samples = sampler.both_ways()[0]
    reached = np.zeros((len(everyone), len(everyone)))
    for sample in range(100):
        kept = samples.present[sample // 64] >> np.uint64(sample % 64) & np.uint64(1) > 0
        found = np.isfinite(shortest_path(samples.edges.where(kept).to_scipy(len(everyone))))
        for source in np.flatnonzero(distrusted.sizes()):
            open_edges = samples.edges.where(kept & ~np.isin(samples.edges.indices, distrusted.row(source)[0]))
            found[source] = np.isfinite(shortest_path(open_edges.to_scipy(len(everyone)), indices=source))
        reached += found
    assert (sampler.grid(everyone, everyone) == reached / 100).all()


def test_standard_errors_match_the_spread_over_seeds():
    data = dataset(trust=[("a", "b", 1), ("b", "c", 0.8), ("a", "c", 0.3), ("c", "a", 1)])
    runs = pd.concat(
        tg.infer_trust(data, "a", targets="c", strength=0.5, samples=200, seed=seed) for seed in range(150)
    )
    assert runs.probability.std() == pytest.approx(runs.standard_error.mean(), rel=0.2)


def test_what_a_source_cannot_reach_changes_nothing():
    part = random_dataset(2, users=20, trusted=0.15)
    whole = dataset(trust=[*part.trust.itertuples(index=False), *((f"a{k}", f"u{k % 3}", 1) for k in range(40))])
    assert_frame_equal(*(tg.infer_trust(data, "u1", strength=0.4) for data in (part, whole)), check_exact=True)


def test_batches_and_blocks_change_nothing(monkeypatch):
    expected = tg.infer_trust(random_dataset(3, users=40, trusted=0.1), samples=300)
    monkeypatch.setattr(inference, "BATCH_BYTES", 1)
    monkeypatch.setattr(network, "PAIRS_PER_BLOCK", 700)
    assert_frame_equal(
        tg.infer_trust(random_dataset(3, users=40, trusted=0.1), samples=300), expected, check_exact=True
    )


def test_rows_are_other_users_most_trusted_first():
    data = dataset(trust=[("z", "y", 1), ("y", "x", 1), ("x", "z", 1), ("w", "z", 1)])
    rows = tg.infer_trust(data, ["z", "nobody"], strength=0.5)
    assert rows[["truster", "trustee"]].to_numpy().tolist() == [["z", "y"], ["z", "x"]]
    assert rows.trust.tolist() == pytest.approx([1, 0.5], abs=0.1)
    assert rows.attrs["strength"] == 0.5
    assert tg.infer_trust(data, n=1).trustee.tolist() == ["z", "z", "x", "y"]
    assert tg.infer_trust(data, "nobody", targets=["nobody", "no one", "z"]).probability.tolist() == [1, 0, 0]


def test_nothing_to_ask_about():
    assert tg.infer_trust(tg.Dataset()).empty
    assert tg.cluster(tg.Dataset()).empty
    assert tg.infer_trust(random_dataset(0), []).empty
    assert tg.infer_trust(random_dataset(0), targets=[]).empty
    assert sorted(tg.cluster(random_dataset(0, trusted=0)).cluster) == list(range(8))


@pytest.mark.parametrize(
    "wrong",
    [{"strength": 0}, {"strength": 1.5}, {"strength": np.nan}, {"samples": 0}, {"samples": 2**40}, {"seed": -1}],
)
@pytest.mark.parametrize("ask", [tg.infer_trust, tg.cluster])
def test_bad_options_are_named(ask, wrong):
    with pytest.raises(tg.TrustgraphError, match=next(iter(wrong))):
        ask(random_dataset(0), **wrong)


def test_the_spectral_radius_and_the_strength_that_follows():
    sparse, dense = (random_dataset(0, users=150, trusted=share).interactions for share in (0.03, 0.3))
    for interactions in sparse, dense:
        radius = np.abs(np.linalg.eigvals(interactions.trusted.to_scipy(interactions.n_users).toarray())).max()
        assert spectral_radius(interactions.trusted) == pytest.approx(radius, rel=0.01)
        assert 0.95 / radius <= default_strength(interactions) <= 8 / radius
    assert default_strength(dataset(trust=[("a", "b", 1), ("b", "c", 1)]).interactions) == 0.67


@pytest.mark.parametrize(("strength", "radius"), [(0.4, 1), (0.3, 2), (0.2, 3), (0.6, 1)])
def test_clusters_could_have_come_from_centres_taken_in_some_order(strength, radius):
    interactions = random_dataset(4, users=80, trusted=0.07).interactions
    everyone = np.arange(interactions.n_users)
    near = Inference(interactions, strength, 256, seed=5).grid(everyone, everyone) >= np.exp(-radius)
    near &= near.T
    rounds = clusterings(interactions, strength, radius, seed=5, count=3)
    assert len({tuple(labels) for labels in rounds}) > 1
    for labels in rounds:
        assert (np.diff(np.bincount(labels)) <= 0).all()
        free = np.ones(len(everyone), bool)
        while free.any():
            centres = [u for u in everyone[free] if ((near[u] & free) == (labels == labels[u])).all()]
            assert centres
            free &= labels != labels[centres[0]]


def test_searches_that_are_cut_short_admit_nobody_from_beyond_the_radius(monkeypatch):
    for bound in ("SEARCH_VISITS", "FEWEST_VISITS", "CORE_TRIES", "FEWEST_TRIES"):
        monkeypatch.setattr(f"trustgraph.trust.clusters.{bound}", 2)
    interactions = random_dataset(4, users=80, trusted=0.07).interactions
    everyone = np.arange(interactions.n_users)
    near = Inference(interactions, 0.4, 256).grid(everyone, everyone) >= np.exp(-2)
    (labels,) = clusterings(interactions, 0.4, 2, seed=0)
    assert np.sum(labels == 0) > 2
    assert all((near & near.T)[np.ix_(labels == label, labels == label)].all(axis=1).any() for label in labels)


def test_nobody_joins_a_cluster_merely_by_trusting_it():
    circles = [(f"{c}{u}", f"{c}{v}", 1) for c in "xy" for u, v in product(range(6), repeat=2) if u != v]
    data = dataset(trust=[*circles, *(("fan", f"x{u}", 1) for u in range(6)), ("y0", "x0", 1)])
    clusters = tg.cluster(data, strength=0.5)
    assert sorted(clusters.groupby("cluster").user.agg(lambda users: "".join(user[0] for user in users))) == [
        "f",
        "xxxxxx",
        "yyyyyy",
    ]
    with pytest.raises(tg.TrustgraphError, match="radius"):
        tg.cluster(data, radius=0)


@pytest.mark.parametrize("name", ["advogato", "epinions"])
def test_default_clusters_of_real_networks_are_useful(public_data, name):
    sizes = tg.cluster(read_public(name, public_data)).cluster.value_counts()
    assert 0.05 < sizes.max() / sizes.sum() < 0.5
    assert (sizes > 1).sum() >= 10
