"""One community under three schemas gives the answers that it gives under trustgraph's own, and stays as it was.

The tests of one schema share its graph, and a single service runs through them all.
"""

import tomllib
from types import SimpleNamespace

import pytest

import trustgraph as tg
from tests.graphs import cypher, run, run_json, tables, wipe
from tests.schemas import APPLICATIONS, build, community, digest, mapping_file, write
from tests.web.serving import await_ready, eventually, get, serving
from trustgraph.errors import ReadOnlyError
from trustgraph.store import changes

DATA = community()
USER, OTHER = DATA.trust.iloc[0][["truster", "trustee"]]
ITEM = DATA.ratings.query("user == @OTHER")["item"].iloc[0]
COMMANDS = [
    f"recommend {USER} {OTHER}",
    f"recommend {USER} --category zine",
    f"recommend --liked {ITEM} --follows {OTHER}",
    "recommend --all -n 2",
    f"predict {USER} {ITEM}",
    f"similar {ITEM}",
    f"trending --user {USER}",
    f"people {USER}",
    f"friends {USER} {ITEM}",
    f"infer {USER}",
    "cluster",
]
ROUTES = {
    "recommend": {"user": USER, "explain": True},
    "predict": {"user": USER, "item": ITEM},
    "similar": {"item": ITEM},
    "trending": {},
    "people": {"user": USER},
    "friends": {"user": USER, "item": ITEM},
}
pytestmark = pytest.mark.filterwarnings("error::trustgraph.errors.InvalidDataWarning")


def answers(graph, client):
    fit = graph.models()["id"][0]
    eventually(lambda: (client.get("/v1/status").json().get("model") or {}).get("id") == fit)
    return {
        "data": tables(graph.dataset()),
        "python": (graph.recommend(USER, explain=True).to_dict(), graph.explain(USER, ITEM), graph.predict(USER, ITEM)),
        "commands": {command: run_json(*command.split()) for command in COMMANDS},
        "http": {route: get(client, route, **query) for route, query in ROUTES.items()},
    }


@pytest.fixture(scope="module")
def own(neo4j_login, tmp_path_factory):
    (uri, auth), home = neo4j_login, tmp_path_factory.mktemp("attached")
    variables = {"NEO4J_URI": uri, "NEO4J_USERNAME": auth[0], "NEO4J_PASSWORD": auth[1], "TRUSTGRAPH_HOME": str(home)}
    with tg.connect(uri, auth, home=home) as graph:
        wipe(graph)
        graph.load(DATA)
        graph.fit()
        with serving(home, **variables) as client:
            await_ready(client)
            with pytest.MonkeyPatch.context() as patch:
                for name, value in variables.items():
                    patch.setenv(name, value)
                expected = answers(graph, client)
            yield SimpleNamespace(graph=graph, client=client, home=home, variables=variables, answers=expected)


@pytest.fixture(scope="module", params=APPLICATIONS)
def built(own, request):
    wipe(own.graph)
    build(own.graph, application := APPLICATIONS[request.param], DATA)
    before = digest(own.graph)
    own.graph.attach(mapping_file(own.home, application.mapping))
    own.graph.fit()
    return SimpleNamespace(**vars(own), application=application, digest=before)


@pytest.fixture
def site(built, monkeypatch):
    for name, value in built.variables.items():
        monkeypatch.setenv(name, value)
    return built


def test_every_answer_is_the_same(site):
    for way, given in answers(site.graph, site.client).items():
        assert given == site.answers[way], way


def test_explanations_and_browser_queries_use_their_names(site):
    explanations = [site.graph.explain(USER, item) for item in site.graph.recommend(USER, 2)["item"]]
    for query in filter(None, (each.cypher for each in explanations)):
        assert len(cypher(site.graph, query)) >= query.count("MATCH p")
    assert any(each.cypher for each in explanations)
    assert site.client.get("/v1/explain", params={"user": USER, "item": explanations[0].item, "of": "rating"}).json()[
        "cypher"
    ] == (explanations[0].cypher)
    folder = site.graph.browser_files()
    assert str(folder) in run("db", "browser", "--no-open").stdout
    for query in folder.glob("?[013]-*.cypher"):
        (note,) = {row[-1] for row in cypher(site.graph, query.read_text())}
        assert note is None if query.name[:2] in ("01", "03", "10") else "derived = true" in note
    mistyped = (folder / "03-paths-to-raters.cypher").read_text().replace("null AS user", "'x' AS user")
    assert cypher(site.graph, mistyped) == [(None, "No user has the id x.")]
    style, ratings = (folder / "trustgraph.grass").read_text(), tomllib.loads(site.application.mapping)["ratings"]
    assert "{cluster}" not in style
    assert f"rated {{{ratings['rating']}}}" in style or "via" in ratings


def test_writes_are_refused_and_no_command_changes_their_data(site, tmp_path):
    run("export", tmp_path / "export")
    loads = [f"load --ratings {tmp_path}/export/ratings.csv {option}" for option in ("", "--replace", "--replace -y")]
    edits = [f"{verb} {USER} {ITEM}" for verb in ("unrate", "see", "unsee", "dismiss", "undismiss")]
    edits += [f"rate {USER} {ITEM} 3", f"trust {USER} {OTHER}", f"untrust {USER} {OTHER}"]
    edits += [f"put-item {ITEM} --hidden", f"delete-item {ITEM}", "load --abandon", "recommend --all --write"]
    for command in loads + edits:
        assert "This graph is attached" in run(*command.split(), fails=True).stderr, command
    with pytest.raises(ReadOnlyError):
        site.graph.load(DATA, replace=True)
    for method, row in (("PUT", {"rating": 3}), ("DELETE", {})):
        response = site.client.request(method, "/v1/ratings", json=[{"user": USER, "item": ITEM} | row])
        assert response.is_client_error and "attached" in response.json()["detail"]
    for command in (f"vouch {USER}", f"discount {USER}", f"clear-verdict {USER}", "status", "attach --suggest"):
        run(*command.split())
    for command in ("fit --model crbm-prtw --set fill_trust=true", "cluster", "models rollback"):
        run(*command.split())
    assert digest(site.graph) == site.digest
    assert cypher(site.graph, "SHOW CONSTRAINTS YIELD name RETURN name") == [("trustgraph_state",)]


def test_their_reviews_count_in_the_next_answer_and_repeats_are_not_fetched_again(site, monkeypatch):
    """Every rating is repeated with an earlier date and another value, which changes nothing."""
    graph, application = site.graph, site.application
    everything = "MATCH (x) RETURN elementId(x) AS id UNION MATCH ()-[x]->() RETURN elementId(x) AS id"
    known = [id for (id,) in cypher(graph, everything)]
    found, changed_users = [], changes.changed_users
    monkeypatch.setattr(changes, "changed_users", lambda *given: found.append(changed_users(*given)) or found[-1])
    try:
        best = graph.recommend(USER)["item"][0]
        write(graph, application, "ratings", [{"user": USER, "item": best, "rating": 5, "at": "2021-03-01T10:00:00Z"}])
        assert best not in graph.recommend(USER)["item"].tolist()
        assert best not in [row["item"] for row in get(site.client, "recommend", user=USER)]
        assert get(site.client, "friends", user=OTHER, item=best)[0]["rating"]
        assert found[-1] == [USER]
        lists = graph.recommend(OTHER)
        repeats = DATA.ratings.assign(rating=1, at="2001-01-01T00:00:00Z").to_dict("records")
        write(graph, application, "ratings", repeats)
        assert graph.recommend(OTHER).equals(lists)
        assert found[-1] == []
        assert graph.status()["repeated_ratings"] == len(repeats)
    finally:
        cypher(graph, "MATCH ()-[x]->() WHERE NOT elementId(x) IN $known DELETE x", known=known)
        cypher(graph, "MATCH (x) WHERE NOT elementId(x) IN $known DELETE x", known=known)
