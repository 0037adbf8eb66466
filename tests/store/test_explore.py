"""The queries for Neo4j Browser, and Browser itself."""

import os
from importlib.resources import files

import trustgraph as tg
from tests.browser import page  # noqa: F401
from tests.graphs import cypher, run
from trustgraph.data.demo import demo_community

EXPLORE = files("trustgraph.cypher") / "explore"
QUERIES = {file.name: file.read_text() for file in EXPLORE.iterdir() if file.name.endswith(".cypher")}


def test_every_query_finds_something_and_is_bounded(club):
    club.fit()
    club.write_recommendations()
    assert len(QUERIES) >= 12
    for name, query in QUERIES.items():
        assert 0 < len(cypher(club, query)) <= 150, name
    assert {row[0] for row in cypher(club, QUERIES["11-recommendations.cypher"].replace("null AS", "'bo' AS"))} == {
        "bo"
    }


def test_browser_logs_in_runs_a_query_and_draws_the_graph(page, local_server, monkeypatch):  # noqa: F811
    monkeypatch.setenv("TRUSTGRAPH_HOME", str(local_server.folder.parent))
    with tg.connect() as graph:
        graph.load(demo_community(), replace=True)
        graph.fit("crbm-prtw")
    said = run("db", "browser", "--no-open").stdout
    assert str(local_server.password_file) in said
    page.set_viewport_size({"width": 1300, "height": 900})
    page.set_default_timeout(60_000)
    page.goto(next(word for word in said.split() if word.startswith("http://")))
    page.get_by_test_id("password").fill(local_server.auth()[1])
    page.get_by_test_id("connect").click()
    page.get_by_text("You are connected").first.wait_for()

    style = (EXPLORE / "trustgraph.grass").read_text()
    for text in (f":style {' '.join(style.split())}", ":clear", QUERIES["03-paths-to-raters.cypher"]):
        page.locator("#monaco-main-editor").click()
        page.keyboard.insert_text(text)
        page.get_by_test_id("editor-Run").click()
    page.locator("svg g.relationship").first.wait_for(state="attached")
    assert page.locator("svg g.node").count() >= 3
    assert "TRUSTS" in page.locator("svg g.relationships").text_content()
    if picture := os.environ.get("TRUSTGRAPH_SCREENSHOT"):
        page.wait_for_timeout(3_000)
        page.get_by_label("zoom-out").click()
        page.wait_for_timeout(1_000)
        page.get_by_test_id("frame").first.screenshot(path=picture)
