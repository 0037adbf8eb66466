import os
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import settings

import trustgraph as tg
from tests import lts_server
from tests.graphs import wipe
from trustgraph.data.demo import demo_community
from trustgraph.store.local.java import SHORT_LIVED
from trustgraph.store.local.server import LocalServer
from trustgraph.store.local.store_files import VERSION

# Test workers and their servers share the cores, which idle maths threads and Java's optimiser would waste.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("JAVA_TOOL_OPTIONS", SHORT_LIVED)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_itemcollected(item):
    if "neo4j_login" in item.fixturenames:
        item.add_marker("store")


@pytest.fixture(scope="session")
def public_data():
    """The folder that holds one subfolder for each public data set."""
    if not os.environ.get("TRUSTGRAPH_DATA"):
        pytest.skip("set TRUSTGRAPH_DATA to the folder of the public data sets")
    return Path(os.environ["TRUSTGRAPH_DATA"])


@pytest.fixture(scope="session")
def local_server(tmp_path_factory):
    """The built-in server, in a home whose name needs quoting."""
    server = LocalServer(tmp_path_factory.mktemp("home of Zoë"))
    yield server
    server.stop()


@pytest.fixture
def small_disk(tmp_path):
    """A disk of 64 MB, for the test to fill."""
    disk = tmp_path / "disk"
    disk.mkdir()
    if not shutil.which("mount") or subprocess.call(["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", disk]):
        pytest.skip("needs the right to mount a tmpfs")
    yield disk
    subprocess.check_call(["umount", "--lazy", disk])


@pytest.fixture(scope="session")
def neo4j_login(request, tmp_path_factory):
    """The URI and login of a real Neo4j: in a container where a Docker engine answers, and otherwise built in."""
    version = lts_server.VERSION if lts_server.CHOSEN else VERSION
    if docker_answers():
        from testcontainers.community.neo4j import Neo4jContainer

        container = Neo4jContainer(f"neo4j:{version}-community")
        if not lts_server.CHOSEN:
            container.with_envs(
                NEO4J_dbms_fleet__manager_enabled="false", NEO4J_server_fleet__discovery_enabled="false"
            )
        with container:
            yield container.get_connection_url(), (container.username, container.password)
    elif lts_server.CHOSEN:
        with lts_server.running(tmp_path_factory.mktemp("lts")) as (_, *login):
            yield login
    else:
        server = request.getfixturevalue("local_server")
        yield server.start().uri, server.auth()


@pytest.fixture(autouse=True)
def _away_from_the_users_graph(monkeypatch, tmp_path):
    for name in ("NEO4J_URI", "NEO4J_USERNAME", "NEO4J_PASSWORD", "NEO4J_DATABASE", "TRUSTGRAPH_MODELS"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("TRUSTGRAPH_HOME", str(tmp_path / "home"))


@pytest.fixture
def graph(neo4j_login, monkeypatch):
    """An empty graph, which `tg.connect()` and the command line reach too."""
    uri, (username, password) = neo4j_login
    for name, value in (("NEO4J_URI", uri), ("NEO4J_USERNAME", username), ("NEO4J_PASSWORD", password)):
        monkeypatch.setenv(name, value)
    with tg.connect() as graph:
        wipe(graph)
        yield graph


@pytest.fixture
def club(graph):
    """The demo community, loaded but not fitted."""
    graph.load(demo_community())
    return graph


def docker_answers():
    import docker

    try:
        return docker.from_env(timeout=5).ping()
    except docker.errors.DockerException, OSError:
        return False
