"""Kill a first start or an import partway. TRUSTGRAPH_FAULT_ROUNDS=2 does so 4 times each."""

import os
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest

import trustgraph as tg
from tests.graphs import cypher, run
from trustgraph.store.local import first_load
from trustgraph.store.local.server import LocalServer
from trustgraph.store.local.server_process import has_ended

ROUNDS = int(os.environ.get("TRUSTGRAPH_FAULT_ROUNDS", "0"))


def await_end(process):
    while not has_ended(process):
        time.sleep(0.05)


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
