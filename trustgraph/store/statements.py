"""The store's Cypher, by name."""

import re
from functools import cache
from importlib.resources import files


@cache
def statement(names: str) -> str:
    """The named statement, or several named pieces joined into one."""
    return "\n".join(_pieces()[name] for name in names.split())


@cache
def _pieces() -> dict[str, str]:
    pieces = {}
    for file in files("trustgraph.cypher").joinpath("store").iterdir():
        sections = re.split(r"^// name: (\w+)$", file.read_text(encoding="utf-8"), flags=re.MULTILINE)[1:]
        for name, text in zip(sections[::2], sections[1::2], strict=True):
            pieces[name] = re.sub(r"^//.*\n", "", text, flags=re.MULTILINE).strip().removesuffix(";")
    return pieces
