"""Which fit answers, and which others are kept. Every change is a compare-and-set, so a promotion needs no lock."""

from collections.abc import Callable, Collection
from uuid import uuid4

from trustgraph.errors import ModelError
from trustgraph.store.database import Database
from trustgraph.store.lock import Lock
from trustgraph.store.state import Fit, GraphState, as_properties, state_from

KEPT = 3  # earlier fits that a rollback can reach, and as many candidates


def with_candidate(state: GraphState, fit: Fit) -> GraphState:
    return state if fit in state.all_fits() else state._replace(spares=(*state.spares, fit))


def promoted(state: GraphState, label: str, rolling_back: bool = False) -> GraphState:
    """With that fit answering. A rollback steps over the one that it replaces, so the next one goes further back."""
    if (fit := state.labelled(label)) is None:
        raise ModelError(f"There is no fit {label!r} on this graph. `trustgraph models` lists their ids.")
    history = [*state.history, *(each.label for _, each in state.fits[-1:] if not rolling_back)]
    fits = (*(each for each in state.fits if each[0] != fit.model), (fit.model, fit))
    spares = tuple(each for each in state.all_fits() if (each.model, each) not in fits)
    return state._replace(fits=fits, spares=spares, history=tuple(each for each in history if each != fit.label))


def without(state: GraphState, ids: Collection[str], substitute: Fit | None = None) -> GraphState:
    """Without the fits that have those ids. The `substitute` takes the place in the history of one with its label."""
    fits = tuple(each for each in state.fits if each[1].id not in ids)
    state = state._replace(fits=fits, spares=tuple(fit for fit in state.spares if fit.id not in ids))
    state = with_candidate(state, substitute) if substitute else state
    return state._replace(history=tuple(filter(state.labelled, state.history)))


def trimmed(state: GraphState) -> GraphState:
    """With only the latest earlier fits and candidates. Each model's own current fit always stays."""
    history = state.history[-KEPT:]
    earlier = [fit for fit in state.spares if fit.label in history]
    candidates = sorted((fit for fit in state.spares if fit.label not in state.history), key=lambda fit: fit.at)
    return state._replace(spares=(*earlier, *candidates[-KEPT:]), history=history)


def change_fits(
    writer: Database | Lock, state: GraphState, change: Callable[[GraphState], GraphState], **fields: object
) -> GraphState:
    """Store `change(state)`, starting again from the graph's state if someone else has changed the fits since.

    Only a lock's holder may add fits, erase forgotten keys or set other `fields`.
    """
    while True:
        new, revision = change(state), uuid4().hex
        changes = as_properties({"fits": new.fits, "spares": new.spares, "history": new.history} | fields)
        given = {"expected": state.revision, "changes": changes | {"revision": revision}, "erased": new.erased}
        given |= {} if isinstance(writer, Lock) else {"token": state.token}
        records = writer.write("change_fits", graph=state.graph, **given)
        state = state_from(records[0]["node"] if records else None)
        if state.revision == revision:
            return state
