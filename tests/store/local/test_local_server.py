"""The built-in server and its jars."""

import hashlib
import json
import os
import re
import stat
import subprocess
import sys
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import psutil
import pytest

import trustgraph as tg
from tests.browser import page  # noqa: F401
from tests.graphs import cypher, run, wipe
from trustgraph.errors import StoreError
from trustgraph.store.local.jars import MIRROR_VARIABLE, Jar, fetch_jars
from trustgraph.store.local.store_files import VERSION

ROOT = Path(__file__).parents[3]


@pytest.fixture
def server(local_server, monkeypatch):
    monkeypatch.setenv("TRUSTGRAPH_HOME", str(local_server.folder.parent))
    local_server.start()
    return local_server


def test_it_is_private(server):
    running, (_, password) = server.running(), server.auth()
    process = psutil.Process(running.pid)
    listening = [each.laddr for each in process.net_connections() if each.status == psutil.CONN_LISTEN]
    assert {(ip.removeprefix("::ffff:"), port) for ip, port in listening} == {
        ("127.0.0.1", port) for port in running[1:]
    }
    assert stat.S_IMODE(server.password_file.stat().st_mode) == 0o600
    assert stat.S_IMODE(server.folder.stat().st_mode) == 0o700
    logs = "".join(path.read_text(errors="replace") for path in server.folder.rglob("*.log"))
    assert password not in " ".join(process.cmdline()) + logs + run("db", "status").output
    with tg.connect() as graph:
        for setting in ("dbms.usage_report", "dbms.fleet_manager", "server.fleet_discovery", "server.http.x_forward"):
            assert cypher(graph, f"SHOW SETTING '{setting}.enabled' YIELD value") == [("false",)]
        assert ([VERSION], "community") in cypher(graph, "CALL dbms.components() YIELD versions, edition")
    assert not process.net_connections("udp")
    start_up, started, _ = (server.folder / "console.log").read_text().partition("Started.")
    assert started
    assert "WARN" not in start_up  # later lines may come from other tests, such as one of a wrong password


def test_data_survives_a_restart_and_two_starters_get_one_server(server):
    with tg.connect() as graph:
        wipe(graph)
        graph.rate("ann", "dune", 4)
    assert "Stopped" in run("db", "stop").stdout
    assert "Stopped" in run("db", "status").stdout

    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as bystander:
        server.record.write_text(json.dumps({"pid": bystander.pid, "bolt": 1, "http": 1}))
        assert server.running() is None
        assert "wasn't running" in run("db", "stop").stdout
        bystander.communicate(b"\n")
    assert bystander.returncode == 0

    command = [sys.executable, "-m", "trustgraph", "db", "start"]
    starters = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(2)]
    first, second = (starter.communicate()[0] for starter in starters)
    assert first == second
    assert f"process {server.process().pid}" in first
    with tg.connect() as graph:
        assert graph.status()["ratings"] == 1


def test_jars_are_checked_and_fetched_again_when_damaged(tmp_path, monkeypatch):
    published = tmp_path / "mirror" / "org" / "example" / "thing" / "1" / "thing-1.jar"
    published.parent.mkdir(parents=True)
    published.write_bytes(b"classes")
    jar = Jar(hashlib.sha256(b"classes").hexdigest(), "org.example", "thing", "1")
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "mirror")
    ) as http:
        Thread(target=http.serve_forever, daemon=True).start()
        monkeypatch.setenv(MIRROR_VARIABLE, f"http://127.0.0.1:{http.server_port}")
        (path,) = fetch_jars([jar], tmp_path / "cache")
        path.write_bytes(b"damaged")
        assert fetch_jars([jar], tmp_path / "cache")[0].read_bytes() == b"classes"

        published.write_bytes(b"something else")
        with pytest.raises(StoreError, match="pinned checksum"):
            fetch_jars([jar], tmp_path / "second")
        assert not list((tmp_path / "second").glob("*.jar"))
        with pytest.raises(StoreError, match=MIRROR_VARIABLE):
            fetch_jars([jar._replace(version="2")], tmp_path / "third")
        http.shutdown()


def test_compose_has_the_same_version_and_keeps_as_quiet():
    compose = " ".join((ROOT / "docker-compose.yml").read_text().replace(">-", "").replace('"', "").split())
    assert f"neo4j:{VERSION}-community" in compose
    settings = (ROOT / "trustgraph" / "store" / "local" / "neo4j.conf").read_text()
    quiet = re.findall(
        r"^([\w.]*(?:fleet|usage_report|allow_telemetry|policy_header)[\w.]*)=(.*)", settings, re.MULTILINE
    )
    assert len(quiet) == 5
    for name, value in quiet:
        assert f"NEO4J_{name.replace('_', '__').replace('.', '_')}: {value} " in compose


def test_a_home_that_cannot_be_made_is_a_clear_error(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("TRUSTGRAPH_HOME", os.fspath(tmp_path / "file"))
    assert "Can't start the local server" in run("db", "start", fails=True).stderr


def test_browser_calls_no_one_but_the_server(server, page):  # noqa: F811
    refused = []
    page.on("console", lambda message: "Content Security Policy" in message.text and refused.append(message.text))
    page.set_default_timeout(60_000)
    # Browser reports the timings of a random fifth of its visits. This makes every visit one of those.
    page.add_init_script("{ const random = Math.random; Math.random = () => random() / 5 }")
    page.goto(server.running().browser)
    page.get_by_test_id("password").fill(server.auth()[1])
    page.get_by_test_id("connect").click()
    page.get_by_text("You are connected").first.wait_for()
    page.locator("#monaco-main-editor").click()
    page.keyboard.insert_text("RETURN 6 * 7 + 1000")
    page.get_by_test_id("editor-Run").click()
    page.get_by_text("1042").first.wait_for()
    tried = set(re.findall(r"'https://([^/']+)", "".join(refused)))
    assert tried
    assert all(f"`{host}`" in (ROOT / "docs" / "server.md").read_text() for host in tried), tried
    assert page.blocked == []
