"""The queries for Neo4j Browser, and Browser itself."""

import os
import re
from importlib.resources import files

from neo4j.graph import Node, Path

import trustgraph as tg
from tests.browser import page  # noqa: F401
from tests.graphs import cypher, run
from trustgraph.data.demo import demo_community
from trustgraph.models.explanations import Explanation, Reason

EXPLORE = files("trustgraph.cypher") / "explore"
QUERIES = {file.name: file.read_text() for file in EXPLORE.iterdir() if file.name.endswith(".cypher")}


def answer(graph, query, user=None, item=None):
    """The rows of a ready query, given by its number, or of any other."""
    query = next((text for name, text in QUERIES.items() if name.startswith(query)), query)
    for name, id in (("user", user), ("item", item)):
        query = query.replace(f"null AS {name}", f"{id!r} AS {name}") if id else query
    with graph.driver.session(notifications_min_severity="OFF") as session:
        return list(session.run(query))


def reason(graph, query, **ids):
    """A row that says why there are no others holds no node, or Browser would draw that in place of the table."""
    (row,) = answer(graph, query, **ids)
    assert not any(isinstance(value, Node | Path) for value in row)
    return row["note"]


def test_every_query_gives_rows_or_says_why_not(graph):
    assert len(QUERIES) >= 12
    assert all(reason(graph, name) for name in QUERIES)
    graph.load(demo_community())
    assert "trustgraph fit" in reason(graph, "04", user="ann")
    assert all("trustgraph cluster" in reason(graph, number) for number in ("06", "07", "08", "09"))
    graph.fit()
    assert all("recommend --all --write" in reason(graph, number) for number in ("11", "12"))
    graph.write_recommendations()
    for name, query in QUERIES.items():
        rows = answer(graph, name)
        assert 0 < len(rows) <= 150 and not any(row["note"] for row in rows), name
        if "null AS user" in query:
            assert reason(graph, name, user="anne") == "No user has the id anne."
    assert {row["user"] for row in answer(graph, "11", user="bo")} == {"bo"}
    assert reason(graph, "03", item="dune") == "No item has the id dune."
    graph.rate("new", "last-orbit", 5)
    assert reason(graph, "03", user="new") == reason(graph, "01", user="new") == "new trusts nobody."
    assert "no imputed ratings" in reason(graph, "04", user="new")


def test_trust_with_no_value_counts_as_one_and_distrust_is_no_path(graph):
    cypher(
        graph,
        """CREATE (a:User {id: 'a', cluster: 0}), (b:User {id: 'b', cluster: 0}), (c:User {id: 'c', cluster: 1}),
        (foe:User {id: 'foe', cluster: 1}), (i:Item {id: 'i'}), (a)-[:TRUSTS]->(b)-[:TRUSTS]->(c),
        (a)-[:TRUSTS {value: -1}]->(foe), (b)-[:RATED {rating: 4}]->(i), (c)-[:RATED {rating: 5}]->(i),
        (foe)-[:RATED {rating: 1}]->(i), (a)-[:IMPUTED {rating: 3}]->(i), (a)-[:RECOMMENDED {rank: 1}]->(i)""",
    )

    def ids(paths):
        return ["".join(node["id"] for node in path.nodes) for path in paths]

    (near,) = answer(graph, "01", user="a")
    assert (near["value"], ids([near["near"], *near["further"]])) == (1, ["ab", "bc"])
    assert [(row["value"], row["kind"]) for row in answer(graph, "02", user="a")] == [(1, "trust"), (-1, "distrust")]
    assert ids(row["p"] for row in answer(graph, "03", user="a")) == ["abi", "abci"]
    assert answer(graph, "04", user="a")[0]["trustees_gave"] == [4]
    assert ids(row["p"] for number in ("08", "09") for row in answer(graph, number)) == ["ab", "bc"]
    assert {row["user"]: row["trusted_by"] for row in answer(graph, "10")} == {"b": 1, "c": 1}
    assert ids(answer(graph, "12", user="a")[0]["rated_by_trustees"]) == ["abi"]


def drawn_quietly(graph, explanation):
    with graph.driver.session() as session:
        result = session.run(explanation.cypher)
        paths = [row["p"] for row in result]
        assert not [each.status_description for each in result.consume().gql_status_objects if each.is_notification]
    return paths


def test_a_walks_picture_follows_imputed_trust_and_needs_none(graph):
    cypher(graph, "CREATE (:User {id: 'a'})-[:TRUSTS]->(:User {id: 'b'})-[:SEEN]->(:Item {id: 'i'})")
    reasons = Reason("trusted", 1, 1, "", ("a", "b")), Reason("trusted_imputed", 1, 1, "", ("a", "c"), rating=3)
    assert len(drawn_quietly(graph, Explanation("a", "i", "crbm-prtw", reasons[:1]))) == 1
    cypher(graph, "MATCH (a {id: 'a'}), (i:Item) CREATE (a)-[:IMPUTED_TRUST]->(:User {id: 'c'})-[:IMPUTED]->(i)")
    paths = drawn_quietly(graph, Explanation("a", "i", "crbm-prtw", reasons))
    assert [edge.type for path in paths for edge in path] == ["TRUSTS", "SEEN", "IMPUTED_TRUST", "IMPUTED"]


def test_an_explanations_picture_has_its_raters_and_raises_no_warning(club):
    club.fit()
    explanation = club.explain("ann", "golden-nebula")
    paths = drawn_quietly(club, explanation)
    drawn = {(tuple(node["id"] for node in path.nodes), path.relationships[-1]["rating"]) for path in paths}
    assert 1 < len(drawn) <= 5
    assert drawn <= {((*each.path, "golden-nebula"), each.rating) for each in explanation.reasons}
    # A type that an earlier test used raises no warning, though a new graph lacks it.
    assert set(re.findall(r"[:|]([A-Z_]{4,})", explanation.cypher)) == {"RATED", "TRUSTS"}


def test_browser_logs_in_runs_a_query_and_draws_the_graph(page, local_server, monkeypatch):  # noqa: F811
    monkeypatch.setenv("TRUSTGRAPH_HOME", str(local_server.folder.parent))
    with tg.connect() as graph:
        graph.load(demo_community(), replace=True)
        graph.fit()
        graph.trust("pia", "max", -1)
        explanation = graph.explain("ann", "golden-nebula")
    said = run("db", "browser", "--no-open").stdout
    assert str(local_server.password_file) in said
    page.set_viewport_size({"width": 1300, "height": 900})
    page.set_default_timeout(60_000)
    page.goto(next(word for word in said.split() if word.startswith("http://")))
    page.get_by_test_id("password").fill(local_server.auth()[1])
    page.get_by_test_id("connect").click()
    page.get_by_text("You are connected").first.wait_for()

    style = (EXPLORE / "trustgraph.grass").read_text()
    for text in (f":style {' '.join(style.split())}", ":clear", explanation.cypher):
        page.locator("#monaco-main-editor").click()
        page.keyboard.insert_text(text)
        page.get_by_test_id("editor-Run").click()
    page.locator("svg g.relationship", has_text="trust -1").wait_for(state="attached")  # Browser adds it by itself
    assert page.locator("svg g.node").count() >= 3
    captions = page.locator("svg g.relationships").text_content()
    assert "trust 1.0" in captions and "rated " in captions and "IMPUTED" not in captions
    assert "ann" in page.locator("svg g.nodes").text_content()
    if picture := os.environ.get("TRUSTGRAPH_SCREENSHOT"):
        page.wait_for_timeout(3_000)
        page.get_by_test_id("frame").first.screenshot(path=picture)
