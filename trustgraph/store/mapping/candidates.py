"""Which of a database's patterns and properties could play each part in a mapping, by their shapes and their names.

Each function narrows the candidates as far as the evidence goes. One that is left is an answer, and several are not.
"""

import re
from collections.abc import Callable
from itertools import permutations
from typing import NamedTuple

from trustgraph.data.schema import CategoryNodes
from trustgraph.data.translation import escaped
from trustgraph.store.mapping.sampling import Catalogue, Label, Pattern, Property

# Each matches whole words of a name, as `named` splits it.
RATING = r"ratings?|rated?|stars?|score|grade|marks?|votes?|overall"
REVIEW = r"rate[ds]?|ratings?|review(s|ed)?|score[ds]"
LIKE = r"like[ds]?|love[ds]?|favou?rite[ds]?|starred|upvote[ds]?|recommend(s|ed)|bought|purchase[ds]?|order(s|ed)?"
VIEW = r"watch\w*|view(s|ed)?|seen|saw|wish\w*|click\w*|read|play(s|ed)|listen\w*|visit\w*|save[ds]|bookmark\w*|owns"
INTEREST = f"{REVIEW}|{LIKE}|{VIEW}"
DISMISSAL = r"dismiss\w*|not interested|hid(es?|den)?|skip\w*|dislike[ds]?"
FOLLOWING, FRIENDSHIP = r"follow\w*|trust(s|ed)?|subscri\w*", r"friend\w*|knows|connected|contact"
HOSTILITY = r"block\w*|mute[ds]?|report\w*|distrust\w*|request\w*|invite[ds]?|pending|unfollow\w*"
PERSON = r"(user|member|customer|person|account|reader|viewer|profile|client|reviewer|player|shopper)s?|people"
CATEGORY = r"categor(y|ies)|genres?|tags?|tagged|topics?"
RELEASE = r"release[d]?|published|publication|year"
ID, NAME = r"id|uu?id|guid|slug|key|sku|isbn\d*|asin", r"name|title|username|handle|login"
TRUST_VALUE = r"value|weight|trust|strength|level|score|rating"
NEARLY_ALL = 0.9


class Route(NamedTuple):
    """A way from a user to an item: one edge, or a node between two."""

    user: str
    item: str
    type: str
    edges: int
    properties: list[Property]
    via: str | None = None
    to: str | None = None
    reverse: bool = False

    def says(self, words: str) -> bool:
        return any(named(name, words) for name in (self.type, self.via or "", self.to or ""))

    def __str__(self) -> str:
        user, type, item = map(escaped, (self.user, self.type, self.item))
        if self.via and self.to:
            return f"(:{user})-[:{type}]-(:{escaped(self.via)})-[:{escaped(self.to)}]-(:{item})"
        return f"(:{user})<-[:{type}]-(:{item})" if self.reverse else f"(:{user})-[:{type}]->(:{item})"


def named(name: str, words: str) -> bool:
    spaced = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).lower()
    return bool(re.search(rf"\b(?:{words})\b", spaced))


def narrowed[T](candidates: list[T], *preferences: Callable[[T], object]) -> list[T]:
    """Each preference in turn keeps those that meet it, if any does."""
    for prefers in preferences:
        candidates = list(filter(prefers, candidates)) or candidates
    return candidates


def routes_of(catalogue: Catalogue) -> list[Route]:
    across = [each for each in catalogue.patterns if each.start != each.end]
    routes = []
    for each in across:
        reverse = named(each.type, "by") or (named(each.end, PERSON) and not named(each.start, PERSON))
        user, item = (each.end, each.start) if reverse else (each.start, each.end)
        routes.append(Route(user, item, each.type, each.edges, each.properties, reverse=reverse))
    for label in catalogue.labels.values():
        if through := _through(label, across):
            routes = [each for each in routes if label.name not in (each.user, each.item)] + through
    return routes


def _through(label: Label, patterns: list[Pattern]) -> list[Route]:
    """The routes on which the label is a review, or an order with several items."""
    ends = [(each, each.start) for each in patterns if each.end == label.name]
    # An item may have a rating too, its average. But it is what several people review.
    reviewed = any(named(each.type, INTEREST) and not _one_each(each, label) for each, _ in ends)
    if not named(label.name, INTEREST) and (reviewed or not _rating_properties(label.properties)):
        return []
    writers = {user for _, user in ends}
    ends += [(each, each.end) for each in patterns if each.start == label.name]
    routes = [
        Route(user, item, first.type, second.edges, label.properties, label.name, second.type)
        for (first, user), (second, item) in permutations(ends, 2)
        if user != item and _one_each(first, label) and (_one_each(second, label) or named(label.name, LIKE))
    ]
    return narrowed(
        routes,
        lambda each: named(each.user, PERSON),
        lambda each: not named(each.type, LIKE),  # those who liked a review didn't write it
        lambda each: each.user in writers,
    )


def rating_routes(routes: list[Route]) -> list[Route]:
    return narrowed(
        [each for each in routes if not each.says(f"{DISMISSAL}|{CATEGORY}")],
        lambda each: each.says(INTEREST) or _rating_properties(each.properties),
        lambda each: named(each.user, PERSON),
        lambda each: each.says(REVIEW) or _rating_properties(each.properties),
        lambda each: each.says(f"{REVIEW}|{LIKE}"),
    )


def ratings(route: Route) -> tuple[list[Property], bool]:
    """The properties that may be the rating, and whether that is more than their being numbers."""
    numbers = [each for each in route.properties if each.numbers() and not is_date(each) and not named(each.name, ID)]
    return narrowed(numbers, lambda each: named(each.name, RATING)), bool(_rating_properties(numbers)) or route.says(
        REVIEW
    )


def trust_patterns(catalogue: Catalogue, users: str) -> tuple[list[Pattern], bool]:
    """Those between users, and whether their names say that they are trust."""
    among = [each for each in catalogue.patterns if each.start == each.end == users]
    friendly = [
        each for each in among if named(each.type, f"{FOLLOWING}|{FRIENDSHIP}") and not named(each.type, HOSTILITY)
    ]
    return friendly or among, bool(friendly)


def ids(label: Label, unique: set[str]) -> list[Property]:
    """`unique` holds each `Label.property` that has a constraint."""
    usable = [
        each
        for each in label.properties
        if each.kind in ("text", "integer") and min(each.share, len(set(each.values)) / len(each.values)) >= NEARLY_ALL
    ]
    return narrowed(
        usable,
        lambda each: f"{label.name}.{each.name}" in unique,
        lambda each: named(each.name, ID),
        lambda each: re.fullmatch(rf"(?i)(?:{re.escape(label.name)}_?)?id", each.name),
        lambda each: named(each.name, NAME),
    )


def names(label: Label) -> list[Property]:
    texts = [each for each in label.properties if each.kind == "text" and named(each.name, "title|name")]
    return narrowed(texts, lambda each: each.name.lower() in ("title", "name"))


def categories(catalogue: Catalogue, items: Label) -> list[str | CategoryNodes]:
    found: list[str | CategoryNodes] = [
        each.name for each in items.properties if each.kind in ("text", "list") and named(each.name, CATEGORY)
    ]
    for each in catalogue.patterns:
        other = catalogue.labels[each.end if each.start == items.name else each.start]
        if items.name in (each.start, each.end) and other is not items and named(other.name, CATEGORY):
            texts = names(other) or [each for each in other.properties if each.kind == "text"]
            found += [CategoryNodes(each.type, other.name, text.name) for text in texts]
    return found


def is_date(candidate: Property) -> bool:
    if candidate.kind == "text":
        dates = [text for text in candidate.values if re.match(r"\d{4}[-/]\d\d[-/]\d\d", text)]
    else:
        dates = [str(number) for number in candidate.numbers() if number >= 1e8 and not named(candidate.name, ID)]
    return candidate.kind == "date" or len(dates) > len(candidate.values) / 2


def _rating_properties(properties: list[Property]) -> list[Property]:
    return [each for each in properties if each.numbers() and named(each.name, RATING)]


def _one_each(pattern: Pattern, label: Label) -> bool:
    """Whether a node with the label has one such edge, as a review has one author."""
    return (pattern.starts if pattern.start == label.name else pattern.ends) >= NEARLY_ALL * pattern.edges
