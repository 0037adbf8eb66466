"""The queries and the style sheet for Neo4j Browser, in an attached graph's names."""

import re
from importlib.resources import files
from pathlib import Path

from trustgraph.data.schema import DEFAULT_SCHEMA, DERIVED_TYPES, Schema
from trustgraph.data.translation import translate


def browser_files(schema: Schema, folder: Path) -> Path:
    """Where they are: the package has them in trustgraph's own names, and others are written in `folder`."""
    originals = Path(str(files("trustgraph.cypher") / "explore"))
    if not schema.attached:
        return originals
    folder.mkdir(parents=True, exist_ok=True)
    for file in originals.iterdir():
        text = file.read_text(encoding="utf-8")
        text = _query(text, schema) if file.suffix == ".cypher" else _style(text, schema)
        (folder / file.name).write_text(text, encoding="utf-8")
    return folder


def _query(cypher: str, schema: Schema) -> str:
    advice = "Run" if schema.derived else "Attach the graph with derived = true, and run"
    return translate(cypher.replace("Run `trustgraph", f"{advice} `trustgraph"), schema)


def _style(sheet: str, schema: Schema) -> str:
    """A style sheet has no quoting, so a rule whose name would need it is dropped."""
    names = {"User": [schema.users.label], "Item": [schema.items.label]}
    names |= {name: [name] if schema.derived else [] for name in DERIVED_TYPES}
    captions = _captions(schema)
    between = ""
    for table, link in schema.links.items():
        own = DEFAULT_SCHEMA.links[table].types[0]
        names[own] = [*link.types, *filter(None, [link.to])]
        if link.via and link.via.isidentifier():  # the value is on the node between the two edges
            between += f"node.{link.via} {{\n  color: #C9701F;\n  caption: '{captions.get(own, link.via)}';\n}}\n\n"
        if link.via or own not in captions:
            captions[own] = "<type>"

    def rules(found: re.Match[str]) -> str:
        kind, name, body = found.groups()
        if name in captions:
            body = re.sub(r"(?<=caption: ').*(?=';)", lambda _: captions[name], body)
        return "".join(f"{kind}.{each}{body}\n\n" for each in names[name] if each.isidentifier())

    return re.sub(r"(?ms)^(\w+)\.(\w+)( \{.*?^})\n*", rules, sheet) + between


def _captions(schema: Schema) -> dict[str, str]:
    """The sheet's captions, with the properties that this graph has."""

    def shown(caption: str, name: str | None) -> str:
        return caption.replace("{}", f"{{{name}}}") if name and re.fullmatch(r"[\w -]+", name) else ""

    captions = {
        "User": shown("{}", schema.users.id) + " #{cluster}" * schema.derived,
        "Item": shown("{} ", schema.items.title) + shown("({})", schema.items.id),
        "TRUSTS": "trust" + shown(" {}", schema.trust.value),
    }
    return captions | ({"RATED": rated} if (rated := shown("rated {}", schema.ratings.value)) else {})
