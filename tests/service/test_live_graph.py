"""Answers through the graph: equal to the batch's, fresh with no refit, and explained."""

import json

import pandas as pd
import pytest

import trustgraph as tg
from tests.communities import dataset
from tests.graphs import cypher
from trustgraph.data.demo import demo_community
from trustgraph.errors import InputError, ModelError
from trustgraph.models.baseline import Baseline
from trustgraph.service import fold_in
from trustgraph.store import reading

PAIRS = [(user, item) for user in ("ann", "zoe3", "nobody") for item in ("last-orbit", "golden-crown", "nothing")]


@pytest.mark.parametrize("name", ["blend", "crbm", "crbm-prtw", "moletrust"])
def test_with_no_changes_the_live_answer_is_the_batch_answer(club, name):
    club.fit(name, seed=1)
    model = tg.fit(demo_community(), name, seed=1)
    batch, lists = model.predict(PAIRS), model.recommend(["bo", "nobody", "ann"])
    pd.testing.assert_frame_equal(club.predict_pairs(PAIRS)[batch.columns], batch, atol=1e-5)
    pd.testing.assert_frame_equal(
        pd.DataFrame([club.predict(*pair) for pair in PAIRS])[batch.columns], batch, atol=1e-5
    )
    pd.testing.assert_frame_equal(club.recommend(["bo", "nobody", "ann"])[lists.columns], lists, atol=1e-5)
    assert club.recommend("bo")["item"].tolist() == lists["item"][:10].tolist()


def test_a_default_fit_writes_back(club):
    club.fit()
    assert cypher(club, "MATCH (u:User) RETURN count(*) = count(u.cluster)") == [(True,)]
    assert cypher(club, "MATCH ()-[t:TRUSTS]->() RETURN count(*) = count(t.tw) AND min(t.tw) >= 0") == [(True,)]
    assert cypher(club, "MATCH (u)-[:IMPUTED]->() WITH u, count(*) AS n RETURN max(n)") == [(10,)]
    assert not cypher(club, "MATCH (u)-[:IMPUTED]->(i)<-[:RATED]-(u) RETURN u")


def test_a_refit_replaces_filled_trust(club):
    club.fit("crbm-prtw", fill_trust=True)
    assert cypher(club, "MATCH ()-[t:IMPUTED_TRUST]->() RETURN count(t.tw) > 0 AND count(t.value) = count(*)")[0][0]
    club.fit("crbm-prtw")
    assert club.status()["imputed_trusts"] == 0


def test_changes_by_any_client_show_with_no_refit(club):
    club.fit()
    before, top = club.predict("ann", "golden-crown").rating, club.recommend("ann")["item"].tolist()
    query = "MATCH (u {id: 'ann'}), (i:Item) WHERE i.id IN $items CREATE (u)-[:RATED {rating: 1}]->(i)"
    cypher(club, query, items=[item for item in top if item != "golden-crown"])
    assert club.predict("ann", "golden-crown").rating < before - 0.05
    assert set(club.recommend("ann")["item"]) & set(top) <= {"golden-crown"}
    assert club.status()["since_fit"]["ratings"] >= 9
    for item in set(top) - {"golden-crown"}:
        assert club.unrate("ann", item)
    assert club.predict("ann", "golden-crown").rating == before


def test_newcomers_who_only_follow_get_personal_lists(club):
    club.fit()
    for newcomer, suffix in (("reader", ""), ("sleuth", "2")):
        for friend in ("ann", "bo", "cy"):
            club.trust(newcomer, friend + suffix)
    lists = club.recommend(["reader", "nobody", "sleuth"])
    assert lists["user"].unique().tolist() == ["reader", "nobody", "sleuth"]
    favourite = lists.groupby("user")["category"].agg(lambda genres: genres.mode()[0])
    assert (favourite["reader"], favourite["sleuth"]) == ("science fiction", "mystery")
    assert club.predict("reader", "last-orbit").rating != club.predict("nobody", "last-orbit").rating


def test_pairs_are_fetched_in_blocks_and_keep_their_order(club, monkeypatch):
    club.fit("moletrust")
    for newcomer, rating in (("fan", 5), ("critic", 1)):
        club.rate(newcomer, "silent-orbit", rating)
        club.trust(newcomer, "ann")
    users = ["zoe3", "fan", "bo", "nobody", "critic", "ann"]
    pairs = [(user, item) for item in ("last-orbit", "golden-crown", "last-orbit") for user in users]
    expected = [club.predict(*pair).rating for pair in pairs]
    sizes = []
    monkeypatch.setattr(fold_in, "USERS_PER_GROUP", 4)
    monkeypatch.setattr(
        fold_in, "fetch_rows", lambda db, users, what: sizes.append(len(users)) or reading.fetch_rows(db, users, what)
    )
    assert club.predict_pairs(pairs)["rating"].tolist() == pytest.approx(expected)
    assert sizes == [4, 2]


def test_a_newcomers_followers_count_too(club):
    club.fit()
    for follower in ("ann2", "bo2", "cy2"):
        club.trust(follower, "famous")
    assert club.recommend("famous")["category"].mode()[0] == "mystery"


def test_walks_fetch_only_their_neighbourhood_as_it_is_now(graph, monkeypatch):
    trust = [("a", "b", 1), ("b", "c", 1), ("c", "d", 1), ("a", "foe", -1), ("far", "a", 1)]
    graph.load(dataset([("c", "x", 4), ("d", "x", 1), ("foe", "x", 5), ("far", "y", 1)], trust))
    graph.fit("crbm-prtw", reading="narrow")
    graph.rate("c", "x", 2)
    graph.trust("new", "b")
    graph.trust("newer", "d")
    fetched, read = [], graph._database.read
    monkeypatch.setattr(
        graph._database, "read", lambda names, **given: fetched.append(given.get("users")) or read(names, **given)
    )
    assert graph.predict("a", "x").rating == pytest.approx(2)
    assert [users for users in fetched if users] == [["a"], ["b"], ["c"]]
    assert graph.predict_pairs([("newer", "x"), ("a", "x"), ("new", "x")]).rating.tolist() == pytest.approx([1, 2, 2])


def test_inference_from_a_neighbourhood_equals_that_from_the_whole_graph(club):
    club.load(dataset(trust=[("outsider", "ann", 1)]))
    club.cluster()
    assert "outsider" not in reading.read_trust(club._database, ["ann"]).user_ids
    pd.testing.assert_frame_equal(club.infer_trust("ann"), tg.infer_trust(club.dataset(), "ann"))


def test_a_long_lived_graph_picks_up_a_new_fit(club):
    club.fit("baseline")
    assert club.predict("ann", "golden-crown").basis == "baseline"
    with tg.connect() as other:
        other.fit("crbm")
    assert club.predict("ann", "golden-crown").basis == "crbm"
    assert club.predict("ann", "golden-crown", model="baseline").basis == "baseline"
    with pytest.raises(ModelError, match="fit --model moletrust"):
        club.predict("ann", "golden-crown", model="moletrust")


@pytest.mark.parametrize("name", ["blend", "crbm-prtw"])
def test_explanations_add_up_and_their_cypher_finds_the_paths(club, name):
    club.fit(name)
    imputed = [
        item for (item,) in cypher(club, "MATCH ({id: 'ann'})-[:IMPUTED]->(i) RETURN i.id")
    ]  # these need no walk
    item, score = club.recommend("ann", 1, deny=imputed * (name != "blend")).loc[0, ["item", "score"]]
    rated, listed = club.explain("ann", item), club.explain("ann", item, score=999)
    assert listed.score == pytest.approx(score, rel=1e-4)
    assert rated.rating == pytest.approx(club.predict("ann", item).rating)
    for explanation, total in ((rated, rated.rating), (listed, score)):
        assert sum(reason.amount for reason in explanation.reasons) == pytest.approx(total, abs=1e-3)
        assert explanation.used_trust
        assert "ann trusts " in str(explanation)
        assert all(cypher(club, query) for query in explanation.cypher.split("\nUNION "))
        people = {person for reason in explanation.reasons for person in reason.path}
        shown = json.dumps(explanation.anonymous().as_dict()) + str(explanation.anonymous())
        assert not people & set(shown.replace('"', " ").replace(",", " ").split())
    assert "Trust played no part." in str(club.explain("nobody", item))


def test_a_rows_reason_gives_titles_and_only_trustees_names(graph):
    ratings = [("ann", "1", 5), ("ann", "3", 1), ("cy", "1", 5), ("cy", "2", 5), ("cy", "3", 1)]
    graph.load(dataset(ratings, [("bo", "cy", 1), ("dee", "bo", 1)]))
    graph.put_item("1", title="Dune")
    graph.fit("trustwalker")
    assert graph.recommend(["ann", "bo", "dee"], allow="2", explain=True)["reason"].tolist() == [
        "It is similar to Dune, which you rated 5.",
        "cy, whom you trust, gave it 5.",
        "It is the next best of the items that are left.",
    ]


@pytest.mark.parametrize("name", ["O'Neil", "a'}) DETACH DELETE p //", "back\\", "\\u0027", "two\nlines\u202e", "李😀"])
def test_ids_stay_text_in_an_explanations_cypher(graph, name):
    graph.load(dataset([(name, name, 5), ("ann", "other", 1)], [("ann", name, 1)]))
    graph.fit("trustwalker")
    ((path,),) = cypher(graph, graph.explain("ann", name).cypher)
    assert [node["id"] for node in path.nodes] == ["ann", name, name]


def test_forget_acts_at_once_and_on_files_at_the_next_fit(club, tmp_path):
    unread = min(set(demo_community().items["item"]) - set(demo_community().ratings.query("user == 'ann'")["item"]))
    club.trust("ann", "Secret Person")
    club.rate("Secret Person", unread, 5)
    for name in ("crbm-prtw", "moletrust", "blend"):
        club.fit(name)

    def explanations():
        return [repr(club.explain("ann", unread, model=name)) for name in club.status()["models"]]

    def in_files():
        return any(b"Secret Person" in path.read_bytes() for path in (tmp_path / "home").rglob("*.*"))

    assert all("Secret Person" in text for text in explanations())
    with tg.connect() as other:
        other.forget("Secret Person")
    assert not any("Secret Person" in text for text in explanations())
    assert club.predict("Secret Person", unread)[1:] == club.predict("nobody", unread)[1:]
    assert "Secret Person" not in set(pd.concat(club.recommend_all(1))["user"])
    assert in_files()
    club.fit("baseline")
    assert not in_files()
    assert club.status()["since_fit"]["forgotten"] == 0
    with pytest.raises(InputError, match="no user 'Secret Person'"):
        club.forget("Secret Person")


def test_stored_lists_replace_the_old_ones(club):
    club.fit("baseline")
    club.rate("newcomer", "last-orbit", 5)
    assert club.write_recommendations(4) == 4 * 131
    assert club.write_recommendations(2, category="travel") == 2 * 131
    stored = cypher(club, "MATCH ({id: 'newcomer'})-[r:RECOMMENDED]->(i) RETURN i.id, r.rank, r.score ORDER BY r.rank")
    listed = club.recommend("newcomer", 2, category="travel")[["item", "rank", "score"]]
    assert stored == list(listed.itertuples(index=False, name=None))
    assert club.write_recommendations(2, allow=[]) == 0


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda graph: graph.rate("ann", "x", 50), "outside the graph's scale"),
        (lambda graph: graph.rate("ann", "x", float("nan")), "must be a number"),
        (lambda graph: graph.rate("", "x", 3), "user is empty"),
        (lambda graph: graph.trust("ann", "bo", 5), "outside -1"),
        (lambda graph: graph.trust("ann", "ann"), "themself"),
    ],
)
def test_a_bad_edit_is_refused(graph, edit, cause):
    graph.load(dataset([("ann", "dune", 4)]))
    with pytest.raises(InputError, match=cause):
        edit(graph)
    assert (graph.status()["users"], graph.status()["items"]) == (1, 1)


def test_a_deleted_item_leaves_the_lists(club):
    club.fit("baseline")
    top, *rest = club.recommend("ann", 4)["item"]
    cypher(club, "MATCH (i:Item {id: $top}) DETACH DELETE i", top=top)
    assert club.recommend("ann", 3)["item"].tolist() == rest
    assert top not in set(pd.concat(club.recommend_all(3))["item"])


def test_a_fit_deletes_only_the_models_that_hold_forgotten_users(graph, tmp_path):
    graph.rate("ann", "dune", 4)
    graph.fit("moletrust")
    graph.rate("later", "dune", 2)
    graph.forget("later")
    graph.fit("baseline")
    assert list(graph.status()["models"]) == ["moletrust", "baseline"]
    graph.forget("ann")
    with pytest.raises(InputError, match="no ratings"):
        graph.fit()
    assert not list((tmp_path / "home").rglob("*.npz"))


def test_someone_forgotten_again_during_a_fit_stays_forgotten(graph, monkeypatch):
    graph.load(dataset([("ann", "dune", 4), ("bo", "dune", 1)]))
    graph.forget("bo")
    graph.rate("bo", "dune", 1)
    monkeypatch.setattr(Baseline, "annotations", lambda *_: graph.forget("bo"))
    graph.fit("baseline")
    assert graph.predict("bo", "dune").rating == graph.predict("nobody", "dune").rating
    assert graph.status()["since_fit"]["forgotten"] == 1
