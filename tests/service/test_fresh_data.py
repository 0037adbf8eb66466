"""Everyone's writes, by any client, reach lists with no refit."""

import multiprocessing
import random
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from threading import enumerate as threads

import pandas as pd
import pytest

import trustgraph as tg
from tests.communities import dataset, named_cells
from tests.faults import interrupted
from tests.graphs import cypher, run_json
from trustgraph.errors import InputError, StoreError
from trustgraph.models.snapshot import later_model
from trustgraph.service import freshness
from trustgraph.store import changes, reading
from trustgraph.store.local.server import LocalServer

FRIENDS = ["bo", "cy", "dee", "eli", "fay", "gus", "hal", "ida"]
EDGE = "MERGE (u:User {id: $user}) MERGE (i:Item {id: $item}) "
TRUST = "MERGE (u:User {id: $user}) MERGE (v:User {id: $other}) "
OWN = (
    "MATCH (u:User {id: $user})-[x:RATED|SEEN|TRUSTS|DISMISSED]->() WITH u, x ORDER BY endNode(x).id, type(x) LIMIT 1 "
)
ITEM = "MERGE (i:Item {id: $item}) "
EDITS = [
    EDGE + "MERGE (u)-[x:RATED]->(i) SET x.rating = $rating, x.at = $at",
    EDGE + "CREATE (u)-[:RATED {rating: $rating, at: $at}]->(i)",
    EDGE + "CREATE (u)-[:SEEN {at: $at}]->(i), (u)-[:SEEN]->(i)",
    EDGE + "CREATE (u)-[:DISMISSED {at: $at}]->(i)",
    TRUST + "MERGE (u)-[x:TRUSTS]->(v) SET x.value = $value, x.at = $at",
    OWN + "DELETE x",
    OWN + "SET x.at = $at",
    OWN + "SET x.rating = $rating, x.value = $value",
    "MATCH (u:User {id: $user})-[x:RATED]->(i) WITH u, x, x.rating AS rating, x.at AS at ORDER BY i.id LIMIT 1 "
    "MERGE (j:Item {id: $item}) DELETE x CREATE (u)-[:RATED {rating: rating, at: at}]->(j)",
    ITEM + "SET i.category = $category",
    ITEM + "SET i.hidden = $hidden, i.released = date($released)",
    "MATCH (i:Item {id: $item}) DETACH DELETE i",
    "MATCH (u:User {id: $user}) DETACH DELETE u",
    "MATCH (i:Item {id: $item}) SET i.id = i.id + ' ' + $serial",
    "MATCH (u:User {id: $user}) SET u.id = u.id + ' ' + $serial",
]


def snapshot_of(graph):
    return graph._lists([], None)[0].snapshot


def listed(graph, user="ann", n=10, **options):
    return graph.recommend(user, n, **options)["item"].tolist()


def assert_caught_up(graph, users):
    """Its data and its lists are those of the fit beside a fresh read of the graph."""
    data, snapshot = graph.dataset(), snapshot_of(graph)
    assert named_cells(snapshot) == named_cells(data)
    expected = later_model(snapshot.fitted, data).recommend(users)
    pd.testing.assert_frame_equal(graph.recommend(users)[expected.columns], expected, rtol=1e-4)


@pytest.fixture
def lagging(monkeypatch):
    """Call it, and the graph counts as large and its budget as spent."""

    def lag():
        monkeypatch.setattr(freshness, "SMALL", 0)
        monkeypatch.setattr(freshness.Budget, "credit", lambda _: -1.0)

    return lag


def test_a_new_film_that_everyone_followed_loves_is_listed_and_explained(club):
    for friend in FRIENDS:
        club.trust("ann", friend)
    club.fit()
    prediction = club.predict("ann", "golden-crown")
    assert "premiere" not in listed(club)
    query = "CREATE (i:Item {id: 'premiere'}) WITH i MATCH (u:User) WHERE u.id IN $users "
    cypher(club, query + "CREATE (u)-[:RATED {rating: 5}]->(i)", users=FRIENDS)
    score = club.recommend("ann").set_index("item")["score"]["premiere"]
    explanation = club.explain("ann", "premiere", score=score)
    assert explanation.score == pytest.approx(score, rel=1e-3)
    assert "ann trusts bo, who gave it 5" in [reason.text for reason in explanation.reasons]
    assert [row["item"] for row in run_json("recommend", "ann")] == listed(club)
    assert pd.concat(club.recommend_all()).query("user == 'ann'")["item"].tolist() == listed(club)
    assert club.predict("ann", "golden-crown") == prediction


def test_a_loaded_newcomer_counts_for_those_who_follow_them(club):
    club.fit()
    listed(club)
    club.load(dataset([("critic", "debut", 5)], [("reader", "critic", 1)]))
    assert listed(club, "reader", allow=["debut"]) == ["debut"]
    assert "reader trusts critic, who gave it 5" in str(club.explain("reader", "debut", score=1))


@pytest.mark.parametrize("name", ["blend", "user-cf"])
def test_filters_follow_the_items(club, name):
    club.fit(name)
    top, *rest = listed(club, n=4, category="mystery")

    def change(assignment):
        cypher(club, f"MATCH (i:Item {{id: $top}}) {assignment}", top=top)

    change("SET i.category = ['poetry', 'travel']")
    assert top not in listed(club, n=200, category="mystery")
    assert top in listed(club, n=200, category="travel")
    assert listed(club, category="poetry") == [top]
    change("SET i.hidden = true")
    assert top not in listed(club, n=200) + pd.concat(club.recommend_all(200))["item"].tolist()
    change("REMOVE i.hidden")
    assert listed(club, category="poetry") == [top]
    change("DETACH DELETE i")
    assert top not in listed(club, n=200)
    assert set(rest) <= set(listed(club, category="mystery"))


@pytest.mark.filterwarnings("ignore::trustgraph.errors.InvalidDataWarning")
def test_after_random_edits_a_snapshot_equals_a_fresh_read(club):
    club.rate("ann", "last-orbit", 4)  # with a date, so that nothing depends on the time now
    club.rate("zoe5", "last-orbit", 4)
    club.fit()
    rng, users = random.Random(0), ["ann", *FRIENDS[:3], "new 1", "new 2", "a new one"]
    for serial in range(120):
        cypher(
            club,
            EDITS[serial % len(EDITS)] if serial % 2 else rng.choice(EDITS[:5]),
            user=rng.choice(users),
            other=rng.choice(users),
            item=rng.choice(["golden-crown", "silent-orbit", "last-alibi", "new a", "new b", "a new one"]),
            rating=rng.choice([1, 2, 4.5, 5, 5, 77, "five"]),
            value=rng.choice([1, 0.5, -1, None, 9]),
            at=rng.choice([None, "yesterday", rng.randrange(10**9, 2 * 10**9), rng.randrange(10**15, 2 * 10**15)]),
            category=rng.choice([None, "mystery", "poetry", ["drama", "travel"]]),
            hidden=rng.choice([None, True, False]),
            released=rng.choice([None, "2020-02-02"]),
            serial=str(serial),
        )
        if rng.random() < 0.4:
            assert named_cells(snapshot_of(club)) == named_cells(club.dataset()), serial
    assert_caught_up(club, ["zoe5", "jo", "kit"])
    with tg.connect() as other:
        pd.testing.assert_frame_equal(other.recommend(users), club.recommend(users))


def test_only_what_has_changed_is_read(club, monkeypatch):
    cypher(club, "MATCH (u:User {id: 'cy'})-[:RATED]->(i) CREATE (u)-[:SEEN]->(i), (u)-[:DISMISSED]->(i)")
    cypher(club, "MATCH (u:User {id: 'dee'}), (i:Item) CREATE (u)-[:SEEN {at: datetime()}]->(i), (u)-[:SEEN]->(i)")
    club.trust("ann", "zoe3", -0.3)
    club.fit("trending")
    statements, read = [], club._database.read

    def spy(names, **given):
        statements.append((names.split()[0], given.get("users")))
        return read(names, **given)

    monkeypatch.setattr(club._database, "read", spy)
    listed(club)
    assert snapshot_of(club).model is snapshot_of(club).fitted
    with tg.connect() as other, monkeypatch.context() as patch:  # as a later command
        patch.delattr(freshness, "CatchUp")
        listed(other)
    club.rate("bo", "last-orbit", 1)
    listed(club)
    assert [users for _, users in statements if users] == [["ann"], ["ann"], ["bo"]]
    statements.clear()
    listed(club)
    assert [name for name, _ in statements] == ["given_users", "given_items"]


def test_a_forgotten_id_that_is_used_again_is_a_newcomer(club):
    club.fit()
    club.trust("ann", "passing")
    club.rate("passing", "debut", 5)
    assert "passing" in repr(club.explain("ann", "debut", score=1))
    for user in ("passing", "pia"):
        club.forget(user)
    assert "passing" not in repr(club.explain("ann", "debut", score=1))
    for user in ("pia", "stranger"):
        club.rate(user, "last-alibi", 5)
    snapshot = snapshot_of(club)
    assert snapshot.user_ids.number("pia") == len(snapshot.fitted.user_ids)
    assert listed(club, "pia") == listed(club, "stranger")
    assert_caught_up(club, ["ann", "pia"])


@pytest.mark.parametrize("name", ["blend", "baseline"])
def test_a_lagging_snapshot_lists_no_wrong_item(club, lagging, name):
    club.fit(name)
    hidden, moved, deleted, rated, *rest = listed(club, n=8, category="mystery")
    before = snapshot_of(club)
    lagging()
    cypher(club, "MATCH (i:Item {id: $item}) SET i.hidden = true", item=hidden)
    cypher(club, "MATCH (i:Item {id: $item}) SET i.category = 'travel'", item=moved)
    cypher(club, "MATCH (i:Item {id: $item}) DETACH DELETE i", item=deleted)
    club.rate("ann", rated, 3)
    shown = listed(club, n=4, category=iter(["mystery"]))
    assert len(shown) == 4 and not {hidden, moved, deleted, rated} & set(shown) and set(shown) & set(rest)
    assert snapshot_of(club) is before
    cypher(club, "MATCH (i:Item) WHERE i.id <> $item SET i.hidden = true", item=rest[-1])
    assert listed(club, n=1) == [rest[-1]]


@pytest.mark.parametrize(("name", "expected"), [("trending", ["debut"]), ("baseline", [])])
def test_a_new_category_is_no_error_while_the_snapshot_lags(club, lagging, name, expected):
    club.fit(name)
    before = snapshot_of(club)
    lagging()
    club.put_item("debut", category=["poetry", "verse"])
    with pytest.raises(InputError, match="No item has the category 'poetyr'"):
        listed(club, category="poetyr")
    assert snapshot_of(club) is before
    assert listed(club, category=iter(["poetry", "poetyr"])) == listed(club, require_category="verse") == expected
    assert set(pd.concat(club.recommend_all(category=iter(["poetry"])))["item"]) == set(expected)


def test_a_lagging_snapshot_never_names_a_forgotten_newcomer(club, lagging):
    club.fit()
    trustee = cypher(club, "MATCH (:User {id: 'ann'})-[:TRUSTS]->(v) RETURN min(v.id)")[0][0]
    items = listed(club)
    club.trust(trustee, "passing")
    for item in items:
        club.rate("passing", item, 5)
    assert "passing" in repr([club.explain("ann", item, score=1) for item in items])
    lagging()
    club.forget("passing")
    assert "passing" not in repr([club.explain("ann", item, score=1) for item in items])


def test_lists_for_all_never_lag(club, lagging):
    club.fit("trending")
    listed(club)
    lagging()
    club.rate("bo", "debut", 5)
    assert listed(club, allow=["debut"]) == []
    assert len(pd.concat(club.recommend_all(allow=["debut"]))) == 129


def test_a_question_stops_waiting_and_closing_ends_the_catch_up(club, monkeypatch):
    club.fit("trending")
    before, scan, begun = listed(club), changes.scan_items, Event()

    def endless(database, check):
        begun.set()
        while True:
            scan(database, check)

    monkeypatch.setattr(freshness, "SMALL", 0)
    monkeypatch.setattr(freshness, "WAIT_SECONDS", 0.01)
    monkeypatch.setattr(changes, "scan_items", endless)
    club.rate("zoe5", "debut", 5)
    assert listed(club) == listed(club) == before and begun.wait()
    assert sum(isinstance(thread, freshness.CatchUp) for thread in threads()) == 1
    club.close()
    assert not any(isinstance(thread, freshness.CatchUp) for thread in threads())


def test_a_busy_graph_gets_a_tenth_of_the_time_and_no_waiting(monkeypatch):
    now = 0.0
    monkeypatch.setattr(freshness, "monotonic", lambda: now)
    budget = freshness.Budget(freshness.WAIT_SECONDS)
    budget.spend(2, busy=False)
    assert budget.covers_a_wait()
    budget.spend(2, busy=True)
    now = 19
    assert budget.credit() < 0
    now = 21
    assert budget.credit() > 0 and not budget.covers_a_wait()
    now = 41
    assert budget.covers_a_wait()


def test_lists_go_on_when_a_catch_up_fails(club, monkeypatch, caplog):
    def refuse(*_):
        raise StoreError("Out of memory.")

    club.fit("trending")
    club.rate("bo", "debut", 5)
    with monkeypatch.context() as patch:
        patch.setattr(changes, "changed_users", refuse)
        assert len(listed(club)) == len(listed(club)) == 10
        with pytest.raises(StoreError, match="Out of memory"):
            club.write_recommendations()
    assert len(caplog.records) == 1 and "Out of memory" in caplog.text
    assert listed(club, allow=["debut"]) == ["debut"]


def test_half_a_replacement_never_reaches_lists(club, monkeypatch):
    club.fit("trending")
    before, scan = listed(club), changes.scan_items

    def replacing(*arguments):
        with interrupted(monkeypatch, "delete_nodes"):
            club.load(dataset([("x", "y", 3)]), replace=True)
        return scan(*arguments)

    club.rate("zoe5", "debut", 5)
    monkeypatch.setattr(changes, "scan_items", replacing)
    assert listed(club) == listed(club) == before


def test_each_of_many_writers_sees_their_own_writes_in_others_lists(club, monkeypatch, caplog):
    monkeypatch.setattr(reading, "PAGE", 50)
    club.fit("trending")

    def work(friend):
        for turn in range(4):
            club.rate(friend, item := f"{friend} {turn}", 5)
            assert listed(club, allow=[item]) == [item]
            if turn % 2:
                club.unrate(friend, item)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, FRIENDS[:6]))
    assert_caught_up(club, ["ann", "bo"])
    assert not caplog.records


def test_lists_stay_fresh_through_a_restart_of_the_server(tmp_path, caplog):
    server = LocalServer(tmp_path / "home")
    try:
        with tg.connect() as graph:
            graph.rate("ann", "dune", 4)
            graph.fit("popular")
            assert listed(graph) == []
            graph.rate("bo", "emma", 5)
            server.stop()
            assert listed(graph) == ["emma"] and not caplog.records
    finally:
        server.stop()


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_process_forked_during_a_catch_up_makes_its_own(club, monkeypatch):
    club.fit("trending")
    listed(club)
    scan, begun, forked = changes.scan_items, Event(), Event()

    def paused(*arguments):
        monkeypatch.setattr(changes, "scan_items", scan)
        begun.set()
        forked.wait()
        return scan(*arguments)

    def ask():
        assert listed(club, allow=["debut"]) == ["debut"]

    monkeypatch.setattr(changes, "scan_items", paused)
    club.rate("bo", "debut", 5)
    with ThreadPoolExecutor(1) as pool:
        parents = pool.submit(ask)
        begun.wait()
        (child := multiprocessing.get_context("fork").Process(target=ask)).start()
        forked.set()
        parents.result()
    child.join()
    assert child.exitcode == 0
