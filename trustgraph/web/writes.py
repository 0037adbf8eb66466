"""The routes that change users' data."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Query, Request, Response

from trustgraph.store.edit_rows import Table
from trustgraph.web import limits, schemas
from trustgraph.web.responses import answer
from trustgraph.web.routing import QueryRoute
from trustgraph.web.state import service_of

router = APIRouter(prefix="/v1", tags=["Writes"], route_class=QueryRoute)


def _add_routes(table: Table, row: Any, key: Any) -> None:
    batch = Body(max_length=limits.ROWS)

    @router.put(f"/{table}", response_model=schemas.Written, name=f"put_{table}")
    async def put(request: Request, rows: Annotated[list[row], batch]) -> Response:
        """Write all of the rows or none. They count in the next answer."""
        service = service_of(request)
        await service.writes.run(service.graph.put, table, map(dict, rows))
        return answer({"written": len(rows)})

    @router.delete(f"/{table}", response_model=schemas.Deleted, name=f"delete_{table}")
    async def delete(request: Request, rows: Annotated[list[key], batch]) -> Response:
        """Remove all of the rows or none, by their ids, and count those that were there."""
        service = service_of(request)
        return answer({"deleted": await service.writes.run(service.graph.delete, table, map(dict, rows))})


_add_routes("ratings", schemas.Rating, schemas.RatingKey)
_add_routes("trust", schemas.Trust, schemas.Trust)
_add_routes("seen", schemas.Pair, schemas.Pair)
_add_routes("dismissed", schemas.Pair, schemas.Pair)
_add_routes("items", schemas.Item, schemas.Item)


@router.delete("/users", response_model=schemas.Deleted)
async def forget(request: Request, query: Annotated[schemas.UserQuery, Query()]) -> Response:
    """Remove a member from the graph and from answers at once, and from fitted files at the next fit."""
    service = service_of(request)
    await service.writes.run(service.graph.forget, query.user)
    return answer({"deleted": 1})
