"""What the graph holds, and how it stands to its last fit."""

from datetime import datetime
from math import isclose
from pathlib import Path
from typing import Any

from trustgraph._util.notes import recall, remember
from trustgraph.data.dataset import Dataset
from trustgraph.data.translation import outline
from trustgraph.store import untidy
from trustgraph.store.database import Database
from trustgraph.store.lock import has_died
from trustgraph.store.raw_rows import ANY_RATING
from trustgraph.store.reading import invalid_details
from trustgraph.store.state import GraphState, counts, followed, state_from

USERS_DATA = ("users", "items", "ratings", "trusts", "seen", "dismissed", "verdicts")
SURVEYED = "surveyed-at"  # a note in the home, which spares a pass over the graph until someone writes to it
WORTH_NOTING = 100_000  # users and edges


def status_of(database: Database, home: Path, backups: Path) -> dict[str, Any]:
    """`backups` is the graph's folder in the home."""
    node, holder = database.read("state_and_holder")[0]
    state = followed(database, state_from(node))
    running = None if holder is None or has_died(holder["holder"], home) else holder["command"]
    model, fit = state.fits[-1] if state.fits else (None, None)
    now, key = counts(database), (state.version, database.bookmark())
    noted = key[1] and now["users"] + now["ratings"] + now["trusts"] >= WORTH_NOTING
    if (found := recall(home / SURVEYED, key) if noted else None) is None:
        found = _inspected(database, state, fit and fit.at)
        if noted and not found["invalid"] and not found.get("repeated_ratings"):  # the note must name nobody
            remember(home / SURVEYED, key, found)
    rated, totals = found.pop("rated"), found.pop("totals")
    since_fit = None
    if fit:
        since_fit = {kind: now[kind] - fit.counts.get(kind, 0) for kind in USERS_DATA}
        since_fit |= {"rated": rated, "forgotten": len(state.forgotten_after(fit.erased))}
        since_fit["values_changed"] = not all(map(isclose, totals, fit.totals, strict=True))
    return {
        **now,
        **found,
        "mapping": outline(state.schema) if state.schema.attached else None,
        "rating_scale": state.scales.rating,
        "trust_scale": state.scales.trust,
        "model": model,
        "fit": fit and fit.label,
        "candidates": [each.label for each in state.spares if each.label not in state.history],
        "models": {name: each.at for name, each in state.fits},
        "since_fit": since_fit,
        "running": running,
        "cut_short": [command for command in state.unfinished if command != running],
        "backup": str(backups / state.backup) if state.backup and (backups / state.backup).exists() else None,
    }


def survey(database: Database, state: GraphState, since: str | None = None) -> dict[str, Any]:
    """The `totals` of valid values, how many were `rated` since then, how many are `faulty`, and some such `users`."""
    low, high = state.scales.rating or ANY_RATING
    microseconds = since and round(datetime.fromisoformat(since).timestamp() * 1e6)
    return dict(database.read("survey", low=low, high=high, since=microseconds, named=untidy.NAMED)[0])


def totals_of(database: Database, state: GraphState, data: Dataset, held: dict[str, int]) -> list[float]:
    """Those of `survey`. The data that was just read has them, unless it lacks some of the edges `held`."""
    if (held["ratings"], held["trusts"]) == (len(data.ratings), len(data.trust)):
        return [float(data.ratings["rating"].sum()), float(data.trust["value"].sum())]
    return list(survey(database, state)["totals"])


def _inspected(database: Database, state: GraphState, since: str | None) -> dict[str, Any]:
    """The part of the status that takes a pass over the graph."""
    edges, nodes = survey(database, state, since), untidy.invalid_nodes(database) + invalid_details(database)
    users = list(dict.fromkeys(edges["users"]))
    faults = untidy.tidy_rows(database, users, state.scales.rating or ANY_RATING)[1] if users else []
    return {
        "rated": edges["rated"],
        "totals": edges["totals"],
        "invalid": edges["faulty"] + len(nodes),
        "invalid_examples": (faults + nodes)[: untidy.NAMED],
        **(_repeats(database) if state.schema.attached else {}),
    }


def _repeats(database: Database) -> dict[str, Any]:
    repeats, example = database.read("repeated_ratings")[0]
    return {"repeated_ratings": repeats, "repeated_example": example}
