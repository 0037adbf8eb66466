"""Routes that take their whole query as one model."""

from collections.abc import Callable, Coroutine
from typing import Any, get_args
from urllib.parse import parse_qs

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import ValidationError

from trustgraph.errors import InputError


class QueryRoute(APIRoute):
    """For an endpoint that takes `request` and `query`.

    FastAPI's own parsing would keep only the last of a repeated name, and take longer than scoring a list does.
    """

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        if "query" not in (annotations := self.endpoint.__annotations__):
            return super().get_route_handler()
        model, endpoint = get_args(annotations["query"])[0], self.endpoint
        fields = model.model_json_schema()["properties"].items()
        lists = {name for name, field in fields if field.get("anyOf", [field])[0]["type"] == "array"}

        async def handle(request: Request) -> Response:
            try:
                given = parse_qs(request.scope["query_string"].decode(), keep_blank_values=True, errors="strict")
                if repeated := [name for name, values in given.items() if len(values) > 1 and name not in lists]:
                    raise InputError(f"query, {repeated[0]:.60}: It is given twice, and takes one value.")
                query = model.model_validate({name: each if name in lists else each[0] for name, each in given.items()})
            except UnicodeDecodeError:
                raise InputError("The query isn't percent-encoded UTF-8.") from None
            except ValidationError as error:
                raise RequestValidationError(
                    [each | {"loc": ("query", each["loc"][0])} for each in error.errors()]
                ) from None
            response: Response = await endpoint(request, query)
            return response

        return handle
