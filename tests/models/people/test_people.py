from dataclasses import replace

import numba
import numpy as np
import pytest

from tests.models.people.networks import Site, circles
from trustgraph.data.interactions import DISCOUNTED
from trustgraph.models.people.ranker import PeopleRanker
from trustgraph.models.people.reasons import SENTENCES, Reason, ReasonData, sentence
from trustgraph.models.people.training import learn_people
from trustgraph.sparse.csr import CSR

RATINGS, TRUST = circles()


@pytest.fixture(scope="module")
def site():
    return Site(RATINGS, TRUST)


def row(indices, values=1.0):
    return CSR.of(np.zeros(len(indices)), indices, values, 1)


def test_it_finds_hidden_trust_better_than_its_fixed_weights():
    rng = np.random.default_rng(0)
    pairs = {pair for pair in sorted({tuple(sorted(edge[:2])) for edge in TRUST}) if rng.random() < 0.25}
    hidden = {edge[:2] for edge in TRUST if tuple(sorted(edge[:2])) in pairs}
    kept = [edge for edge in TRUST if edge[:2] not in hidden]

    def recall(site):
        lists = zip(site.names, site.listed(site.query(*site.names), 5), strict=True)
        return sum((user, other) in hidden for user, others in lists for other in others) / len(hidden)

    assert recall(Site(RATINGS, kept)) > max(0.3, recall(Site(RATINGS, kept, Site(RATINGS).state)))


def test_a_fit_depends_on_the_seed_and_not_on_the_cores(site, monkeypatch):
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 1 if numba.config.NUMBA_NUM_THREADS > 1 else 3)
    again, other = (learn_people(site.interactions, seed) for seed in (0, 1))
    assert all(np.array_equal(again[key], array) for key, array in site.state.items())
    assert not np.array_equal(other["inner"], site.state["inner"])


def test_each_user_has_one_order(site):
    users = [*site.names[:150], "newcomer"]
    together = site.ranker.rank(site.query(*users), site.everyone, 1000)
    for number in (0, 77, 149, 150):
        others, scores = together.row(number)
        assert len(set(others)) == len(others) > 350
        assert (np.diff(scores) <= 0).all()
        assert 0 <= scores[-1] < scores[0] <= 1
        for n in (10, 200):
            alone = site.ranker.rank(site.query(users[number]), site.everyone, n)
            assert np.array_equal(alone.indices, others[:n])
            assert np.array_equal(alone.values, scores[:n])
    assert site.listed(site.query()) == []


def test_who_is_never_listed(site):
    disliked, hostile, discounted, forgotten, filtered = site.people("u0", 5)
    later = Site(RATINGS, [*TRUST, ("u0", disliked, -1.0), (hostile, "u0", 0.0)], site.state)
    verdicts = np.zeros(later.interactions.n_users, np.int8)
    verdicts[later.names.index(discounted)] = DISCOUNTED
    data = replace(later.interactions.without_users(np.array([later.names.index(forgotten)])), verdicts=verdicts)
    later.ranker = PeopleRanker(data, site.state)
    later.everyone[later.names.index(filtered)] = False
    barred = {"u0", disliked, hostile, discounted, forgotten, filtered}
    trusted = {other for user, other, _ in TRUST if user == "u0"}
    assert set(later.people("u0", 1000)) == set(later.names) - barred - trusted


def test_a_newcomer_is_answered_from_their_own_fresh_rows(site):
    blank, unknown = site.query("newcomer")._replace(fresh=True), len(site.names)
    followers = np.bincount(site.interactions.trust.indices)
    assert followers[site.ranker.rank(blank, site.everyone, 10).indices].mean() > 1.5 * followers.mean()
    circle = {f"u{user}" for user in range(40, 60)}
    trusting = blank._replace(trust=row([site.names.index("u41"), site.names.index("u45"), unknown]))
    rating = blank._replace(ratings=site.query("u50").ratings)
    followed = blank._replace(followers=row([site.names.index("u55"), unknown]))
    for query in (trusting, rating):
        assert len(circle.intersection(*site.listed(query, 5))) >= 4
    assert site.listed(followed, 1) == [["u55"]]


def test_a_new_follower_is_a_prime_suggestion(site):
    query, follower = site.query("u3"), site.names.index("u215")
    assert "u215" not in site.people("u3", 20)
    fresh = query._replace(followers=site.interactions.trusters.take(query.users).merged(row([follower])))
    assert "u215" in site.listed(fresh, 3)[0]
    assert site.ranker.reason(fresh, follower).kind == "follows_you"

    later = Site(RATINGS, [*TRUST, ("u215", "u3", 1.0)], site.state)
    trust = later.interactions.trust
    today = (trust.row_indices() == later.names.index("u215")) & (trust.indices == later.names.index("u3"))
    dated = replace(later.interactions, trust_dates=trust.with_values(100.0 * today))
    later.ranker = PeopleRanker(dated, site.state)
    assert "u215" in later.people("u3", 3)


def test_tiny_data_and_data_of_one_kind():
    chain = [("ann", "bo", 1.0), ("bo", "cy", 1.0), ("dee", "eve", 1.0)]
    assert Site(trust=chain).people("ann") == ["cy", "eve", "dee"]
    ratings = [("ann", "dune", 5), ("bo", "dune", 1), ("cy", "dune", 5), ("dee", "up", 3)]
    assert Site(ratings).people("ann")[0] == "cy"
    assert Site([("ann", "dune", 5)]).people("ann") == []


@pytest.mark.parametrize("count", [30, 300])
@pytest.mark.parametrize("scheme", ["fans", "ring", "everybody", "fooled"])
def test_fake_accounts_put_nobody_in_honest_lists(scheme, count):
    rng, fakes = np.random.default_rng(0), [f"fake{number}" for number in range(count)]
    edges = {(fake, "star") for fake in fakes}
    if scheme != "fans":
        edges |= {(fake, str(other)) for fake in fakes for other in rng.choice(fakes, 10) if other != fake}
        edges |= {("star", fake) for fake in fakes[:10]}
    if scheme == "everybody":
        edges |= {(fake, f"u{user}") for fake in fakes for user in range(400)}
    if scheme == "fooled":
        edges |= {("u399", "fake0"), ("fake0", "u0")}
    attacked = Site(RATINGS, TRUST + [(*edge, 1.0) for edge in sorted(edges)])
    lists = attacked.listed(attacked.query(*(f"u{user}" for user in range(380))))
    assert sum("star" in others for others in lists) <= 3
    assert sum(other in fakes for others in lists for other in others) <= 38


def test_statements_count_by_their_makers_influence():
    trust = [("ann", "bo"), ("ann", "cy"), ("bo", "dee"), ("cy", "eve")]
    small = Site(trust=[(*edge, 1.0) for edge in trust])
    for suspect, expected in (("bo", ["eve", "dee"]), ("cy", ["dee", "eve"])):
        influence = np.where(np.array(small.names) == suspect, 0.01, 1)
        small.ranker = PeopleRanker(small.interactions, small.state, influence)
        assert small.people("ann") == expected


def test_reasons_are_true_and_name_only_the_users_own_trustees(site):
    def trustees(user):
        return set(site.interactions.trust.row(user)[0])

    def followers(user):
        return set(site.interactions.trusters.row(user)[0])

    def rated(user):
        return set(site.interactions.ratings.row(user)[0])

    kinds = set()
    for name in [*site.names[:40], "newcomer"]:
        query = site.query(name)
        (user,) = query.users
        for other in site.ranker.rank(query, site.everyone, 10).indices:
            kind, (total, people) = site.ranker.reason(query, other)
            counted = {
                "follows_you": followers(user) & {other},
                "trusted_by_trustees": trustees(user) & followers(other),
                "same_trustees": trustees(user) & trustees(other),
                "same_followers": followers(user) & followers(other),
                "trusts_followers": followers(user) & trustees(other),
                "rates_alike": rated(user) & rated(other),  # here everyone gives an item the same rating
                "widely_trusted": followers(other),
            }.get(kind, set())
            assert total == len(counted)
            assert set(people) <= counted & trustees(user)
            kinds.add(kind)
    assert kinds >= {"trusted_by_trustees", "rates_alike", "widely_trusted"}


def test_sentences():
    def said(kind, *data):
        return sentence(Reason(kind, ReasonData(*data)), ["ann", "{bo}"].__getitem__)

    assert said("trusted_by_trustees", 1, (0,)) == "Trusted by ann, whom you trust."
    assert said("trusted_by_trustees", 3, (0, 1)) == "Trusted by 3 people whom you trust, including ann and {bo}."
    assert said("same_trustees", 2, (0, 1)) == "They trust ann and {bo}, whom you trust."
    assert said("same_followers", 1) == "Trusted by 1 person who also trusts you."
    assert said("rates_alike", 1200) == "They rated 1,200 items much as you did."
    assert len({said(kind, 2) for kind in SENTENCES}) == len(SENTENCES)
