"""A large first load goes through Neo4j's importer. Here every load counts as large."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import trustgraph as tg
from tests.graphs import contents, cypher, run, run_json, wipe
from tests.interrupting import interrupted_at
from trustgraph.data.demo import demo_community
from trustgraph.store import loading
from trustgraph.store.local import first_load
from trustgraph.store.local.server import LocalServer
from trustgraph.store.local.store_files import StoreFiles

LETTERS = [*'""\\,;:\n\r\t \'aé\x01\x85\u2028\ufeff\uffff😀']


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A server that has never run."""
    monkeypatch.setattr(first_load, "LEAST_ROWS", 0)
    server = LocalServer(tmp_path / "home of Zoë")
    monkeypatch.setenv("TRUSTGRAPH_HOME", str(server.folder.parent))
    yield server
    server.stop()


def awkward_data(count=300):
    rng = np.random.default_rng(0)

    def texts(letters):
        drawn = ("".join(letters[k] for k in rng.integers(len(letters), size=rng.integers(1, 9))) for _ in range(999))
        return [text for text in dict.fromkeys(drawn) if text.strip()][:count]

    users, items = texts(LETTERS), texts(LETTERS)
    times = pd.Series(pd.to_datetime(rng.integers(-(10**15), 4 * 10**15, count), unit="us", utc=True))
    ratings = {
        "rating": rng.normal(size=count) * 10.0 ** rng.integers(-9, 9, count),
        "at": times.where(times.index % 3 > 0),
    }
    details = {"title": texts([*LETTERS, "\0"]), "category": [None, " ", "", "NA", "a|b;c", "a||a"] * (count // 6)}
    return tg.Dataset(
        pd.DataFrame({"user": users, "item": items, **ratings}),
        pd.DataFrame(
            {
                "truster": users[1:],
                "trustee": users[:-1],
                "value": rng.uniform(-1, 1, count - 1),
                "at": ratings["at"][1:].array,
            }
        ),
        pd.DataFrame({"user": users[:1] + users[1:], "item": items[:1] + items[:-1], "at": ratings["at"]}),
        pd.DataFrame({"item": ["never rated", *items[1:]], **details}, dtype="str").assign(
            released=["0987-06-05", "1999", None] * (count // 3), hidden=[True, False, None, None] * (count // 4)
        ),
        dismissed=pd.DataFrame({"user": ["only dismisses", *users[1:]], "item": items, "at": ratings["at"]}),
        verdicts=pd.DataFrame({"user": ["no\nedges", *users[:99]], "verdict": ["vouched", "discounted"] * 50}),
    )


def test_it_makes_the_graph_that_transactions_make_and_open_clients_go_on(server, monkeypatch):
    data = awkward_data()
    with tg.connect() as graph, tg.connect() as bystander:
        assert bystander.status()["users"] == 0
        with monkeypatch.context() as patch:
            patch.delattr(loading, "write_batches")
            report = graph.load(data)
        imported = contents(bystander), bystander.status()
        assert len(cypher(graph, "SHOW CONSTRAINTS")) == 3
        assert not [*server.folder.rglob("*.csv")]

        wipe(graph)
        assert graph.load(data) == report
        assert (contents(graph), graph.status()) == imported


def test_the_command_imports_before_the_first_start(server, tmp_path, monkeypatch):
    data = demo_community()
    data.write(tmp_path)
    (server.folder / "importing-abandoned").mkdir(parents=True)
    monkeypatch.delattr(loading, "write_batches")
    assert "new)" in run("load", "--ratings", tmp_path / "ratings.csv", "--trust", tmp_path / "trust.csv").stdout
    run("fit", "--model", "baseline")
    assert not [*server.folder.glob("importing-*")]
    status = run_json("status")
    assert (status["ratings"], status["trusts"], status["model"]) == (len(data.ratings), len(data.trust), "baseline")


def test_a_title_longer_than_the_importers_buffer_is_refused_and_never_cut(tmp_path):
    data = demo_community()
    data.items.loc[0, "title"] = "long " * 60_000
    assert first_load.build_database(data, tmp_path) is None


def test_a_write_at_the_last_moment_is_kept_and_a_bare_index_mended(server, monkeypatch):
    stopped = LocalServer.stopped

    def write_then_stop(self):
        cypher(graph, "CREATE (:Theirs)")
        cypher(graph, "CREATE INDEX trustgraph_item FOR (i:Item) ON i.id")  # as a server's death can leave one
        return stopped(self)

    with tg.connect() as graph, monkeypatch.context() as patch:
        patch.setattr(first_load, "build_database", lambda data, folder: folder)
        patch.setattr(LocalServer, "stopped", write_then_stop)
        assert graph.load(demo_community()).new["ratings"] == graph.status()["ratings"] > 0
        assert cypher(graph, "MATCH (n:Theirs) RETURN count(n)") == [(1,)]
        assert len(cypher(graph, "SHOW CONSTRAINTS")) == 3


def test_a_waiting_import_gives_way_to_a_database_that_was_written_to_since(tmp_path):
    store, log = StoreFiles(tmp_path), tmp_path / "data" / "transactions" / "neo4j" / "neostore.transaction.db.0"
    with store.starting():
        log.parent.mkdir(parents=True)
        log.write_text("blank")
    (tmp_path / "built" / "transactions" / "neo4j").mkdir(parents=True)
    assert store.accept(tmp_path / "built")
    log.write_text("blank, then a commit")
    with store.starting():
        assert log.read_text() == "blank, then a commit"
    assert not store.untouched()


@pytest.mark.parametrize("ever_started", [False, True])
@pytest.mark.parametrize("fatal_step", range(1, 7))
def test_a_start_that_is_cut_short_never_mixes_two_databases(tmp_path, fatal_step, ever_started):
    def make(data, origin):
        for part in ("databases", "transactions"):
            (data / part / "neo4j").mkdir(parents=True)
            (data / part / "neo4j" / f"neostore.transaction.db.{origin}").touch()

    def start():
        with store.starting():
            if not (tmp_path / "data").exists():
                make(tmp_path / "data", "blank")

    store = StoreFiles(tmp_path)
    if ever_started:
        start()
    make(tmp_path / "built", "new")
    assert store.accept(tmp_path / "built")
    with interrupted_at(fatal_step, (shutil, "rmtree"), (Path, "rename"), (Path, "unlink")):
        start()
    start()
    origins = [path.suffix[1:] for path in (tmp_path / "data").glob("*/neo4j/*")]
    assert origins == ["new"] * 2 or (origins == ["blank"] * 2 and not ever_started)
    assert store.untouched() == ("blank" in origins)
