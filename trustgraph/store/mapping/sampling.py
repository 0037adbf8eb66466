"""What a database holds: its labels, the edges between them, and a sample of the properties of each."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, NamedTuple

from trustgraph.data.schema import DEFAULT_SCHEMA, Link, Nodes
from trustgraph.data.translation import escaped
from trustgraph.store.database import Database

SAMPLE = 300  # nodes of a label, or edges of a pattern, whose properties are read
MOST_EDGES = 200_000  # of a type, which are sorted into patterns
SHOWN = 30


class Property(NamedTuple):
    name: str
    kind: str  # that of most values: text, integer, number, date, flag, list or other
    share: float  # of the sample that has it
    values: list[str]  # those of that kind, as text

    def numbers(self) -> list[float]:
        return list(map(float, self.values)) if self.kind in ("integer", "number") else []

    def __str__(self) -> str:
        return f"{self.name} ({self.kind})"


class Label(NamedTuple):
    name: str
    nodes: int
    properties: list[Property]


class Pattern(NamedTuple):
    """The edges of one type from one label to another."""

    start: str
    type: str
    end: str
    edges: int
    starts: int  # distinct nodes
    ends: int
    returned: float  # the share that have an edge of the same type back
    properties: list[Property]

    def __str__(self) -> str:
        return f"(:{escaped(self.start)})-[:{escaped(self.type)}]->(:{escaped(self.end)})"


@dataclass(frozen=True)
class Catalogue:
    labels: dict[str, Label]
    patterns: list[Pattern]  # the most edges first

    def lines(self) -> list[str]:
        labels = sorted(self.labels.values(), key=lambda label: -label.nodes)
        rows = [(f"(:{escaped(each.name)})", f"{each.nodes:,}", each.properties) for each in labels[:SHOWN]]
        rows += [(str(each), edge_count(each), each.properties) for each in self.patterns[:SHOWN]]
        lines = [f"{count:>10} {what}  {', '.join(map(str, properties))}".rstrip() for what, count, properties in rows]
        rest = len(labels[SHOWN:]) + len(self.patterns[SHOWN:])
        return lines + [f"{'':>10} and {rest:,} smaller ones"] * (rest > 0)


def edge_count(pattern: Pattern) -> str:
    return f"{pattern.edges:,}{'+' * (pattern.edges >= MOST_EDGES)}"


def catalogue_of(database: Database) -> Catalogue:
    names, types, total = database.read("labels_and_types")[0]
    labels, patterns = {}, []
    for name in sorted(names):
        nodes, sample = with_users(database, Nodes(name)).read("sample_nodes", sample=SAMPLE)[0]
        if nodes:
            labels[name] = Label(name, nodes, _properties(sample))
    sampled = {name: _sample_edges(database, name, labels) for name in sorted(types)}
    base = _base_labels(
        {frozenset(each) for rows in sampled.values() for row in rows for each in row[:2]}, labels, total
    )
    for name, rows in sampled.items():
        groups = defaultdict(list)
        for starts, ends, *group in rows:
            groups[_main_label(starts, labels, base), _main_label(ends, labels, base)].append(group)
        for (start, end), parts in groups.items():
            *counts, samples = zip(*parts, strict=True)
            (edges, starts, ends, returned), sample = map(sum, counts), [row for each in samples for row in each]
            patterns.append(Pattern(start, name, end, edges, starts, ends, returned / len(sample), _properties(sample)))
    return Catalogue(labels, sorted(patterns, key=lambda each: (-each.edges, each[:3])))


def with_users(database: Database, nodes: Nodes) -> Database:
    return database.under(replace(DEFAULT_SCHEMA, users=nodes))


def missing_indexes(database: Database, *wanted: Nodes) -> list[str]:
    """The statements that would create them."""
    present = set(map(tuple, database.read("node_indexes")))
    return [
        f"CREATE INDEX IF NOT EXISTS FOR (n:{escaped(label)}) ON (n.{escaped(id)});"
        for label, id in dict.fromkeys((nodes.label, nodes.id) for nodes in wanted)
        if (label, id) not in present
    ]


def _sample_edges(database: Database, edge_type: str, labels: dict[str, Label]) -> list[list[Any]]:
    """A row for each pair of sets of labels that such edges join."""
    probe = database.under(replace(DEFAULT_SCHEMA, ratings=Link((edge_type,))))
    rows = probe.read("sample_edges", most=MOST_EDGES, sample=SAMPLE)
    known = [[labels.keys() & starts, labels.keys() & ends, *group] for starts, ends, *group in rows]
    return [row for row in known if row[0] and row[1]]


def _base_labels(label_sets: set[frozenset[str]], labels: dict[str, Label], total: int) -> set[str]:
    """Those such as Entity: on nearly all nodes, or never alone and beside labels with few properties in common."""
    usual = {name: {each.name for each in label.properties if each.share > 0.5} for name, label in labels.items()}
    base = {name for name, label in labels.items() if label.nodes >= 0.99 * total}
    for name in labels:
        beside = {other for each in label_sets if name in each for other in each - {name} - base}
        narrower = [usual[other] for other in beside if labels[other].nodes < labels[name].nodes]
        alone = any(each - base == {name} for each in label_sets)
        if not alone and any(2 * len(one & two) < len(one | two) for one, two in combinations(narrower, 2)):
            base.add(name)
    return base


def _main_label(names: set[str], labels: dict[str, Label], base: set[str]) -> str:
    """Of a node's labels, the widest, such as Person and not Actor, but not a base label."""
    return max(sorted(names), key=lambda name: (name not in base, labels[name].nodes))


def _properties(sample: list[list[Any]]) -> list[Property]:
    cells = defaultdict(list)
    for row in sample:
        for name, value_type, text in row:
            cells[name].append((_kind(value_type, text), text))
    properties = []
    for name, values in sorted(cells.items()):
        kinds = Counter(kind for kind, _ in values)
        if kinds["number"]:
            kinds["number"] += kinds.pop("integer", 0)
        kind = kinds.most_common(1)[0][0]
        texts = [text for each, text in values if each == kind or (each, kind) == ("integer", "number")]
        properties.append(Property(name, kind, len(values) / len(sample), texts))
    return properties


def _kind(value_type: str, text: str) -> str:
    if value_type.startswith("FLOAT"):
        return (
            "integer"
            if re.fullmatch(r"-?\d+\.0|-?\d\.\d+E(?:[7-9]|1[0-5])", text) and float(text).is_integer()
            else "number"
        )
    kinds = {"LIST": "list", "STRING": "text", "INTEGER": "integer", "BOOLEAN": "flag", "DATE": "date"}
    return next((kind for word, kind in kinds.items() if word in value_type), "other")
