"""Looking at a graph with plain Cypher, and running commands on it."""

import json
from pathlib import Path

from click.testing import CliRunner

from trustgraph.cli import main

TABLES = "ratings", "trust", "seen", "dismissed", "items"  # every export has these
ALL_TABLES = *TABLES, "verdicts"


def cypher(graph, query, **parameters):
    with graph.driver.session(notifications_min_severity="OFF") as session:
        return [tuple(record) for record in session.run(query, parameters)]


def wipe(graph):
    cypher(graph, "MATCH ()-[r]->() CALL (r) { DELETE r } IN TRANSACTIONS OF 20000 ROWS")
    cypher(graph, "MATCH (n) CALL (n) { DELETE n } IN TRANSACTIONS OF 20000 ROWS")


def contents(graph):
    """Every node and edge with its properties, but for the state node, in a fixed order."""
    nodes = cypher(graph, "MATCH (n:!Trustgraph) RETURN labels(n), properties(n)")
    edges = cypher(graph, "MATCH (a)-[r]->(b) RETURN a.id, type(r), b.id, properties(r)")
    return sorted(json.dumps(row, sort_keys=True, default=str) for row in nodes + edges)


def tables(data):
    """A Dataset's rows, in a fixed order."""
    frames = (getattr(data, name) for name in ALL_TABLES)
    rows = (frame.astype(object).where(frame.notna(), None).to_numpy().tolist() for frame in frames)
    return [sorted(each, key=repr) for each in rows]


def export_files(folder):
    return {name: path for name in ALL_TABLES if (path := Path(folder) / f"{name}.csv").exists()}


def run(*arguments, stdin=None, fails=False):
    """Run a command. It may not end in a traceback, whether or not it is meant to fail."""
    result = CliRunner().invoke(main, list(map(str, arguments)), input=stdin, catch_exceptions=False)
    assert (result.exit_code != 0) == fails, result.output
    return result


def run_json(*arguments):
    return json.loads(run(*arguments, "--format", "json").stdout)
