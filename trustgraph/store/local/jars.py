"""Neo4j's jars: downloaded once for each user, and checked against pinned hashes before every start."""

import hashlib
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock
from platformdirs import user_cache_path
lazy from jgo.maven import MavenContext

from trustgraph._util.progress import task
from trustgraph.errors import StoreError
from trustgraph.store.local.disk import cause_of, is_out_of_room
from trustgraph.store.local.store_files import VERSION

MIRROR_VARIABLE = "TRUSTGRAPH_MAVEN_MIRROR"


class Jar(NamedTuple):
    sha256: str
    group: str
    artifact: str
    version: str
    classifier: str = ""

    def path_in(self, folder: Path) -> Path:
        return folder / ("-".join(filter(None, self[1:])) + ".jar")

    def matches(self, path: Path) -> bool:
        return path.exists() and hashlib.sha256(path.read_bytes()).hexdigest() == self.sha256


def server_jars() -> list[Path]:
    return release_jars(VERSION, files("trustgraph.store.local").joinpath("jars.txt").read_text())


def release_jars(version: str, pins: str) -> list[Path]:
    """The class path of a release, given the text of its pins."""
    jars = [Jar(*line.replace(" ", ":").split(":")) for line in pins.splitlines() if not line.startswith("#")]
    return fetch_jars(jars, user_cache_path("trustgraph") / f"neo4j-{version}")


def fetch_jars(jars: list[Jar], folder: Path) -> list[Path]:
    """A class path in `folder`, after fetching each jar that is missing or damaged. A whole one may be read-only."""
    try:
        if wanted := [jar for jar in jars if not jar.matches(jar.path_in(folder))]:
            folder.mkdir(parents=True, exist_ok=True)
            with FileLock(folder / "download.lock"):
                _download_all([jar for jar in wanted if not jar.matches(jar.path_in(folder))], folder)
    except OSError as error:
        raise StoreError(
            f"Can't keep Neo4j's jars in {folder}: {cause_of(error, folder)}. XDG_CACHE_HOME names another place."
        ) from error
    return [jar.path_in(folder) for jar in jars]


def _download_all(jars: list[Jar], folder: Path) -> None:
    shutil.rmtree(folder / "incoming", ignore_errors=True)  # jgo would take a half-written file for whole
    try:
        with task("Downloading Neo4j, once", len(jars)) as advance, ThreadPoolExecutor(8) as pool:
            for _ in pool.map(lambda jar: _download(jar, folder), jars):
                advance(1)
    finally:
        shutil.rmtree(folder / "incoming", ignore_errors=True)


def _download(jar: Jar, folder: Path) -> None:
    mirror = os.environ.get(MIRROR_VARIABLE, "").rstrip("/")
    repositories = {"mirror": mirror} if mirror else None
    maven = MavenContext(repo_cache=folder / "incoming", local_repos=[], remote_repos=repositories, timeout=30)
    try:
        path = maven.project(jar.group, jar.artifact).at_version(jar.version).artifact(jar.classifier).resolve()
    except (OSError, RuntimeError) as error:  # its text may hold a mirror's password
        if is_out_of_room(error):
            raise
        cause = getattr(error, "strerror", None) or "no answer, or no such file"
        raise StoreError(
            f"Can't download Neo4j's {jar.artifact} {jar.version} ({cause}). Check the network, name a Maven mirror "
            f"in {MIRROR_VARIABLE}, or set NEO4J_URI to use a server of your own."
        ) from None
    if not jar.matches(path):
        raise StoreError(f"The download of {jar.artifact} {jar.version} doesn't match its pinned checksum. Try again.")
    path.replace(jar.path_in(folder))
