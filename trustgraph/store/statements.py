"""The store's Cypher, by name. Within a statement, `%name` stands for the piece of that name.

The files use the default labels, types and properties, which the schema translates.
"""

import re
from functools import cache
from importlib.resources import files

from trustgraph.data.schema import Schema


@cache
def statement(names: str, schema: Schema) -> str:
    """The named statement, or several named pieces joined into one. A word `name=other` swaps a piece within."""
    words = [word.partition("=")[::2] for word in names.split()]
    swaps = {name: other for name, other in words if other}

    def expanded(name: str) -> str:
        return re.sub(r"%([a-z_]+)", lambda found: expanded(found[1]), _pieces()[swaps.get(name, name)])

    return schema.translate("\n".join(expanded(name) for name, other in words if not other))


@cache
def _pieces() -> dict[str, str]:
    pieces = {}
    for file in files("trustgraph.cypher").joinpath("store").iterdir():
        sections = re.split(r"^// name: (\w+)$", file.read_text(encoding="utf-8"), flags=re.MULTILINE)[1:]
        for name, text in zip(sections[::2], sections[1::2], strict=True):
            pieces[name] = re.sub(r"^ *//.*\n", "", text, flags=re.MULTILINE).strip().removesuffix(";")
    return pieces
