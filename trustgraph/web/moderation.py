"""The routes by which a moderator sees the defence against fake accounts, and overrules it."""

from itertools import chain
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from trustgraph.data.frames import columns_of
from trustgraph.web import schemas
from trustgraph.web.responses import Record, answer, records
from trustgraph.web.routing import QueryRoute
from trustgraph.web.state import service_of

router = APIRouter(prefix="/v1", tags=["Moderation"], route_class=QueryRoute)


@router.get("/suspects", response_model=schemas.Suspects)
async def suspects(request: Request, query: Annotated[schemas.Question, Query()]) -> Response:
    """The accounts that count for less, by campaign, with the items that each pushed."""
    service = service_of(request)

    def work() -> Record:
        found = columns_of(service.graph.suspects(model=query.model))
        return {"rows": records(found), "titles": service.graph.titles({*chain(*found["items"])})}

    return answer(await service.reads.run(work))


@router.put("/verdicts", response_model=schemas.Written)
async def put_verdict(request: Request, query: Annotated[schemas.VerdictQuery, Query()]) -> Response:
    """Vouch for a member, or discount them."""
    service = service_of(request)
    await service.writes.run(service.graph.vouch if query.verdict == "vouched" else service.graph.discount, query.user)
    return answer({"written": 1})


@router.delete("/verdicts", response_model=schemas.Deleted)
async def clear_verdict(request: Request, query: Annotated[schemas.UserQuery, Query()]) -> Response:
    """Take back the verdict on a member."""
    service = service_of(request)
    return answer({"deleted": int(await service.writes.run(service.graph.clear_verdict, query.user))})
