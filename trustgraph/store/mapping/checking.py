"""A mapping against the database, before anything is written."""

from collections.abc import Iterator
from dataclasses import replace
from difflib import get_close_matches

from trustgraph.data.schema import DERIVED_TYPES, CategoryNodes, Nodes, Schema
from trustgraph.data.translation import outline
from trustgraph.errors import InputError
from trustgraph.store.database import Database
from trustgraph.store.mapping.sampling import Catalogue, catalogue_of, with_users


def checked(database: Database, schema: Schema) -> tuple[Schema, list[str]]:
    """The schema to store, with the type of the graph's ids, and notes on the names that match nothing yet.

    Such a name is an error if nothing could be fitted without it, or if it looks like a slip for one that exists.
    """
    schema = replace(schema, users=_typed(database, schema.users), items=_typed(database, schema.items)).stored()
    found, types = database.under(schema).read("names_found")[0], database.read("labels_and_types")[0]["types"]
    unmatched = [*_unmatched(schema, found.data(), types)]
    if not unmatched:
        return schema, []
    catalogue, notes = catalogue_of(database), []
    existing = {*catalogue.labels, *(each.type for each in catalogue.patterns)}
    existing |= {each.name for label in catalogue.labels.values() for each in label.properties}
    existing |= {each.name for pattern in catalogue.patterns for each in pattern.properties}
    vital = {("ratings", "type"), ("ratings", "rating")} if schema.ratings.types else {("seen", "type")}
    if any(each.start == each.end == schema.users.label for each in catalogue.patterns):
        vital.add(("trust", "type"))
    for section, key, names, fault in unmatched:
        lower = {name.lower(): name for name in existing - {*names}}
        close = [lower[each] for name in {*names} - existing for each in get_close_matches(name.lower(), lower, 1, 0.8)]
        if close or (section, key) in vital:
            raise _no_match(catalogue, f"[{section}] {fault}." + f" Is {', '.join(close)} meant?" * bool(close))
        notes.append(f"So far, [{section}] {fault}.")
    return schema, notes


def require_free_names(database: Database, schema: Schema, old: Schema) -> None:
    """Derived data takes the place of whatever has its names. What `old` allowed is trustgraph's already."""
    used = {name for name, in_use in database.under(schema).read("derived_names_in_use")[0].data().items() if in_use}
    if old.attached and old.derived:
        used -= {*DERIVED_TYPES, *["cluster"] * (old.users.label == schema.users.label)}
        used -= {"tw"} if {*schema.trust.types} <= {*old.trust.types} else set()
    links = schema.links.values()
    used |= {name for link in links for name in (*link.types, link.to) if name in DERIVED_TYPES}
    used |= {"tw"} & {schema.trust.value, schema.trust.at}
    if used:
        raise InputError(
            f"`derived = true` would overwrite {', '.join(sorted(used))}, which this graph already uses. "
            "Set it to false: every answer works without it."
        )


def _typed[T: Nodes](database: Database, nodes: T) -> T:
    texts, integers = with_users(database, nodes).read("id_types")[0]
    if not texts + integers:
        catalogue = catalogue_of(database)
        if nodes.label not in catalogue.labels:
            raise _no_match(catalogue, f"No node has the label {nodes.label}.")
        raise _no_match(catalogue, f"No {nodes.label} node has text or a whole number as its `{nodes.id}`.")
    return replace(nodes, integer_ids=integers > texts)


def _unmatched(
    schema: Schema, found: dict[str, dict[str, bool]], types: list[str]
) -> Iterator[tuple[str, str, list[str], str]]:
    """The section, the key, its names, and what is wrong."""
    for key in ("title", "category", "released", "hidden"):
        if (given := getattr(schema.items, key)) and not found["items"][key]:
            names = [given.type, given.label, given.name] if isinstance(given, CategoryNodes) else [given]
            yield "items", key, names, f"`{key}` matches nothing: no item has {', '.join(names)}"
    for table, pattern in outline(schema).items():
        link = schema.links[table]
        if not found[table]["type"]:
            yield (
                table,
                "type",
                [*link.types, *filter(None, (link.via, link.to))],
                f"matches nothing: there is no {pattern}",
            )
            continue
        for name in set(link.types).difference(types):
            yield table, "types", [name], f"names {name}, which no edge has"
        for key, given in (("rating", link.value), ("value", link.value), ("at", link.at)):
            if given and not found[table].get(key, True):
                yield (
                    table,
                    key,
                    [given],
                    f"`{key}` matches nothing: no {pattern} has {'a number as its ' * (key == 'rating')}`{given}`",
                )


def _no_match(catalogue: Catalogue, fault: str) -> InputError:
    held = (
        ["The database has:", *catalogue.lines()] if catalogue.labels else ["The database is empty. Check NEO4J_URI."]
    )
    return InputError("\n".join([f"{fault} Nothing was changed.", *held]))
