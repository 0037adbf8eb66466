"""Kill the client or the server partway.

TRUSTGRAPH_FAULT_ROUNDS=2 kills at 48 points, in 4 first starts and in 4 imports.
"""

import os
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pytest

import trustgraph as tg
from tests import killing
from tests.communities import dataset
from tests.graphs import contents, cypher, run, wipe
from trustgraph.data.demo import demo_community
from trustgraph.errors import StoreError
from trustgraph.store import first_load, loading
from trustgraph.store.server import LocalServer
from trustgraph.store.server_process import has_ended

ROUNDS = int(os.environ.get("TRUSTGRAPH_FAULT_ROUNDS", "0"))
FILES = ["--ratings", "ratings.csv", "--trust", "trust.csv", "--items", "items.csv"]
COMMANDS = {
    "load": ["load", *FILES],
    "load --replace": ["load", *FILES, "--replace", "--yes"],
    "fit": ["fit", "--model", "crbm-prtw"],
    "recommend --all --write": ["recommend", "--all", "--write"],
}
ROOT = Path(__file__).parents[1]


def disturbed(victim, step, delay, command):
    arguments = [sys.executable, "-m", "tests.killing", victim, str(step), str(delay), *command]
    return subprocess.run(arguments, capture_output=True, text=True, env=os.environ | {"PYTHONPATH": str(ROOT)})


def settled_status(graph):
    """The server needs a moment to notice that a client has died."""
    for _ in range(20):
        if not (status := graph.status())["running"]:
            return status
    raise AssertionError("a dead client still holds the lock")


def await_end(process):
    while not has_ended(process):
        time.sleep(0.05)


@pytest.mark.parametrize("name", COMMANDS if ROUNDS else ["load --replace", "fit"])
def test_running_again_ends_as_if_undisturbed(name, local_server, tmp_path, monkeypatch):
    monkeypatch.setenv("TRUSTGRAPH_HOME", str(local_server.folder.parent))
    monkeypatch.chdir(tmp_path)
    demo_community(1).write(tmp_path)
    old = demo_community(0)
    old = replace(old, ratings=old.ratings[::2], trust=old.trust[::2])

    def prepare():
        with tg.connect() as graph:
            wipe(graph)
            graph.load(old)
            graph.rate("early", "bird", 4)
            graph.trust("early", "ann")
            cypher(graph, "MATCH ()-[r]->() REMOVE r.at")
            graph.fit("baseline")
            return contents(graph), graph.predict("early", "bird")

    before, old_answer = prepare()
    with monkeypatch.context() as patch:
        counted = killing.watch_sessions(patch.setattr, lambda step: None)
        run(*COMMANDS[name])
    steps = next(counted) - 1
    with tg.connect() as graph:
        after = contents(graph)

    rng = np.random.default_rng(0)
    kills = {"client": 5 * ROUNDS, "server": ROUNDS}  # a server takes far longer to come back
    points = [(victim, step) for victim, count in kills.items() for step in rng.choice(steps, count, False) + 1]
    usual = [("client", steps * 2 // 3)] + [("server", steps // 2)] * (name == "load --replace")
    for victim, step in points or usual:
        prepare()
        server = psutil.Process(local_server.running().pid)
        outcome = disturbed(victim, step, rng.uniform(0, 0.02), COMMANDS[name])
        assert "Traceback" not in outcome.stderr
        if victim == "server":
            await_end(server)
        with tg.connect() as graph:
            status = settled_status(graph)
            assert status["cut_short"] == [name] or contents(graph) in (before, after), (victim, step)
            if status["model"] == "baseline":
                assert graph.predict("early", "bird") == old_answer
            if name != "load --replace":
                assert cypher(graph, "MATCH ({id: 'early'})-[r:RATED|TRUSTS]->() RETURN count(r)") == [(2,)]
            elif status["cut_short"]:
                assert len(tg.Dataset.read(Path(status["backup"]) / "ratings.csv").ratings) == len(old.ratings) + 1
            run(*COMMANDS[name])
            assert contents(graph) == after, (victim, step)
            assert (graph.status()["cut_short"], graph.status()["backup"]) == ([], None)


@pytest.mark.skipif(not ROUNDS, reason="set TRUSTGRAPH_FAULT_ROUNDS to interrupt first starts too")
@pytest.mark.parametrize("point", range(2 * ROUNDS or 1))
def test_a_first_start_can_be_run_again(point, tmp_path):
    server = LocalServer(tmp_path / "home")
    starter = subprocess.Popen([sys.executable, "-m", "trustgraph", "db", "start"], stderr=subprocess.PIPE, text=True)
    try:
        time.sleep(np.random.default_rng(point).uniform(0.3, 10))
        (server.process() or starter if point % 2 else starter).kill()
        assert "Traceback" not in starter.communicate()[1]
        with tg.connect() as graph:
            graph.rate("ann", "dune", 4)
            assert graph.status()["ratings"] == 1
    finally:
        server.stop()


@pytest.mark.skipif(not ROUNDS, reason="set TRUSTGRAPH_FAULT_ROUNDS to interrupt imports too")
@pytest.mark.parametrize(
    "moment", ["importing-*/data", "data/*/neo4j", "data/*/neo4j/schema/*/range*/*", "running.json"]
)
def test_an_import_is_all_or_nothing(moment, tmp_path):
    """The client and the server both die as soon as that file appears."""
    count, server = first_load.LEAST_ROWS, LocalServer(tmp_path / "home")
    (tmp_path / "ratings.csv").write_text("user,item,rating\n" + "".join(f"u{k % 999},i{k},3\n" for k in range(count)))
    command = ["load", "--ratings", tmp_path / "ratings.csv"]
    loader = subprocess.Popen([sys.executable, "-m", "trustgraph", *command])
    try:
        while not any(server.folder.glob(moment)) and loader.poll() is None:
            time.sleep(0.002)
        for process in [psutil.Process(loader.pid), *psutil.Process(loader.pid).children()]:
            process.kill()
            await_end(process)
        with tg.connect() as graph:
            assert graph.status()["ratings"] in (0, count)
            run(*command)
            assert graph.status()["ratings"] == count
            assert len(cypher(graph, "SHOW CONSTRAINTS")) == 3
        assert not [*server.folder.rglob("*.csv")]
    finally:
        server.stop()


def test_half_a_load_is_never_fitted_and_half_a_replacement_never_added_to(club, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    data = dataset([("x", "y", 3)])
    for replacing, refused in (
        (False, [club.fit]),
        (True, [club.dataset, lambda: club.load(data), lambda: club.rate("a", "b", 3)]),
    ):
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(loading, "write_edges", interrupt)
            club.load(data, replace=replacing)
        assert "was cut short. Run it again" in run("status").stdout
        if replacing:
            assert len(tg.Dataset.read(Path(club.status()["backup"]) / "ratings.csv").ratings) > 1_000
            assert "--yes" in run("load", "--seen", "-", "--replace", stdin="user,item\na,b\n", fails=True).stderr
        else:
            club.load(dataset(seen=[("ann", "smaller")]))
            cypher(club, "MATCH ({id: 'ann'})-[r:RATED]->() SET r.rating = 'invalid', r.at = 'too'")
        for call in refused:
            with pytest.raises(StoreError, match="cut short"):
                call()
    club.load(data, replace=True)
    assert club.status()["cut_short"] == []
