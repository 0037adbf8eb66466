"""The database that was asked for, or an error: through settings, restarts, copies and forks."""

import multiprocessing
import shutil
from concurrent.futures import ThreadPoolExecutor

import neo4j
import pytest

import trustgraph as tg
from tests.graphs import cypher, run, wipe
from trustgraph.errors import StoreError, TrustgraphError
from trustgraph.store.local.server import LocalServer
from trustgraph.store.local.server_process import inode_option

RATINGS = "user,item,rating\nann,dune,4\n"


@pytest.mark.parametrize("variable", ["NEO4J_DATABASE", "NEO4J_USERNAME", "NEO4J_PASSWORD"])
def test_a_variable_for_another_server_is_refused_without_its_uri(monkeypatch, tmp_path, variable):
    monkeypatch.setenv(variable, "staging")
    said = run("load", "--ratings", "-", "--replace", "-y", stdin=RATINGS, fails=True).stderr
    assert f"{variable} is set, but NEO4J_URI isn't" in said
    with pytest.raises(StoreError, match=variable):
        tg.connect()
    assert not (tmp_path / "home").exists()


def test_no_argument_is_ignored(graph, neo4j_login, monkeypatch):
    uri, auth = neo4j_login
    for arguments, cause in (
        ({"local": True, "database": "staging"}, "database='staging'"),
        ({"local": True, "auth": auth}, "auth is set"),
        ({"local": True, "uri": uri}, "only one of"),
        ({"driver": graph.driver, "uri": uri}, "only one of"),
        ({"driver": graph.driver, "auth": auth}, "its own login"),
        ({"driver": graph.driver, "database": "staging"}, "no database 'staging'"),
        ({"uri": f"{uri}/staging"}, "names a database"),
        ({"uri": f"{uri.replace('bolt', 'neo4j')}?database=staging"}, "names a database"),
    ):
        with pytest.raises(TrustgraphError, match=cause):
            tg.connect(**arguments)
    monkeypatch.delenv("NEO4J_PASSWORD")
    with pytest.raises(StoreError, match="NEO4J_PASSWORD isn't"):
        tg.connect()
    for variable in ("NEO4J_URI", "NEO4J_USERNAME"):
        monkeypatch.delenv(variable)
    with pytest.raises(StoreError, match="database='staging'"):
        tg.connect(database="staging")


def test_an_open_graph_follows_its_own_server_and_never_a_copy_on_its_port(local_server, tmp_path):
    """The tests' server plays the copy, so that it ends up where it was."""
    with tg.connect(home=local_server.folder.parent) as other:
        wipe(other)
        other.rate("ann", "dune", 4)
        port, own = local_server.running().bolt, LocalServer(tmp_path / "own")
        local_server.stop()
        shutil.copytree(local_server.folder, own.folder)
        with (own.folder / "conf" / "neo4j.conf").open("a") as settings:  # the same port, as chance might give it
            settings.write(f"# {inode_option(own.folder)}\n")
        try:
            with tg.connect(home=tmp_path / "own") as graph:
                assert own.running().bolt == port
                own.stop()
                assert other.status()["ratings"] == 1 and local_server.running().bolt == port
                with ThreadPoolExecutor() as pool:  # they find their server stopped, and its port taken
                    list(pool.map(lambda item: graph.rate("bo", item, 2), "abc"))
                assert cypher(graph, "MATCH ()-[r:RATED]->() RETURN count(r)") == [(4,)]
                assert other.status()["ratings"] == 1
        finally:
            own.stop()


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_graph_works_in_forked_processes_and_still_in_their_parent(graph, neo4j_login):
    def work(name):
        for item in range(20):
            graph.rate(name, item, 3)
            assert graph.predict(name, "dune").user == name
        if name != "parent":
            graph.close()
            with pytest.raises(StoreError, match="after a fork"):
                borrowed.status()

    graph.rate("ann", "dune", 4)
    graph.fit("baseline")
    with neo4j.GraphDatabase.driver(neo4j_login[0], auth=neo4j_login[1]) as driver:
        borrowed = tg.connect(driver=driver)
        children = [multiprocessing.get_context("fork").Process(target=work, args=(f"child {k}",)) for k in range(3)]
        for child in children:
            child.start()
        work("parent")
        for child in children:
            child.join()
        assert [child.exitcode for child in children] == [0, 0, 0]
        assert borrowed.status()["ratings"] == graph.status()["ratings"] == 81
