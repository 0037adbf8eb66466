"""Cypher is written in trustgraph's own schema, and translated to the graph's before it is sent or shown.

A pattern binds its variable to a kind of node or link, so `u.id` and `x.at` become what the schema has for that kind.
The Cypher must have strings in single quotes, and no space within `(u:User`, `-[x:RATED|SEEN]->` or `x.at`.
"""

import re

from trustgraph.data.schema import DERIVED_TYPES, CategoryNodes, Items, Link, Nodes, Schema

NO_TYPE = "TRUSTGRAPH_UNMAPPED"  # stands for data that the graph doesn't have, and matches nothing
_TABLES = {"RATED": "ratings", "TRUSTS": "trust", "SEEN": "seen", "DISMISSED": "dismissed"}
_STRING = r"'(?:[^'\\]|\\.)*'"
_TOKEN = re.compile(
    rf"""{_STRING} | //.*
    | (?P<tail><?-)\[(?P<edge>\w*):(?P<types>[A-Z_|]+)(?P<rest>\ WHERE\ [^]]*|\ {{[^{{}}]*}}|)](?P<head>->?)
    | \((?P<node>\w*):(?P<labels>[\w|]+)(?:\ {{id:\ (?P<id>{_STRING}|[^{{}}]+)}})?
    | \bAS\ (?P<alias>\w+)
    | \b(?P<variable>\w+)\.(?P<property>\w+)""",
    re.VERBOSE,
)


def translate(cypher: str, schema: Schema) -> str:
    """Under trustgraph's own schema, only `n.stored_id` changes: it is the id as the index has it."""
    return _Translation(schema).of(cypher)


def outline(schema: Schema) -> dict[str, str]:
    """The pattern of each table that the graph has."""
    ends = {
        name: "User" if table == "trust" else "Item" for name, table in _TABLES.items() if schema.links[table].types
    }
    return {_TABLES[name]: translate(f"(:User)-[:{name}]->(:{end})", schema) for name, end in ends.items()}


def escaped(name: str) -> str:
    """Neo4j reads the Unicode escape of a backtick as a backtick, so that is doubled too."""
    return name if name.isascii() and name.isidentifier() else "`{}`".format(re.sub(r"`|\\u+0060", "``", name))


class _Translation:
    def __init__(self, schema: Schema) -> None:
        self._schema, self._nodes = schema, {"User": schema.users, "Item": schema.items}
        self._bound: dict[str, Nodes | Link | None] = {}

    def of(self, cypher: str) -> str:
        return _TOKEN.sub(self._token, cypher)

    def _token(self, found: re.Match[str]) -> str:
        if found["types"]:
            return self._link_pattern(found)
        if found["labels"]:
            return self._node_pattern(found["node"], found["labels"].split("|"), found["id"])
        if found["alias"]:
            self._bound[found["alias"]] = None
        elif kind := self._bound.get(found["variable"]):
            return self._property(found["variable"], found["property"], kind)
        return found[0]

    def _node_pattern(self, variable: str, labels: list[str], id: str | None) -> str:
        nodes = self._bound[variable] = self._nodes.get(labels[0])
        names = (escaped(self._nodes[label].label) if label in self._nodes else label for label in labels)
        start = f"({variable}:{'|'.join(names)}"
        if id is None or nodes is None:
            return start
        id = self.of(id)
        if nodes.integer_ids and re.fullmatch(_STRING, id):
            id = str(next(iter(nodes.stored_ids([id[1:-1]])), id))
        elif nodes.integer_ids:
            id = f"CASE WHEN toString(toIntegerOrNull({id})) = toString({id}) THEN toIntegerOrNull({id}) END"
        return f"{start} {{{escaped(nodes.id)}: {id}}}"

    def _link_pattern(self, found: re.Match[str]) -> str:
        variable, tail, head, names = found["edge"], found["tail"], found["head"], found["types"].split("|")
        links = [self._link(name) for name in names]
        self._bound[variable] = links[0] if names[0] in _TABLES else None
        rest, links = self.of(found["rest"]), [link for link in links if link.types] or [Link((NO_TYPE,))]
        types = [name for link in links for name in link.types]
        onward = [link.to for link in links if link.to]
        if len(links) == 1 and (via := links[0].via):  # the labels fix the order, so either edge may point either way
            first, second = (onward, types) if tail == "<-" else (types, onward)
            return f"-[:{_either(first)}]-({variable}:{escaped(via)}{rest})-[:{_either(second)}]-"
        if onward:  # with a direction it leads from a user to an item, and without one it is any edge of theirs
            return f"-[{variable}:{_either(types + onward)}{'*1..2' * (tail + head != '--')}{rest}]-"
        if any(link.mutual or link.reverse != links[0].reverse for link in links):
            tail, head = "-", "-"
        elif links[0].reverse:
            tail, head = "<-" if head == "->" else "-", "->" if tail == "<-" else "-"
        return f"{tail}[{variable}:{_either(types)}{rest}]{head}"

    def _link(self, name: str) -> Link:
        if name in _TABLES:
            return self._schema.links[_TABLES[name]]
        return Link() if name in DERIVED_TYPES and not self._schema.derived else Link((name,))

    def _property(self, variable: str, name: str, kind: Nodes | Link) -> str:
        def stored(key: str | None, otherwise: str = "null") -> str:
            return f"{variable}.{escaped(key)}" if key else otherwise

        match name, kind:
            case "id", Nodes(integer_ids=True):  # a map is no id, whereas stray text would pass for one
                id = stored(kind.id)
                return f"CASE WHEN toIntegerOrNull({id}) = {id} THEN toString(toInteger({id})) ELSE {{odd: {id}}} END"
            case "id" | "stored_id", Nodes():
                return stored(kind.id)
            case "category", Items(category=CategoryNodes() as nodes):
                return (
                    f"COLLECT {{ MATCH ({variable})-[:{escaped(nodes.type)}]-(category_node:{escaped(nodes.label)}) "
                    f"WITH DISTINCT toStringOrNull(category_node.{escaped(nodes.name)}) AS category_name "
                    "WHERE category_name IS NOT NULL RETURN category_name ORDER BY category_name }"
                )
            case "title" | "category" | "released" | "hidden", Items():
                return stored(getattr(kind, name))
            case "value", Link(scale=float(full)):
                value = stored(kind.value)
                return f"CASE WHEN {value} IS :: INTEGER | FLOAT THEN {value} / {full:f} ELSE {value} END"
            case "rating" | "value", Link():
                return stored(kind.value, "1.0")
            case "at", Link():
                return stored(kind.at)
        # A property with the name of one that trustgraph doesn't write there is the application's.
        unwritten = self._schema.attached if name == "similarity" else not self._schema.derived
        return stored(None if unwritten and name in ("cluster", "tw", "similarity") else name)


def _either(types: list[str]) -> str:
    return "|".join(map(escaped, dict.fromkeys(types)))
