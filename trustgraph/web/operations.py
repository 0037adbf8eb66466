"""The routes for those who run the service: probes, metrics, and the operator's page with its data."""

from datetime import datetime
from time import time
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse, PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from trustgraph.data.frames import columns_of
from trustgraph.web import schemas
from trustgraph.web.page import page
from trustgraph.web.responses import RETRY, Record, answer, failure, records
from trustgraph.web.routing import QueryRoute
from trustgraph.web.state import service_of

NO_KEY: Record = {"security": []}

router = APIRouter(tags=["Operations"], route_class=QueryRoute)


@router.get("/health", response_model=dict[str, str], openapi_extra=NO_KEY)
async def health() -> Response:
    """The process is running."""
    return answer({"status": "ok"})


@router.get("/ready", response_model=dict[str, str], openapi_extra=NO_KEY)
async def ready(request: Request) -> Response:
    """Neo4j answers, and a model is warm."""
    service = service_of(request)
    problem = await service.probes.run(service.graph.not_ready)
    return failure(503, problem, RETRY) if problem else answer({"status": "ready"})


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(request: Request) -> Response:
    """For Prometheus."""
    service = service_of(request)
    if fit := service.graph.answering:
        service.metrics.fitted_at.set(datetime.fromisoformat(fit.at).timestamp())
    return Response(service.metrics.text(), media_type=CONTENT_TYPE_PLAIN_0_0_4)


@router.get("/", response_class=HTMLResponse)
async def operators_page() -> Response:
    """The counts, the model, the traffic, and any member's list with its reasons."""
    return page()


@router.get("/v1/status", response_model=Record)
async def status(request: Request) -> Response:
    """The graph's counts, its fits, the one that answers here, and each route's traffic so far."""
    service = service_of(request)
    graph, fit = service.graph, service.graph.answering
    counts, fits = await service.probes.run(lambda: (graph.counts(), graph.models()))
    model = fit and {"id": fit.label, "fitted_at": fit.at, "counts": fit.counts}
    traffic = {"now": time(), "started": graph.started, "routes": service.metrics.by_route()}
    return answer(
        {"counts": counts, "model": model, "fits": records(columns_of(fits)), "problem": graph.problem} | traffic
    )


@router.get("/v1/explain", response_model=Record)
async def explain(request: Request, query: Annotated[schemas.ExplainQuery, Query()]) -> Response:
    """All the reasons behind one answer, with whole paths of trust, and the `titles` of the items that they name."""
    service = service_of(request)
    graph = service.graph

    def work() -> Record:
        graph.require([query.user], [query.item])
        why = graph.explain(query.user, query.item, model=query.model, score=0 if query.of == "score" else None)
        return why.as_dict() | {"titles": graph.titles({reason.item for reason in why.reasons if reason.item})}

    return answer(await service.reads.run(work))


@router.get("/v1/users", response_model=dict[str, str])
async def member(request: Request, query: Annotated[schemas.UserQuery, Query()]) -> Response:
    """Whether the graph has a member: 404 if not."""
    service = service_of(request)
    await service.reads.run(service.graph.require, [query.user])
    return answer({"user": query.user})
