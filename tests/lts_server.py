"""Neo4j 5.26, the long-term release, run as trustgraph 0.1.0 ran it. TRUSTGRAPH_TEST_NEO4J=5.26 chooses it."""

import json
import os
import re
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from trustgraph.store.local.jars import release_jars

VERSION = "5.26.30"
CHOSEN = os.environ.get("TRUSTGRAPH_TEST_NEO4J")
if CHOSEN and CHOSEN != "5.26":
    raise pytest.UsageError("TRUSTGRAPH_TEST_NEO4J can only be 5.26. Unset, the newest release is tested.")
SETTINGS = """\
server.default_listen_address=127.0.0.1
server.bolt.enabled=true
server.bolt.listen_address=127.0.0.1:{bolt}
server.bolt.advertised_address=127.0.0.1:{bolt}
server.http.enabled=false
dbms.security.auth_enabled=true
dbms.usage_report.enabled=false
server.memory.pagecache.size=256m
db.tx_log.preallocate=false
db.tx_log.rotation.retention_policy=keep_none
db.transaction.monitor.check.interval=200ms
internal.dbms.bolt.netty_server_shutdown_quiet_period=0
"""


def supported_java():
    homes = [os.environ.get("JAVA_HOME", ""), *Path("/usr/lib/jvm").glob("*")]
    for java in filter(None, [*(shutil.which("java", path=Path(home, "bin")) for home in homes), shutil.which("java")]):
        if re.match(r"\S+ (17|21)\b", subprocess.run([java, "--version"], capture_output=True, text=True).stdout):
            return java
    pytest.fail("Neo4j 5.26 needs Java 17 or 21. Name one in JAVA_HOME.")


def java(folder, *arguments):
    jars = release_jars(VERSION, (Path(__file__).parent / "jars-5.26.txt").read_text())
    opens = [f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in ("java.nio", "java.io", "sun.nio.ch")]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NEO4J_")}
    environment |= {"NEO4J_HOME": str(folder), "NEO4J_CONF": str(folder / "conf")}
    environment["CLASSPATH"] = os.pathsep.join(map(str, jars))
    (folder / "conf").mkdir(parents=True, exist_ok=True)
    with (folder / "console.log").open("wb") as log:
        command = [supported_java(), "-Xmx2g", "-XX:+UseParallelGC", *opens, *arguments]
        return subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)


@contextmanager
def running(home):
    """The process, URI and login of a server on the home, which may be new."""
    folder = home / "neo4j"
    if not (folder / "password").exists():
        assert java(folder, "org.neo4j.cli.AdminTool", "dbms", "set-initial-password", "test-password").wait() == 0
        (folder / "password").write_text("test-password")
    with socket.create_server(("127.0.0.1", 0)) as free:
        bolt = free.getsockname()[1]
    (folder / "conf").mkdir(exist_ok=True)
    (folder / "conf" / "neo4j.conf").write_text(SETTINGS.format(bolt=bolt))
    places = f"--home-dir={folder}", f"--config-dir={folder / 'conf'}"
    with java(folder, "org.neo4j.server.CommunityEntryPoint", *places, "--console-mode") as process:
        try:
            while "Started." not in (log := (folder / "console.log").read_text(errors="replace")):
                assert process.poll() is None, log
                time.sleep(0.05)
            (folder / "running.json").write_text(json.dumps({"pid": process.pid, "bolt": bolt, "http": 0}))
            yield process, f"bolt://127.0.0.1:{bolt}", ("neo4j", (folder / "password").read_text())
        finally:
            process.terminate()
