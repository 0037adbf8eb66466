"""A commented mapping for a database. A key that the evidence doesn't settle is listed as choices, commented out."""

import json
from collections.abc import Sequence
from dataclasses import asdict

from trustgraph.data.schema import CategoryNodes, Nodes
from trustgraph.errors import InputError
from trustgraph.store.database import Database
from trustgraph.store.mapping import candidates as likely
from trustgraph.store.mapping.candidates import Route, is_date, named
from trustgraph.store.mapping.sampling import Catalogue, Label, Property, catalogue_of, missing_indexes

type Lines = list[str]


def suggested_mapping(database: Database) -> str:
    catalogue, unique = catalogue_of(database), {name for (name,) in database.read("unique_properties")}
    routes = likely.routes_of(catalogue)
    if not (best := likely.rating_routes(routes)):
        held = catalogue.lines() or ["nothing. Check NEO4J_URI."]
        raise InputError(
            "\n".join(["No edges lead from one label to another, as ratings would. The database has:", *held])
        )
    sections, wanted = [_comments("The database has:", *catalogue.lines())], []
    users = [label for label in catalogue.labels.values() if any(each.user == label.name for each in best)]
    items = [label for label in catalogue.labels.values() if any(each.item == label.name for each in best)]
    for section, labels in (("users", users), ("items", items)):
        lines = [f"[{section}]", *_key("label", [label.name for label in labels], needed=True)]
        for label in labels:
            ids = likely.ids(label, unique)
            keys = _key("id", ids or label.properties, sure=bool(ids), needed=True)
            keys += _item_keys(catalogue, label) if section == "items" else []
            lines += keys if len(labels) == 1 else _comments(f"With {label.name}:", *keys)
            wanted += [Nodes(label.name, each.name) for each in ids]
        sections.append(lines)
    sections.append(["[ratings]", *_ratings(best)])
    sections += [_trust(catalogue, label.name, settled=len(users) == 1) for label in users]
    if len(users) == len(items) == 1:
        sections += _other_routes([each for each in routes if each[:2] == best[0][:2] and each not in best])
    sections.append(["[write]", "derived = false  # true lets trustgraph write IMPUTED, tw, cluster and RECOMMENDED"])
    if indexes := missing_indexes(database, *wanted):
        sections.append(_comments("Answers look nodes up by id. Create an index for each id that you use:", *indexes))
    return "\n\n".join("\n".join(lines) for lines in sections) + "\n"


def _item_keys(catalogue: Catalogue, items: Label) -> Lines:
    released = [each for each in items.properties if named(each.name, likely.RELEASE)]
    hidden = [each for each in items.properties if each.kind == "flag" and each.name.lower() == "hidden"]
    lines = _key("title", likely.names(items)) + _key("category", likely.categories(catalogue, items))
    return lines + _key("released", released) + _key("hidden", hidden)


def _ratings(routes: list[Route]) -> Lines:
    blocks = []
    for route in routes:
        numbers, sure = likely.ratings(route)
        rating = _key("rating", numbers, sure) + _comments("With no `rating`, each counts as a like.") * (
            not sure or len(numbers) != 1
        )
        if sure and len(numbers) == 1:
            low, high = min(numbers[0].numbers()), max(numbers[0].numbers())
            rating += _comments(
                f"scale = [{low:g}, {high:g}]  # the sample's. With a scale, ratings outside it are left out"
            )
        blocks.append(_route_keys([route]) + rating)
    if len(routes) == 1:
        return blocks[0]
    lines = _comments("Choose one, or list several types that have the same properties.")
    for route, block in zip(routes, blocks, strict=True):
        lines += _comments(f"For the {route.edges:,} of {route}:", *block)
    return lines


def _other_routes(routes: list[Route]) -> list[Lines]:
    dismissals = [each for each in routes if each.says(likely.DISMISSAL)]
    views = [each for each in routes if each not in dismissals and each.says(f"{likely.VIEW}|{likely.LIKE}")]
    sections = []
    for section, found in (("seen", views), ("dismissed", dismissals)):
        if found := [each for each in found if each[5:] == found[0][5:]]:  # a section has one shape
            sections.append([f"[{section}]", *_route_keys(found)])
            routes = [each for each in routes if each not in found]
    unused = "These link users to items too. A type under [seen] counts as interest, and keeps its items out of lists."
    return sections + [_comments(unused, *map(str, routes))] * bool(routes)


def _route_keys(routes: list[Route]) -> Lines:
    first, types = routes[0], [each.type for each in routes]
    given = {"type": types if types[1:] else types[0], "via": first.via, "to": first.to, "reverse": first.reverse}
    keys = [f"{key} = {_toml(value)}" for key, value in given.items() if value]
    return keys + _at([each for route in routes for each in route.properties])


def _trust(catalogue: Catalogue, users: str, settled: bool) -> Lines:
    patterns, sure = likely.trust_patterns(catalogue, users)
    if not patterns:
        return _comments(f"There is no [trust], since no edge leads from one {users} to another.")
    blocks = []
    for each in patterns:
        lines = [f"type = {_toml(each.type)}", *["reverse = true"] * named(each.type, "by")]
        evidence = f"{each.returned:.0%} of the sampled edges have one back"
        if named(each.type, likely.FOLLOWING) or each.returned >= likely.NEARLY_ALL:
            lines.append(f"mutual = false  # {evidence}")
        elif named(each.type, likely.FRIENDSHIP) and each.returned <= 1 - likely.NEARLY_ALL:
            lines.append(f"mutual = true  # a friendship is stored once: {evidence}")
        else:
            lines += _comments(f"mutual = true  # if an edge counts in both directions; {evidence}")
        numbers = [number for number in each.properties if number.numbers() and not is_date(number)]
        values = [number for number in numbers if named(number.name, likely.TRUST_VALUE)]
        lines += _key("value", values or numbers, sure=bool(values))
        if len(values) == 1 and (full := max(map(abs, values[0].numbers()))) > 1:
            lines.append(f"scale = {full:g}  # the value of full trust: the largest in the sample")
        blocks.append(["[trust]", *lines, *_at(each.properties)])
    if sure and settled and len(blocks) == 1:
        return blocks[0]
    lines = _comments(f"If one of these means that one {users} trusts another, choose it.")
    for each, block in zip(patterns, blocks, strict=True):
        lines += _comments(f"For the {each.edges:,} of {each}:", *block)
    return lines


def _at(properties: list[Property]) -> Lines:
    return _key("at", list({each.name: each for each in properties if is_date(each)}.values()))


def _key(key: str, choices: Sequence[object], sure: bool = True, needed: bool = False) -> Lines:
    lines = [f"{key} = {_toml(choice)}" for choice in choices]
    if (sure and len(lines) == 1) or not (lines or needed):
        return lines
    if not lines:
        return _comments(f"Nothing here can be the `{key}`.")
    return _comments(f"Choose {'the' if needed else 'at most one'} `{key}`:", *lines)


def _toml(value: object) -> str:
    if isinstance(value, CategoryNodes):
        return f"{{ {', '.join(f'{key} = {_toml(name)}' for key, name in asdict(value).items())} }}"
    return json.dumps(value.name if isinstance(value, Property) else value, ensure_ascii=False)


def _comments(*lines: str) -> Lines:
    """A name may hold a line break, which would end its comment."""
    return ["# " + "".join(each if each.isprintable() else ascii(each)[1:-1] for each in line) for line in lines]
