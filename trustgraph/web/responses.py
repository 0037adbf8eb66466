"""Answers and failures as JSON."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from fastapi import Response
from pydantic_core import to_json

from trustgraph.data.frames import Columns, columns_of

JSON = "application/json"
PRIVATE = frozendict({"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"})
RETRY = frozendict({"Retry-After": "1"})

type Record = dict[str, Any]


def answer(content: object) -> Response:
    """A frame's missing values are NaN, which become null."""
    return Response(to_json(content, inf_nan_mode="null"), headers=PRIVATE, media_type=JSON)


def records(columns: Columns) -> list[Record]:
    names = [*columns]
    return [dict(zip(names, row, strict=False)) for row in zip(*columns.values(), strict=True)]


def rows(frame: pd.DataFrame) -> Response:
    return answer({"rows": records(columns_of(frame))})


def failure(status: int, detail: str, headers: Mapping[str, str] = frozendict()) -> Response:
    """In ASCII, since the message may quote half of a character."""
    return Response(json.dumps({"detail": detail}), status, {**PRIVATE, **headers}, JSON)


def invalid(errors: Sequence[Any]) -> str:
    """The first of pydantic's complaints, with where it applies."""
    place, message = errors[0]["loc"], errors[0]["msg"].removeprefix("Value error, ").removesuffix(".")
    if errors[0]["type"] == "json_invalid":
        return f"The body isn't JSON: {errors[0]['ctx']['error']} at character {place[-1]}."
    if errors[0]["type"] == "extra_forbidden":
        message = "There is no such name here. /openapi.json lists them"
    words = [f"row {part + 1}" if isinstance(part, int) else f"{part:.60}" for part in place]
    more = f" ({len(errors) - 1:,} more)" * (len(errors) > 1)
    return f"{', '.join(words)}: {message}.{more}"
