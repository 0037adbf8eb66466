"""What requests and answers hold. A name that isn't known is refused, so that a slip of the keys never goes unseen."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, PlainValidator, WithJsonSchema

from trustgraph._util.limits import ID_CHARACTERS
from trustgraph.data.ids import as_id
from trustgraph.web import limits

_TEXT = {"type": "string", "minLength": 1, "maxLength": ID_CHARACTERS}
Name = Annotated[str, PlainValidator(lambda value: as_id(value, "id")), WithJsonSchema(_TEXT)]
Id = Annotated[Name, WithJsonSchema({"anyOf": [_TEXT, {"type": "integer"}]})]
Names = Annotated[list[Name], Field(max_length=limits.ROWS)]
Ids = Annotated[list[Id], Field(max_length=limits.ROWS)]
Time = Annotated[str, Field(json_schema_extra={"format": "date-time"}, description="Left out, it is now.")]


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Body(Request):
    model_config = ConfigDict(strict=True)


class Question(Request):
    model: str | None = Field(None, description="A model's name or a fit's id, in place of the one that answers.")


class Page(Question):
    n: int = Field(10, ge=1, le=limits.LIST_LENGTH)
    offset: int = Field(0, ge=0, le=limits.OFFSET)
    explain: bool = Field(False, description="Give each row a reason that the member may be shown.")


class ItemPage(Page):
    allow: Names | None = Field(None, description="Only these items.")
    deny: Names | None = Field(None, description="None of these items.")
    category: Names | None = Field(None, description="Only items with any of these categories.")
    require_category: Names | None = Field(None, description="Only items with all of these categories.")
    exclude_category: Names | None = Field(None, description="No item with any of these categories.")


class Users(Request):
    user: list[Name] = Field(min_length=1, max_length=limits.USERS, description="Repeat it for several.")


class Diverse(ItemPage):
    diversity: float = Field(0, ge=0, le=1, description="How much score to give up for variety.")


class RecommendQuery(Users, Diverse):
    pass


class RecommendBody(Diverse, Body):
    """Either a `user`, or what is known of an anonymous visitor."""

    user: Id | None = None
    ratings: dict[str, float] | None = Field(None, max_length=limits.ROWS)
    liked: Ids | None = None
    seen: Ids | None = None
    trusts: Ids | None = None
    allow: Ids | None = None
    deny: Ids | None = None


class TrendingQuery(ItemPage):
    user: Name | None = None


class SimilarQuery(TrendingQuery):
    item: Name


class PeopleQuery(Users, Page):
    pass


class UserQuery(Request):
    user: Name


class FriendsQuery(UserQuery):
    item: Name


class PredictQuery(FriendsQuery, Question):
    pass


class ExplainQuery(PredictQuery):
    of: Literal["score", "rating"] = Field("score", description="The item's score in lists, or its predicted rating.")


class VerdictQuery(UserQuery):
    verdict: Literal["vouched", "discounted"]


class Pair(Body):
    user: Id
    item: Id
    at: Time | None = None


class RatingKey(Pair):
    rating: float | None = None


class Rating(Pair):
    rating: float


class Trust(Body):
    user: Id
    other: Id
    value: float = Field(1, ge=-1, le=1, description="0 or less is distrust.")
    at: Time | None = None


class Item(Body):
    """A detail that is left out stays as it is, and "" removes it."""

    item: Id
    title: str | None = None
    category: str | list[str] | None = None
    released: str | int | None = Field(None, description="A date such as 2024-03-31, or a year.")
    hidden: bool | None = None


class Rows[Row](BaseModel):
    rows: list[Row]


class Ranked(BaseModel):
    rank: int
    score: float
    reason: str | None = None
    reason_kind: str | None = None
    reason_data: dict[str, Any] | None = None


class Titled(BaseModel):
    item: str
    title: str | None = None
    category: str | None = Field(None, description="Several are joined by |.")


class ListedItem(Ranked, Titled):
    user: str | None = None


class ListedPerson(Ranked):
    user: str
    other: str


class Prediction(BaseModel):
    user: str
    item: str
    rating: float
    basis: str
    low: float | None
    high: float | None


class FriendsRating(BaseModel):
    other: str
    rating: float
    at: datetime | None


class Suspect(BaseModel):
    user: str
    influence: float
    group: int
    reason: str
    items: list[str]


class Suspects(Rows[Suspect]):
    titles: dict[str, str] = Field(description="Of the items that have one.")


class Written(BaseModel):
    written: int


class Deleted(BaseModel):
    deleted: int


class Failure(BaseModel):
    detail: str
