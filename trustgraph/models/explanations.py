"""Why an answer is what it is: as data, as text, and as Cypher for Browser."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from math import floor, log10
from typing import Any

from trustgraph.data.schema import DEFAULT_SCHEMA, Schema
from trustgraph.data.translation import translate
from trustgraph.data.vocabulary import Vocabulary
from trustgraph.models.base import Contribution

SHOWN = 10
MOST_NODES = 7  # in a picture of more than one path
IMPUTES_TRUST = "crbm-prtw"
STARTING_POINTS = {"average", "user_mean", "item_mean"}
THROUGH_TRUST = {"trusted", "trusted_habits", "trusted_imputed", "followers", "circle"}
IMPUTED = {"imputed", "trusted_imputed"}  # the rating is the model's guess, which the user never gave
PHRASES = {
    "average": "the community's average rating",
    "user_mean": "the average rating given by {user}",
    "item_mean": "this item's average rating",
    "item_bias": "how this item is rated in general",
    "user_bias": "how high or low the ratings given by {user} run",
    "taste": "how it suits the taste shown by {user}",
    "category": "its category",
    "popularity": "how many people know it",
    "floor": "the score that an item has before anyone knows it",
    "release": "its release date",
    "liked": "how well it is liked",
    "recent_attention": "how many people came to it lately",
    "recent_likes": "how many people liked it lately",
    "similar_item": "similar items known to {user}",
    "trusted": "people trusted by {user}, directly or through others",
    "imputed": "ratings imputed for {user}",
    "trusted_imputed": "ratings imputed for people trusted by {user}, directly or through others",
    "trusted_habits": "the habits of the people trusted by {user}",
    "followers": "people who trust {user}",
    "circle": "the wider web of trust around {user}",
    "alike": "people who rate much like {user}",
    "scale": "keeping within the rating scale",
    "model": "the rest of the model",
}


@dataclass(frozen=True)
class Reason:
    kind: str
    amount: float  # all of an explanation's amounts add up to its value
    share: float  # of all that moves the value from its starting point, up or down
    text: str
    path: tuple[str, ...] = ()  # from the asking user to the person whose rating was used
    item: str | None = None  # the similar item that was used
    rating: float | None = None


@dataclass(frozen=True)
class Explanation:
    """A predicted rating with its interval, or the score of an item in a list, and the reasons for it."""

    user: str
    item: str
    basis: str
    reasons: tuple[Reason, ...]
    rating: float | None = None
    low: float | None = None
    high: float | None = None
    score: float | None = None
    title: str | None = None
    schema: Schema = field(default=DEFAULT_SCHEMA, repr=False, compare=False)  # the names that `cypher` uses

    @property
    def used_trust(self) -> bool:
        return any(reason.kind in THROUGH_TRUST for reason in self.reasons)

    @property
    def cypher(self) -> str | None:
        """A query that draws the paths of the main reasons in Neo4j Browser."""
        step = _trust_step(self.schema, imputed=self.basis == IMPUTES_TRUST)
        patterns = dict.fromkeys(_pattern(reason, self.item, step, self.schema) for reason in _drawn(self.reasons))
        return "\nUNION ".join(f"MATCH p = {pattern} RETURN p" for pattern in patterns) or None

    def anonymous(self) -> Explanation:
        """The form for end users. It names nobody, and gives no other person's rating or trust."""
        merged = []
        for kind in dict.fromkeys(reason.kind for reason in self.reasons):
            alike = [reason for reason in self.reasons if reason.kind == kind]
            amount, share = sum(reason.amount for reason in alike), sum(reason.share for reason in alike)
            merged.append(Reason(kind, amount, share, PHRASES[kind].format(user="you")))
        return replace(self, user="you", reasons=_in_order(merged))

    def as_dict(self) -> dict[str, Any]:
        fields = {name: value for name, value in asdict(self).items() if value is not None and name != "schema"}
        return fields | {"reasons": list(fields["reasons"]), "used_trust": self.used_trust, "cypher": self.cypher}

    def lines(self) -> list[str]:
        places = 2 if not self.score else min(max(1 - floor(log10(abs(self.score))), 2), 6)  # two digits of a small one
        width = places + 4
        value = f"score {self.score:.{places}f}" if self.rating is None else f"{self.rating:.2f}"
        interval = "" if self.low is None else f", 80% interval {self.low:.2f} to {self.high:.2f}"
        lines = [f"{self.title or self.item} for {self.user}: {value}{interval} ({self.basis})"]
        for reason in self.reasons[:SHOWN]:
            share = "" if reason.kind in STARTING_POINTS else f"{reason.share:.0%}"
            lines.append(f"  {reason.amount:+{width}.{places}f} {share:>4}  {reason.text}")
        if rest := self.reasons[SHOWN:]:
            amount, shares = sum(reason.amount for reason in rest), sum(reason.share for reason in rest)
            lines.append(f"  {amount:+{width}.{places}f} {shares:4.0%}  smaller reasons: {len(rest)}")
        if not self.used_trust:
            lines.append("Trust played no part.")
        if self.cypher:
            lines += ["To see the paths in Neo4j Browser:", *(f"  {line}" for line in self.cypher.split("\n"))]
        return lines

    def __str__(self) -> str:
        return "\n".join(self.lines())


def reasons_from(parts: list[Contribution], user: str, users: Vocabulary, items: Vocabulary) -> tuple[Reason, ...]:
    parts = [part for part in parts if part.amount or part.path or part.kind in STARTING_POINTS]
    moved = sum(abs(part.amount) for part in parts if part.kind not in STARTING_POINTS)
    reasons = []
    for part in parts:
        item = None if part.item is None or part.item == items.unknown_index else items.name(part.item)
        path = (user, *users.names(part.path)) if part.path or item or part.kind in IMPUTED else ()
        share = 0.0 if part.kind in STARTING_POINTS or not moved else abs(part.amount) / moved
        rating = None if part.rating is None else float(part.rating)
        reason = Reason(part.kind, float(part.amount), float(share), "", path, item, rating)
        reasons.append(replace(reason, text=_sentence(reason) if path else PHRASES[part.kind].format(user=user)))
    return _in_order(reasons)


def _in_order(reasons: Iterable[Reason]) -> tuple[Reason, ...]:
    return tuple(sorted(reasons, key=lambda reason: (reason.kind not in STARTING_POINTS, -reason.share)))


def _sentence(reason: Reason) -> str:
    user, *others = reason.path
    thing = "it" if reason.item is None else f"the similar {reason.item}"
    deed = f"has seen {thing}" if reason.rating is None else f"gave {thing} {reason.rating:g}"
    if reason.kind in IMPUTED:
        deed = f"didn't rate {thing}, but is imputed {reason.rating:.1f}"
    if not others:
        return f"{user} {deed}"
    if reason.kind == "alike":
        return f"{others[-1]}, who rates much like {user}, {deed}"
    return f"{user} " + ", who ".join([*(f"trusts {other}" for other in others), deed])


def _drawn(reasons: tuple[Reason, ...]) -> list[Reason]:
    """Browser adds every edge between a picture's nodes, so it has few.

    The user's own ratings are drawn only where nobody else's count: beside those, they look like the item's.
    """
    paths = [reason for reason in reasons[:SHOWN] if reason.path]
    drawn: list[Reason] = []
    for reason in [reason for reason in paths if len(reason.path) > 1] or paths:
        more = [*drawn, reason]
        nodes = len({person for each in more for person in each.path}) + len({each.item for each in more})
        if not drawn or nodes <= MOST_NODES:
            drawn = more
    return drawn


def _trust_step(schema: Schema, imputed: bool) -> str:
    """Neo4j warns of each named type that the graph lacks, but not of those in `$any`."""
    step = translate("-[:TRUSTS]->", schema)
    if not (imputed and schema.derived):
        return step
    types = ", ".join(map(cypher_text, [*schema.trust.types, "IMPUTED_TRUST"]))
    return f"{step.partition('[')[0]}[:$any([{types}])]{step.rpartition(']')[2]}"


def _pattern(reason: Reason, item: str, step: str, schema: Schema) -> str:
    people = reason.path[-1:] if reason.kind == "alike" else reason.path
    nodes = [translate(f"(:User {{id: {cypher_text(person)}}})", schema) for person in people]
    last = "IMPUTED" if reason.kind in IMPUTED else "SEEN" if reason.rating is None else "RATED"
    return step.join(nodes) + translate(f"-[:{last}]->(:Item {{id: {cypher_text(reason.item or item)}}})", schema)


def cypher_text(text: str) -> str:
    """A string literal, on one line, that holds any text."""

    def escaped(character: str) -> str:
        if character in "\\'":
            return f"\\{character}"
        return character if character.isprintable() or character > "\uffff" else f"\\u{ord(character):04x}"

    return f"'{''.join(map(escaped, text))}'"
