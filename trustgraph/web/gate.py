"""What every request passes first: the key, the limits and the metrics."""

from collections.abc import Mapping
from time import perf_counter

from fastapi import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from trustgraph.web import limits
from trustgraph.web.keys import Access, Keys
from trustgraph.web.metrics import Metrics
from trustgraph.web.page import page
from trustgraph.web.responses import RETRY, failure

OPEN = frozenset({"/health", "/ready"})
# Whatever isn't listed needs the full key.
READABLE = frozenset(
    {("GET", f"/v1/{name}") for name in ("recommend", "predict", "similar", "trending", "people", "friends")}
    | {("POST", "/v1/recommend"), ("GET", "/metrics"), ("GET", "/openapi.json")}
)
CHALLENGE = frozendict({"WWW-Authenticate": "Bearer"})
OVERLOADED = "The service is overloaded, and did nothing. Try again in a moment."
TOO_LARGE = f"The body is over the limit of {limits.BODY_BYTES:,} bytes. Send smaller batches."


class Gate:
    def __init__(self, app: ASGIApp, keys: Keys, metrics: Metrics, methods: Mapping[str, list[str]]) -> None:
        """`methods` has those of each path."""
        self._app, self._keys, self._metrics, self._methods = app, keys, metrics, methods
        self._in_flight = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        method, path, begun, status = scope["method"], scope["path"], perf_counter(), 500

        async def noting(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        self._in_flight += 1
        try:
            refusal = self._refusal(scope)
            if method != "GET":  # a body is JSON whatever its stated type: `curl -d` calls it a form
                scope["headers"] = [(b"content-type", b"application/json"), *scope["headers"]]
            await (refusal or self._app)(scope, receive, noting)
        finally:
            self._in_flight -= 1
            if method not in self._methods.get(path, ()):  # or each odd request would add a series
                method = path = "other"
            self._metrics.count(method, path, status, perf_counter() - begun)
        return None

    def _refusal(self, scope: Scope) -> Response | None:
        method, path, headers = scope["method"], scope["path"], dict(scope["headers"])
        access = scope["access"] = self._keys.access(headers.get(b"authorization", b""))
        if not access and path not in OPEN:
            if path == "/" and b"text/html" in headers.get(b"accept", b""):
                return page(401, CHALLENGE)  # it holds no data, and asks for the key
            problem = "That key isn't right." if b"authorization" in headers else "A key is needed."
            return failure(401, f"{problem} Send it as `Authorization: Bearer KEY`.", CHALLENGE)
        if path not in self._methods:
            return failure(404, "There is no such route. /openapi.json lists them.")
        if method not in self._methods[path]:
            allowed = ", ".join(self._methods[path])
            return failure(405, f"{path} takes {allowed}.", {"Allow": allowed})
        if path in OPEN:
            return None
        if access < Access.FULL and (method, path) not in READABLE:
            return failure(403, f"The read key may only ask for answers. {method} {path} needs the full key.")
        if int(headers.get(b"content-length", 0)) > limits.BODY_BYTES:
            return failure(413, TOO_LARGE)
        if self._in_flight > limits.IN_FLIGHT and path != "/metrics":
            return failure(503, OVERLOADED, RETRY)
        return None
