"""A fit on the graph: read it, fit, save the files and have the new model answer, while the server writes back."""

import logging
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, cast

from trustgraph._util.progress import task
from trustgraph._util.threads import side_by_side
from trustgraph._util.workers import Scheduler, map_tasks
from trustgraph.errors import ModelError
from trustgraph.models.model import Model, check_fit, fit
from trustgraph.service.erasure import Erasure
from trustgraph.service.repository import ModelRepository
from trustgraph.service.write_back import Derived, derived_from_data, drop_earlier_imputers
from trustgraph.store import state as states
from trustgraph.store.derived import clear_forgotten
from trustgraph.store.lock import Lock
from trustgraph.store.promotion import change_fits, promoted, trimmed, with_candidate
from trustgraph.store.reading import read_dataset
from trustgraph.store.state import LOAD, REPLACE, Fit
from trustgraph.store.status import totals_of

logger = logging.getLogger("trustgraph")


def fit_graph(
    lock: Lock,
    repository: ModelRepository,
    name: str,
    seed: int,
    settings: dict[str, object],
    promote: bool,
    scheduler: Scheduler,
) -> Model:
    database, state, files = lock.database, lock.state, repository.files
    states.require_finished(state, REPLACE, LOAD)
    at, counts = datetime.now(UTC).isoformat(), states.counts(database)
    new = Fit(lock.unique_name(name), at, counts, [], name, state.ever_forgotten())
    files.prepare(state, new)
    data = read_dataset(database, state.scales)
    new = new._replace(totals=totals_of(database, state, data, counts))

    def fit_and_save() -> Model:
        with task(f"Fitting {name}"):
            model = fit(data, name, seed=seed, scheduler=scheduler, **settings)
        lock.check()
        files.save(state, new, model)
        return model

    if not promote:
        model = fit_and_save()
        change_fits(lock, state, lambda now: trimmed(with_candidate(now, new)))
        if state.forgotten:
            logger.warning("Forgotten users stay in the files of the other fits until this one is promoted.")
        return model

    def take_over(_: None) -> Model:
        model = fit_and_save()
        change_fits(lock, state, lambda now: trimmed(promoted(with_candidate(now, new), new.id)))
        erasure.refit(*(each.label for _, each in state.fits[-1:]))
        return model

    def finish(outcome: dict[str, Any]) -> None:
        erasure.report(change_fits(lock, state, erasure.applied, **outcome))

    erasure = Erasure(lock, repository, new.erased)
    if data.ratings.empty and data.seen.empty:  # no fit can follow, but forgotten users' files must still go
        state = change_fits(lock, state, lambda now: erasure.applied(now, keeping_the_answering=False))
    kind, _ = check_fit(data, name, seed, settings)
    list(map_tasks(id, None, [], scheduler))  # so that a wrong address fails before anything is written
    with lock.marked_unfinished(finish) as outcome:
        # The CRBM is done with before the model begins: side by side, their memory would add up.
        derived = derived_from_data(kind, data, seed, files, state, new)
        model = cast(Model, side_by_side([take_over, lambda _: derived.write(lock, data, new.id, outcome)], None)[0])
        if state.schema.derived:
            Derived(model.scorer.algorithm.annotations()).write(lock, data, new.id, outcome)
        clear_forgotten(lock, data.user_ids.ids)
    drop_earlier_imputers(files, state, new)
    with suppress(ModelError):  # another command may have retired it
        files.load(state, new)  # which checks it now, in place of the first question
    return model
