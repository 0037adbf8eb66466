"""Homes that trustgraph 0.1.0 made, on Neo4j 5.26.

`homes.tar.xz` has four: `blank`; `importing`, with a first load waiting to be moved in; `stopped`, with a fitted graph;
and `crashed`, the same after 20 more ratings by "late" and a kill of the server.
"""

import json
import os
import random
import shutil
import subprocess
import sys
import tarfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

import trustgraph as tg
from tests import lts_server
from tests.disks import filled
from tests.graphs import cypher, run
from tests.interrupting import interrupted_at
from trustgraph.data.demo import demo_community
from trustgraph.errors import StoreError
from trustgraph.store.local import server_process
from trustgraph.store.local.server import LocalServer
from trustgraph.store.local.store_files import VERSION, VERSION_FILE, StoreFiles

STORED = Path(__file__).parents[2] / "stored" / "format-1"
EXPECTED = json.loads((STORED / "homes.json").read_text())
START = [sys.executable, "-m", "trustgraph", "db", "start"]
ROUNDS = int(os.environ.get("TRUSTGRAPH_FAULT_ROUNDS") or 0)


@pytest.fixture
def old_home(tmp_path, monkeypatch):
    """Unpacks a home, makes it the default, and gives its server."""
    servers = []

    def unpack(name, parent=tmp_path):
        with tarfile.open(STORED / "homes.tar.xz") as archive:
            archive.extractall(parent, [member for member in archive if member.name.split("/")[0] == name])
        monkeypatch.setenv("TRUSTGRAPH_HOME", str(parent / name))
        servers.append(LocalServer(parent / name))
        return servers[-1]

    yield unpack
    for server in servers:
        server.stop()


def files_in(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_whole(server, late_ratings=0):
    """All of the stored data is there, and no second copy of it."""
    with tg.connect() as graph:
        data = graph.dataset()
    ratings = data.ratings[data.ratings["user"] != "late"]
    assert len(data.ratings) - len(ratings) == late_ratings
    assert (len(ratings), len(data.trust)) == (EXPECTED["counts"]["ratings"], EXPECTED["counts"]["trusts"])
    assert {"ratings": ratings["rating"].sum(), "trust": data.trust["value"].sum()} == EXPECTED["totals"]
    assert [*server.folder.rglob("databases")] == [server.folder / "data" / "databases"]


@contextmanager
def upgrade_under_way(server):
    """A `db start` whose server has begun on the copy."""
    trial = LocalServer(StoreFiles(server.folder).upgrade_home)
    with subprocess.Popen(START, stderr=subprocess.PIPE, text=True) as starter:
        while not trial.process():
            assert starter.poll() is None
            time.sleep(0.05)
        yield starter


def test_it_opens_whole(old_home):
    server = old_home("stopped")
    assert "upgrades it" in run("db", "status").stderr
    assert_whole(server)
    with tg.connect() as graph:
        status = graph.status()
        assert {name: status[name] for name in EXPECTED["counts"]} == EXPECTED["counts"]
        assert status["model"] == EXPECTED["model"]
        for each in EXPECTED["ratings"]:
            assert graph.predict(each["user"], each["item"]).rating == pytest.approx(each["rating"], abs=1e-4)
        assert graph.recommend("ann", 3)["item"].tolist() == EXPECTED["list"]
        assert ([VERSION],) in cypher(graph, "CALL dbms.components() YIELD versions")
        assert not cypher(graph, "MATCH (n:!%) RETURN n")

        graph.rate("ann", EXPECTED["list"][0], 1)
        graph.fit("baseline")
        assert EXPECTED["list"][0] not in graph.recommend("ann", 200)["item"].tolist()
    assert "upgrades it" not in run("db", "status").stderr


def test_a_crashed_home_survives_a_kill_during_its_upgrade(old_home):
    server = old_home("crashed")
    before, trial = files_in(server.folder / "data"), LocalServer(StoreFiles(server.folder).upgrade_home)
    with upgrade_under_way(server) as starter:
        starter.kill()
    orphan = trial.process()
    assert files_in(server.folder / "data") == before
    assert_whole(server, late_ratings=20)
    assert server_process.has_ended(orphan)


@pytest.mark.skipif(not ROUNDS, reason="set TRUSTGRAPH_FAULT_ROUNDS for kills at random moments")
@pytest.mark.parametrize("seed", range(max(ROUNDS, 1)))
def test_kills_at_random_moments_lose_nothing(old_home, seed):
    server, rng = old_home("crashed"), random.Random(seed)
    trial = LocalServer(StoreFiles(server.folder).upgrade_home)
    for _ in range(4):
        with subprocess.Popen(START) as starter:
            with suppress(subprocess.TimeoutExpired):
                starter.wait(rng.uniform(0, 20))
            victims = [
                psutil.Process(starter.pid) if starter.poll() is None else None,
                trial.process(),
                server.process(),
            ]
            for victim in filter(None, rng.sample(victims, rng.randint(1, 3))):
                server_process.kill(victim)  # and waits: for a moment, a killed server still looks alive
    assert_whole(server, late_ratings=20)


@pytest.mark.parametrize("fatal_step", range(1, 9))
def test_the_swap_can_be_cut_short_at_any_step(tmp_path, fatal_step):
    store = StoreFiles(tmp_path)
    (tmp_path / "data" / "databases").mkdir(parents=True)
    (tmp_path / "data" / "databases" / "store").write_text("ratings")
    copy = LocalServer(store.upgrade_home).folder

    with interrupted_at(fatal_step, (shutil, "copy"), (os, "rename"), (os, "unlink"), (os, "rmdir")):
        store.copy_for_upgrade(copy)
        store.adopt_upgraded(copy, blank=False)
        store.discard_upgrade()
    assert not store.untouched()
    store.discard_upgrade()
    assert [(path, path.read_text()) for path in tmp_path.rglob("store")] == [
        (tmp_path / "data" / "databases" / "store", "ratings")
    ]
    assert store.is_outdated() == (fatal_step <= 3)


def test_the_original_is_kept_if_an_earlier_release_began_anew_during_the_swap(tmp_path):
    store = StoreFiles(tmp_path)
    for folder in (store.upgrade_home / "original", tmp_path / "data"):
        folder.mkdir(parents=True)
    with pytest.raises(StoreError, match=r"Yours is .*original"):
        store.discard_upgrade()
    assert (store.upgrade_home / "original").exists()


def test_a_full_disk_leaves_it_as_it_was(small_disk, old_home):
    server = old_home("crashed", small_disk)
    before = files_in(server.folder / "data")
    store, error = StoreFiles(server.folder), f"the disk at {small_disk} is full"
    for room in (0, sum(map(len, before.values())) // 2):  # before the copy, and during it
        with filled(small_disk, room):
            assert error in run("db", "start", fails=True).stderr
        assert not store.upgrade_home.exists()
    with upgrade_under_way(server) as starter, filled(small_disk):
        assert error in starter.communicate()[1]
    assert not store.upgrade_home.exists()
    assert files_in(server.folder / "data") == before
    assert_whole(server, late_ratings=20)


def test_a_blank_home_still_takes_its_first_load_through_the_importer(old_home):
    server = old_home("blank")
    server.start()
    assert StoreFiles(server.folder).untouched()
    with tg.connect() as graph:
        cypher(graph, "CREATE ()")
    assert not StoreFiles(server.folder).untouched()


def test_a_half_moved_import_is_finished(old_home):
    folder = old_home("importing").folder
    (folder / "blank").unlink()
    shutil.rmtree(folder / "data" / "databases" / "neo4j")
    (folder / "imported" / "databases" / "neo4j").rename(folder / "data" / "databases" / "neo4j")
    with tg.connect() as graph:
        assert graph.status()["ratings"] == len(demo_community().ratings)
        assert cypher(graph, "SHOW CONSTRAINTS")
    assert not (folder / "imported").exists()


def test_a_home_from_a_later_release_is_left_alone(old_home):
    data = old_home("stopped").folder / "data"
    (data / VERSION_FILE).write_text("9999.01.0")
    before = files_in(data)
    assert "Upgrade trustgraph" in run("db", "start", fails=True).stderr
    assert files_in(data) == before


@pytest.mark.store
@pytest.mark.skipif(not lts_server.CHOSEN, reason="set TRUSTGRAPH_TEST_NEO4J=5.26 to run the old server")
def test_the_old_server_is_found_and_stopped_first(old_home):
    server = old_home("stopped")
    with lts_server.running(server.folder.parent) as (process, _, _):
        assert f"process {process.pid}" in run("db", "status").stdout
        assert "Stopped" in run("db", "stop").stdout
        assert process.poll() is not None
    with lts_server.running(server.folder.parent) as (process, uri, auth):
        with tg.connect(uri, auth) as graph:
            graph.rate("late", "dune", 3)
        assert_whole(server, late_ratings=1)
        assert process.poll() is not None
