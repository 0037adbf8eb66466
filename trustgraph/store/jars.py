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

from trustgraph.drafts import drafted
from trustgraph.errors import StoreError
from trustgraph.progress import task

VERSION = "5.26.30"
MIRROR_VARIABLE = "TRUSTGRAPH_MAVEN_MIRROR"
SIGNING_GROUP = "org.eclipse.collections"
SIGNATURE_FILES = (b"META-INF/MANIFEST.MF", b"META-INF/ECLIPSE_.SF", b"META-INF/ECLIPSE_.RSA")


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


def pinned_jars() -> list[Jar]:
    lines = files("trustgraph.store").joinpath("jars.txt").read_text().splitlines()
    return [Jar(*line.replace(" ", ":").split(":")) for line in lines if not line.startswith("#")]


def server_jars() -> list[Path]:
    return fetch_jars(pinned_jars(), user_cache_path("trustgraph") / f"neo4j-{VERSION}")


def fetch_jars(jars: list[Jar], folder: Path) -> list[Path]:
    """A class path in `folder`, after fetching each jar that is missing or damaged."""
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "download.lock"):
        if wanted := [jar for jar in jars if not jar.matches(jar.path_in(folder))]:
            shutil.rmtree(folder / "incoming", ignore_errors=True)  # jgo would take a half-written file for whole
            with task(f"Downloading Neo4j {VERSION}, once", len(wanted)) as advance, ThreadPoolExecutor(8) as pool:
                for _ in pool.map(lambda jar: _download(jar, folder), wanted):
                    advance(1)
            shutil.rmtree(folder / "incoming")
        return [_unsigned(jar.path_in(folder)) if jar.group == SIGNING_GROUP else jar.path_in(folder) for jar in jars]


def _unsigned(path: Path) -> Path:
    """A copy in which Java finds no signature. Checking one takes most of a second, and adds nothing to the hash."""
    content, copy = path.read_bytes(), path.with_suffix(".unsigned.jar")
    for name in SIGNATURE_FILES:
        content = content.replace(name, name[:-1] + b"_")  # of the same length, so the archive's offsets hold
    if not copy.exists() or copy.read_bytes() != content:
        with drafted(copy) as (file,):
            file.write(content)
    return copy


def _download(jar: Jar, folder: Path) -> None:
    from jgo.maven import MavenContext

    mirror = os.environ.get(MIRROR_VARIABLE, "").rstrip("/")
    repositories = {"mirror": mirror} if mirror else None
    maven = MavenContext(repo_cache=folder / "incoming", local_repos=[], remote_repos=repositories, timeout=30)
    try:
        path = maven.project(jar.group, jar.artifact).at_version(jar.version).artifact(jar.classifier).resolve()
    except (OSError, RuntimeError) as error:  # its text may hold a mirror's password
        cause = getattr(error, "strerror", None) or "no answer, or no such file"
        raise StoreError(
            f"Can't download Neo4j's {jar.artifact} {jar.version} ({cause}). Check the network, name a Maven mirror "
            f"in {MIRROR_VARIABLE}, or set NEO4J_URI to use a server of your own."
        ) from None
    if not jar.matches(path):
        raise StoreError(f"The download of {jar.artifact} {jar.version} doesn't match its pinned checksum. Try again.")
    path.replace(jar.path_in(folder))
