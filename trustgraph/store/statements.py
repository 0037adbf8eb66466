"""The store's Cypher, by name. Within a statement, `%name` stands for the piece of that name.

The files use trustgraph's own schema, which `data/translation.py` turns into the graph's. Text within
`<<attached ...>>`, `<<own ...>>`, `<<derived ...>>` or `<<mutual ...>>` is kept only under such a schema.
"""

import re
from functools import cache, lru_cache
from importlib.resources import files

from trustgraph.data.schema import Schema
from trustgraph.data.translation import translate


@lru_cache(maxsize=1024)
def statement(names: str, schema: Schema) -> str:
    """The named statement, or several named pieces joined into one. A word `name=other` swaps a piece within."""
    words = [word.partition("=")[::2] for word in names.split()]
    swaps = {name: other for name, other in words if other}
    holds = {"attached": schema.attached, "own": not schema.attached}
    holds |= {"derived": schema.derived, "mutual": schema.trust.mutual}

    def expanded(name: str) -> str:
        text = re.sub(
            r"(?s)<<(\w+) ?(.*?)>>", lambda found: found[2] * holds[found[1]], _pieces()[swaps.get(name, name)]
        )
        return re.sub(r"%([a-z_]+)", lambda found: expanded(found[1]), text)

    return translate("\n".join(expanded(name) for name, other in words if not other), schema)


@cache
def _pieces() -> dict[str, str]:
    pieces = {}
    for file in files("trustgraph.cypher").joinpath("store").iterdir():
        sections = re.split(r"^// name: (\w+)$", file.read_text(encoding="utf-8"), flags=re.MULTILINE)[1:]
        for name, text in zip(sections[::2], sections[1::2], strict=True):
            pieces[name] = re.sub(r"^ *//.*\n", "", text, flags=re.MULTILINE).strip().removesuffix(";")
    return pieces
