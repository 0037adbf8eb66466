"""What the graph holds, and how it stands to its last fit."""

from math import isclose
from pathlib import Path
from typing import Any

from trustgraph.store.database import Database
from trustgraph.store.state import REPLACE, GraphState, counts, is_locked, read_state

USERS_DATA = ("users", "items", "ratings", "trusts", "seen")


def status_of(database: Database, state: GraphState, backup: Path) -> dict[str, Any]:
    busy = bool(state.unfinished) and is_locked(database)
    if state.unfinished:  # it may have ended while the lock was tried
        state = read_state(database)
    now, unfinished = counts(database), list(state.unfinished)
    running = unfinished.pop() if busy and unfinished else None
    model, fit = state.fits[-1] if state.fits else (None, None)
    since_fit = None
    if fit:
        since_fit = {kind: now[kind] - fit.counts[kind] for kind in USERS_DATA}
        *totals, rated = database.read("totals", since=fit.at)[0]
        since_fit |= {"rated": rated, "forgotten": len(state.forgotten)}
        since_fit["values_changed"] = not all(map(isclose, totals, fit.totals))
    return {
        **now,
        "rating_scale": state.scales.rating,
        "trust_scale": state.scales.trust,
        "model": model,
        "models": {name: each.at for name, each in state.fits},
        "since_fit": since_fit,
        "running": running,
        "cut_short": unfinished,
        "backup": str(backup) if REPLACE in state.unfinished and backup.exists() else None,
    }
