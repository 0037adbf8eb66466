"""One worker's ASGI application."""

import gc
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from trustgraph._util.paths import home_folder
from trustgraph.errors import InputError, ModelError, NotFoundError, ReadOnlyError, StoreError
from trustgraph.service.serving import ServedGraph
from trustgraph.web import limits, moderation, operations, questions, writes
from trustgraph.web.gate import OVERLOADED, TOO_LARGE, Gate
from trustgraph.web.keys import Keys
from trustgraph.web.responses import JSON, RETRY, failure, invalid
from trustgraph.web.scheduling import OverloadedError
from trustgraph.web.schemas import Failure
from trustgraph.web.state import Service

DESCRIPTION = f"""Recommendations from ratings and trust. Ids are any text, so they travel in the query or the body.
A body may have {limits.BODY_BYTES:,} bytes. A failure has a `detail` that names its cause."""
FAILURE = {"description": "A failure.", "content": {JSON: {"schema": Failure.model_json_schema()}}}


def create_app() -> FastAPI:
    """For the graph and the keys that the environment names."""
    keys, service = Keys.of(home_folder()), Service(ServedGraph.open())
    gc.set_threshold(50_000)  # each request makes many short-lived objects, and no cycles

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        service.graph.start()
        yield
        service.close()

    app = FastAPI(
        title="trustgraph",
        version=version("trustgraph"),
        description=DESCRIPTION,
        docs_url=None,  # these pages would load scripts from other hosts
        redoc_url=None,
        lifespan=lifespan,
        telemetry={"tracing": False, "metrics": False, "logs": False},  # traces would carry members' ids
        responses=dict.fromkeys(("4XX", "5XX"), FAILURE),
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.service = service
    for module in (questions, writes, moderation, operations):
        app.include_router(module.router)
    for kind in (InputError, ModelError, StoreError, OverloadedError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, _failure)
    schema = app.openapi()
    schema["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    schema["security"] = [{"key": []}]
    methods = {path: [*map(str.upper, each)] for path, each in schema["paths"].items()} | {"/openapi.json": ["GET"]}
    app.add_middleware(RequestBodyLimitMiddleware, limits.BODY_BYTES)  # for a body of no stated length
    app.add_middleware(Gate, keys, service.metrics, methods)
    return app


async def _failure(request: Request, error: Exception) -> Response:
    match error:
        case RequestValidationError():
            return failure(422, invalid(error.errors()))
        case HTTPException(status_code=413):
            return failure(413, TOO_LARGE)
        case HTTPException():
            return failure(error.status_code, f"{error.detail}: it must be JSON, in UTF-8.")
        case NotFoundError():
            return failure(404, str(error))
        case ReadOnlyError():
            return failure(403, str(error))
        case InputError():
            return failure(422, str(error))
        case OverloadedError():
            return failure(503, OVERLOADED, RETRY)
        case ModelError() | StoreError():
            return failure(503, str(error), RETRY)
    return failure(500, "The service failed. Its log has the cause.")
