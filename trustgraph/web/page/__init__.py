"""The operator's page: one document with no data in it, which may load nothing but this service's JSON."""

from base64 import b64encode
from collections.abc import Mapping
from functools import cache
from hashlib import sha256
from importlib.resources import files

from fastapi import Response
from fastapi.responses import HTMLResponse

from trustgraph.web.responses import PRIVATE


def page(status: int = 200, headers: Mapping[str, str] = frozendict()) -> Response:
    document, policy = _document()
    return HTMLResponse(document, status, {**PRIVATE, "Content-Security-Policy": policy, **headers})


@cache
def _document() -> tuple[str, str]:
    def read(*names: str) -> str:
        return "".join(files(__name__).joinpath(name).read_text(encoding="utf-8") for name in names)

    def source(text: str) -> str:
        return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"

    style, script = read("page.css"), read("elements.js", "paths.js", "member.js", "suspects.js", "overview.js")
    policy = (
        f"default-src 'none'; style-src {source(style)}; script-src {source(script)}; connect-src 'self'; "
        "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    )
    return read("index.html").format(style=style, script=script), policy
