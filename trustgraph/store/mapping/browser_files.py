"""The queries and the style sheet for Neo4j Browser, in an attached graph's names."""

import re
from importlib.resources import files
from pathlib import Path

from trustgraph.data.schema import DEFAULT_SCHEMA, Schema
from trustgraph.data.translation import translate


def browser_files(schema: Schema, folder: Path) -> Path:
    """Where they are: the package has them in trustgraph's own names, and others are written in `folder`."""
    originals = Path(str(files("trustgraph.cypher") / "explore"))
    if not schema.attached:
        return originals
    folder.mkdir(parents=True, exist_ok=True)
    for file in originals.iterdir():
        text = file.read_text(encoding="utf-8")
        text = translate(text, schema) if file.suffix == ".cypher" else _style(text, schema)
        (folder / file.name).write_text(text, encoding="utf-8")
    return folder


def _style(sheet: str, schema: Schema) -> str:
    """A style sheet has no quoting, so a rule whose name would need it is dropped."""
    names = {"User": [schema.users.label], "Item": [schema.items.label]}
    for table, link in schema.links.items():
        names[DEFAULT_SCHEMA.links[table].types[0]] = [*link.types, *filter(None, [link.to])]
    captions = {"User": schema.users.id, "Item": schema.items.title or schema.items.id}

    def rules(found: re.Match[str]) -> str:
        kind, name, body = found.groups()
        body = body.replace("{id}", f"{{{captions[name]}}}") if captions.get(name, "").isidentifier() else body
        return "".join(f"{kind}.{each}{body}" for each in names.get(name, [name]) if each.isidentifier())

    return re.sub(r"(?ms)^(\w+)\.(\w+)( \{.*?^}\n*)", rules, sheet)
