"""Which database the arguments and the environment name. A setting that can't take effect is refused."""

import os
import re
from pathlib import Path
from typing import Any

import neo4j

from trustgraph.errors import InputError, StoreError
from trustgraph.store.database import Database
from trustgraph.store.local.store_files import DATABASE
lazy from trustgraph.store.local.server import LocalServer


def open_database(
    uri: str | None, auth: Any, name: str | None, driver: neo4j.Driver | None, home: Path, local: bool
) -> Database:
    """The arguments are those of `connect`."""
    if sum((bool(uri), driver is not None, local)) > 1:
        raise InputError("Give only one of uri, driver and local: each names a server.")
    if driver is not None and auth is not None:
        raise InputError("A driver has its own login, so it doesn't go with auth.")
    if driver is None and not uri and (server := local_server(home, local)):
        if auth is not None or name not in (None, DATABASE):
            raise _needs_uri("auth" if auth is not None else f"database={name!r}")
        return Database.local(server, DATABASE)
    name = name or os.environ.get("NEO4J_DATABASE") or None
    if driver is not None:
        return Database(driver, name, "the given driver's server")
    uri = str(uri or os.environ["NEO4J_URI"])
    if "@" in uri:
        raise StoreError("The Neo4j URI holds a login. Put it in NEO4J_USERNAME and NEO4J_PASSWORD instead.")
    if re.search(r"://[^/?]*/[^?]|[?&](database|db)=", uri):
        raise StoreError("The Neo4j URI names a database, which the driver would ignore. Put it in NEO4J_DATABASE.")
    username, password = os.environ.get("NEO4J_USERNAME"), os.environ.get("NEO4J_PASSWORD")
    if not auth and username and password is None:
        raise StoreError("NEO4J_USERNAME is set, but NEO4J_PASSWORD isn't. Set both, or neither.")
    return Database.at(uri, auth or (None if password is None else (username or "neo4j", password)), name)


def local_server(home: Path, local: bool) -> LocalServer | None:
    """The home's server, unless NEO4J_URI names another. With `local`, no NEO4J_ variable counts."""
    if not local:
        if os.environ.get("NEO4J_URI"):
            return None
        for variable, usual in (("NEO4J_DATABASE", DATABASE), ("NEO4J_PASSWORD", ""), ("NEO4J_USERNAME", "")):
            if os.environ.get(variable, "") not in ("", usual):
                raise _needs_uri(variable)
    return LocalServer(home)


def _needs_uri(setting: str) -> StoreError:
    return StoreError(
        f"{setting} is set, but NEO4J_URI isn't, and the local server has one database and a login of its own. "
        "Name the server that is meant in NEO4J_URI, or drop that setting."
    )
