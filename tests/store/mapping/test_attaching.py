"""Attaching, forgetting and untidy data, all under one mapping, so that the server plans each statement once."""

import re
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import trustgraph as tg
from tests.communities import dataset
from tests.graphs import cypher, run, tables
from tests.schemas import FILMS, build, community, digest, mapping_file, write
from tests.test_docs import blocks, run_lines
from tests.web.serving import await_ready, get, serving
from trustgraph.errors import InputError, InvalidDataWarning, ModelError, NotFoundError, ReadOnlyError
from trustgraph.store import changes
from trustgraph.store.statements import statement

DATA = community()
USER, OTHER = DATA.trust.iloc[0][["truster", "trustee"]]
ITEM = DATA.ratings.query("user == @OTHER")["item"].iloc[0]
ANN, DUNE = "MATCH (u:Member {memberId: 1})", "(i:Film {slug: 'dune'})"


@pytest.fixture
def small(graph, tmp_path):
    """Not yet attached. Its `mapping` is the file."""
    data = dataset([("1", "dune", 4), ("2", "dune", 2), ("2", "emma", 5)], [("1", "2", 1)], [("1", "heat")])
    films = pd.DataFrame({"item": ["dune"], "title": "Dune", "category": "sf"})
    build(graph, FILMS, replace(data, items=films))
    graph.mapping = mapping_file(tmp_path, FILMS.mapping)
    return graph


def test_a_forgotten_user_stays_out_although_their_node_stays(graph, tmp_path, monkeypatch):
    monkeypatch.setattr(changes, "FEW_USERS", 0)
    build(graph, FILMS, DATA)
    graph.attach(mapping := mapping_file(tmp_path, FILMS.mapping))
    graph.fit()
    graph.vouch(OTHER)
    before = digest(graph)
    assert OTHER in graph.friends_on(USER, ITEM)["other"].tolist()
    with tg.connect() as elsewhere:
        elsewhere.recommend(USER)
        run("forget", OTHER, "--yes")
        assert digest(graph) == before
        write(graph, FILMS, "ratings", [{"user": OTHER, "item": "1", "rating": 5, "at": None}])
        write(graph, FILMS, "trust", [{"truster": "70", "trustee": OTHER}, {"truster": OTHER, "trustee": "70"}])
        write(graph, FILMS, "trust", [{"truster": USER, "trustee": OTHER}])  # doubled, so read edge by edge
        assert elsewhere.recommend(OTHER).drop(columns="user").equals(graph.recommend("999").drop(columns="user"))
        for refit in (lambda: None, graph.fit, lambda: graph.attach(mapping)):
            refit()
            assert OTHER not in elsewhere.friends_on(USER, ITEM)["other"].tolist()
            assert OTHER not in elsewhere.people(DATA.user_ids.ids, 70)["other"].tolist()
            assert OTHER not in pd.concat(elsewhere.recommend_all(1))["user"].tolist()
            assert OTHER not in elsewhere.infer_trust(USER)["trustee"].tolist()
    kept = {name: getattr(DATA, name).query("user != @OTHER") for name in ("ratings", "seen")}
    trust = DATA.trust.query("truster != @OTHER and trustee != @OTHER")
    assert tables(graph.dataset()) == tables(replace(DATA, trust=trust, **kept))
    assert OTHER not in graph.fit("baseline").user_ids
    for refused in (graph.forget, graph.vouch, lambda user: graph.require([user])):
        with pytest.raises(InputError, match="no user"):
            refused(OTHER)
    cypher(graph, "MATCH (m:Member) SET m.email = m.memberId + '@example.org'")
    with pytest.raises(InputError, match="Forgotten users and verdicts"):
        graph.attach(mapping_file(tmp_path, FILMS.mapping.replace("memberId", "email")))


def test_what_is_untidy_is_counted_and_named(small):
    cypher(small, f"{ANN}-[r:REVIEWED]->{DUNE} CREATE (u)-[:REVIEWED {{stars: 1, createdAt: '2024-01-01'}}]->(i)")
    cypher(small, "MATCH (:Member {memberId: 2})-[r:REVIEWED {stars: 5.0}]->() SET r.stars = '5'")
    cypher(small, f"MATCH {DUNE} CREATE (:Member)-[:REVIEWED {{stars: 3}}]->(i), (:Member {{memberId: 'x'}})")
    cypher(small, "CREATE (:Member {memberId: 1})-[:REVIEWED {stars: 3}]->(:Film {slug: 'up'})")
    cypher(small, f"{ANN} WITH u LIMIT 1 CREATE (u)-[:FOLLOWS]->(:Member {{memberId: 2.5}})")
    said = run("attach", small.mapping).stdout
    for named in (
        "5 invalid",
        "1 repeated ratings",
        "such as those from '1' to 'dune'",
        "REVIEWED edge from '2' to 'emma' has the stars '5', which isn't a number",
        "A Member node has no memberId",
        "has the memberId 'x', which isn't a whole number",
        "2 Member nodes have the memberId '1': they count as one",
        "CREATE INDEX IF NOT EXISTS FOR (n:Member) ON (n.memberId);",
    ):
        assert named in said
    with pytest.warns(InvalidDataWarning):
        small.fit("trending")
        ratings = small.dataset().ratings[["user", "item", "rating"]].to_numpy().tolist()
        assert sorted(ratings) == [["1", "dune", 1], ["1", "up", 3], ["2", "dune", 2]]
        assert small.recommend("1")["item"].tolist() == ["emma"]
    for user in ("01", "x", "1.0", "9" * 30):
        with pytest.raises(NotFoundError):
            small.forget(user)


DATES = {
    "2024-02-29": "2024-02-29",
    "2024/03/01 10:20": "2024-03-01 10:20",
    "2024-03-01T10:20:30.123456789+02:00[Europe/Athens]": "2024-03-01 08:20:30.123456",
    " 2024-03-01 10:20:30 -0130": "2024-03-01 11:50:30",
    "2024-03-01 10:20:30 UTC": "2024-03-01 10:20:30",
    "1969-12-31T23:59:59.5Z": "1969-12-31 23:59:59.5",
    "1709288430": "2024-03-01 10:20:30",
    "1709288430500": "2024-03-01 10:20:30.5",
    1709288430500: "2024-03-01 10:20:30.5",
}
DATES |= dict.fromkeys(["2023-02-29", "1900-02-29", "2024-04-31", "2024-13-01", "0000-01-01", "0000-00-00 00:00:00"])
DATES |= dict.fromkeys(
    ["2024-03-01T24:00", "2024-03-01T10:20:60", "2024-03-01T10:20+19:00", "01/02/2024", "", "[", True]
)


def test_no_date_makes_a_statement_fail(small):
    review = "CREATE (u)-[:REVIEWED {stars: 3, createdAt: $dates[k]}]->(:Film {slug: toString(k)})"
    cypher(small, f"{ANN} UNWIND range(0, size($dates) - 1) AS k {review}", dates=[*DATES])
    assert small.attach(small.mapping)["invalid"] == [*DATES.values()].count(None)
    with pytest.warns(InvalidDataWarning, match="`createdAt` that isn't a date"):
        times = small.dataset().ratings.set_index("item")["at"]
    for number, (given, meant) in enumerate(DATES.items()):
        assert str(times[str(number)]) == str(pd.Timestamp(meant, tz="UTC")), given


@pytest.mark.parametrize(
    ("right", "wrong", "fault"),
    [
        ('"Member"', '"Members"', "No node has the label Members"),
        ('"slug"', '"id"', "No Film node has text or a whole number as its `id`"),
        ('"REVIEWED"', '"RATED"', "there is no (:Member)-[:RATED]->(:Film)"),
        ('"stars"', '"score"', "has a number as its `score`"),
        ('"FOLLOWS"', '"KNOWS"', "there is no (:Member)-[:KNOWS]->(:Member)"),
        ('"WATCHED"', '"Watched"', "Is WATCHED meant?"),
    ],
)
def test_a_mapping_that_matches_nothing_shows_what_exists(small, tmp_path, right, wrong, fault):
    said = run("attach", mapping_file(tmp_path, FILMS.mapping.replace(right, wrong)), fails=True).stderr
    assert fault in said and "3 (:Member)-[:REVIEWED]->(:Film)  stars (integer)" in said
    assert not cypher(small, "MATCH (n:Trustgraph) RETURN n")


def test_likes_count_as_ratings_of_one_and_another_mapping_retires_the_fits(small, tmp_path):
    with tg.connect() as elsewhere:
        assert "`at` matches nothing" in small.attach(small.mapping)["notes"][0]
        with pytest.raises(ReadOnlyError):  # it has yet to see the state
            elsewhere._editor._apply("put_seen", rows=[["1", "dune", 1.0, None]])
        small.fit("baseline")
        assert elsewhere.predict("1", "emma").basis == "baseline"
        notes = small.attach(mapping_file(tmp_path, FILMS.mapping.replace('rating = "stars"', "")))["notes"]
        assert "Deleted the fitted models" in "".join(notes)
        assert not [*(tmp_path / "home" / "graphs").glob("*/*")]
        with pytest.raises(ModelError, match="No model"):
            elsewhere.predict("1", "emma")
        assert elsewhere.dataset().ratings["rating"].tolist() == [1, 1, 1]
        small.detach()
        elsewhere.rate("ann", "dune", 4)
    with pytest.raises(InputError, match="1 users and 1 items that trustgraph loaded"):
        small.attach(small.mapping)
    assert len(small.dataset().ratings) == 1


def test_the_steps_in_the_docs(graph, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = "docs/attach.md"
    example, indexes, review = blocks(page, "cypher")
    cypher(graph, example)
    before = digest(graph)
    suggest, attach, fit, serve, detach = blocks(page, "sh")
    (suggested,) = run_lines(suggest.partition(">")[0])
    assert suggested == blocks(page, "toml")[0]
    Path(suggest.split()[-1]).write_text(suggested)
    try:
        for index in indexes.splitlines():
            assert index in suggested
            cypher(graph, index)
        assert run_lines(attach) == blocks(page, "text")[:1]
        cypher(graph, "CALL db.awaitIndexes()")
        for name in ("given_users their_rows with_version", "page_of_users", "exclude"):
            query = statement(name, graph._read_state().schema)
            plan = str(graph.driver.execute_query(f"EXPLAIN {query}", users=[1], after=0).summary.plan)
            assert re.search(r"INDEX \w+:Member\(memberId\)", plan) and "NodeByLabelScan" not in plan, name
        listed = run_lines(fit)[1]
        assert serve.startswith("trustgraph serve")
        with serving(tmp_path) as client:
            await_ready(client)
            user = re.search(r"/v1/recommend\?user=(\d+)", serve)[1]
            assert "solaris" in listed and "solaris" in [row["item"] for row in get(client, "recommend", user=user)]
            cypher(graph, review)
            assert "solaris" not in [row["item"] for row in get(client, "recommend", user=user)]
            run_lines(detach)
            assert client.get("/v1/recommend", params={"user": user}).is_error
    finally:
        for (name,) in cypher(
            graph, "SHOW INDEXES YIELD name, labelsOrTypes AS on WHERE on[0] IN ['Member', 'Film'] RETURN name"
        ):
            cypher(graph, "DROP INDEX $name", name=name)
    assert len(digest(graph)) == len(before) + 1 and {*before} < {*digest(graph)}
