"""The routes that a site asks for answers."""

from collections.abc import Callable
from itertools import chain
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from trustgraph.data.frames import Columns
from trustgraph.errors import InputError
from trustgraph.web import schemas
from trustgraph.web.keys import Access
from trustgraph.web.responses import Record, answer, failure, records, rows
from trustgraph.web.routing import QueryRoute
from trustgraph.web.schemas import ListedItem, Rows
from trustgraph.web.state import service_of

VISITOR = {"ratings", "liked", "seen", "trusts"}

router = APIRouter(prefix="/v1", tags=["Answers"], route_class=QueryRoute)


@router.get("/recommend", response_model=Rows[ListedItem])
async def recommend(request: Request, query: Annotated[schemas.RecommendQuery, Query()]) -> Response:
    """A member's best unseen items. Someone whom the graph doesn't have yet gets a newcomer's list."""
    return await _lists(request, service_of(request).graph.recommend_columns, query.user, _given(query, "user"))


@router.post("/recommend", response_model=Rows[ListedItem])
async def recommend_for(request: Request, body: schemas.RecommendBody) -> Response:
    """A list for an anonymous visitor, of whom nothing is stored, or for a `user` with long filters."""
    service, options = service_of(request), _given(body, "user")
    if body.user is None:
        return rows(await service.reads.run(service.graph.recommend_for, **options))
    if mixed := VISITOR & options.keys():
        raise InputError(f"`{min(mixed)}` describes a visitor, so it can't go with `user`.")
    return await _lists(request, service.graph.recommend_columns, [body.user], options)


@router.get("/predict", response_model=Rows[schemas.Prediction])
async def predict(request: Request, query: Annotated[schemas.PredictQuery, Query()]) -> Response:
    """The rating that a member would give an item, with its 80% interval."""
    service = service_of(request)
    return answer({"rows": [(await service.reads.run(service.graph.predict, **_given(query)))._asdict()]})


@router.get("/similar", response_model=Rows[ListedItem])
async def similar(request: Request, query: Annotated[schemas.SimilarQuery, Query()]) -> Response:
    """The items most like one. With a `user`, without those that they know."""
    service = service_of(request)
    return rows(await service.reads.run(service.graph.similar, **_given(query)))


@router.get("/trending", response_model=Rows[ListedItem])
async def trending(request: Request, query: Annotated[schemas.TrendingQuery, Query()]) -> Response:
    """What people have liked lately. With a `user`, within their web of trust."""
    service = service_of(request)
    return rows(await service.reads.run(service.graph.trending, **_given(query)))


@router.get("/people", response_model=Rows[schemas.ListedPerson])
async def people(request: Request, query: Annotated[schemas.PeopleQuery, Query()]) -> Response:
    """Whom a member might follow. Its reasons say whom others trust, so `explain` needs the full key."""
    if query.explain and request.scope["access"] < Access.FULL:
        return failure(403, "These reasons say whom other people trust, so `explain` needs the full key here.")
    return await _lists(request, service_of(request).graph.people_columns, query.user, _given(query, "user"))


@router.get("/friends", response_model=Rows[schemas.FriendsRating])
async def friends(request: Request, query: Annotated[schemas.FriendsQuery, Query()]) -> Response:
    """The ratings of an item by the people whom a member trusts."""
    service = service_of(request)
    frame = await service.reads.run(service.graph.friends_on, query.user, query.item)
    return rows(frame.astype(object).where(frame.notna(), None))


def _given(query: schemas.Request, but: str = "") -> dict[str, Any]:
    """The options that differ from their defaults, which are Python's too."""
    return query.model_dump(exclude={but}, exclude_defaults=True)


async def _lists(request: Request, ask: Callable[..., Columns], users: list[str], options: Record) -> Response:
    """Concurrent requests with the same options share one fetch and one scoring pass."""

    def work(batch: list[str]) -> dict[str, list[Record]]:
        lists: dict[str, list[Record]] = {user: [] for user in batch}
        for row in records(ask(batch, **options)):
            lists[row["user"]].append(row)
        return lists

    lists = await service_of(request).batcher.ask((ask, repr(options)), work, users)
    return answer({"rows": [*chain(*lists)]})
