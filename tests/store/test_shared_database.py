"""Databases that others use too, hand edits, and connections that fail."""

import json
import socket

import neo4j
import pytest

import trustgraph as tg
from tests.communities import dataset
from tests.graphs import contents, cypher, run, wipe
from trustgraph.errors import ModelError, StoreError
from trustgraph.store import state

SMALL = dataset([("ann", "dune", 4), ("bo", "dune", 2), ("bo", "emma", 5)], [("ann", "bo", 1)])


def test_a_database_with_someone_elses_users_is_left_alone(graph):
    cypher(graph, "CREATE (:User {id: 'ann', email: 'a'})-[:RATED {stars: 1}]->(:Movie)")
    before = contents(graph)
    for write in (
        lambda: graph.load(SMALL, replace=True),
        lambda: graph.rate("ann", "x", 1),
        lambda: graph.forget("ann"),
        graph.fit,
    ):
        with pytest.raises(StoreError, match="didn't make"):
            write()
    assert contents(graph) == before
    assert not cypher(graph, "MATCH (s:Trustgraph) RETURN s")


def test_other_labels_and_types_are_never_touched(graph):
    cypher(graph, "CREATE (:Firm {id: 'a'})-[:TRUSTS {value: 'x'}]->(:Firm {id: 'b'})")
    graph.load(SMALL)
    cypher(graph, "MATCH (u:User), (f:Firm {id: 'a'}) CREATE (u)-[:WORKS_AT]->(f)")
    graph.fit("crbm-prtw")
    graph.forget("bo")
    graph.load(dataset([("cy", "ivy", 1)]), replace=True)
    assert cypher(graph, "MATCH (a)-[r]->(:Firm) RETURN type(r), a.id, properties(r) ORDER BY a.id") == [
        ("TRUSTS", "a", {"value": "x"}),
        ("WORKS_AT", "ann", {}),
        ("WORKS_AT", None, {}),
    ]
    assert graph.dataset().user_ids.ids == ["cy"]


def test_a_model_is_never_used_on_another_database(graph, tmp_path):
    graph.load(SMALL)
    graph.fit("baseline")
    graph.predict("ann", "emma")
    with tg.connect(home=tmp_path / "other") as elsewhere, pytest.raises(ModelError, match="another home"):
        elsewhere.predict("ann", "emma")
    wipe(graph)
    graph.load(SMALL)
    with pytest.raises(ModelError, match="No model"):
        graph.predict("ann", "emma")


def test_a_newer_graph_format_is_refused(graph):
    graph.load(SMALL)
    cypher(graph, "MATCH (s:Trustgraph) SET s.format = 3")
    for use in (graph.status, graph.dataset, lambda: graph.rate("a", "b", 1)):
        with pytest.raises(StoreError, match=r"format 3.*Upgrade"):
            use()


def test_a_given_driver_stays_open_and_a_routing_address_works(graph, neo4j_login):
    uri, auth = neo4j_login
    with neo4j.GraphDatabase.driver(uri, auth=auth) as driver:
        with tg.connect(driver=driver) as borrowed:
            borrowed.load(SMALL)
        assert driver.execute_query("RETURN 1").records
    with tg.connect(uri.replace("bolt:", "neo4j:"), auth) as routed:
        routed.fit("baseline")
        routed.rate("cy", "dune", 1)
        assert routed.recommend("cy")["item"].tolist() == ["emma"]


def test_constraints_that_an_administrator_made_are_not_made_again(graph, monkeypatch):
    graph.rate("ann", "dune", 4)
    wipe(graph)
    monkeypatch.delattr(state, "_constrain")
    graph.rate("ann", "dune", 4)
    assert graph.status()["ratings"] == 1


def test_a_failed_connection_names_the_fix_in_one_line(graph, monkeypatch):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        for variable, value, fix in (
            ("NEO4J_PASSWORD", "hunter2-hunter2", "NEO4J_PASSWORD"),
            ("NEO4J_DATABASE", "nowhere", "NEO4J_DATABASE"),
            ("NEO4J_URI", f"bolt://{address}", "NEO4J_URI"),
            ("NEO4J_URI", f"neo4j://{address}", "NEO4J_URI"),
            ("NEO4J_URI", address, "looks like bolt://"),
            ("NEO4J_URI", f"bolt://neo4j:hunter2@{address}", "NEO4J_PASSWORD"),
        ):
            with monkeypatch.context() as patch:
                patch.setenv(variable, value)
                (line,) = run("status", fails=True).output.splitlines()
            assert fix in line
            assert "hunter2" not in line
    assert json.loads(run("status", "--format", "json").stdout)["users"] == 0
