"""When to catch up with the graph, and how long a question waits for that."""

import logging
import os
from concurrent.futures import CancelledError
from contextlib import suppress
from pathlib import Path
from threading import Lock, Thread
from time import monotonic

from trustgraph.errors import StoreError
from trustgraph.models.model import Model
from trustgraph.models.snapshot import Snapshot
from trustgraph.service.catching_up import Progress, catch_up, warm_up
from trustgraph.service.repository import ModelRepository
from trustgraph.store.database import Database
from trustgraph.store.state import REPLACE, GraphState

WAIT_SECONDS = 3.0
SHARE = 0.1  # of the time, which catch-ups may take in the long run
BURST_SECONDS = 30.0  # that they may take at a stretch, after a rest
SMALL = 20_000  # edges and items. Up to here a catch-up costs about as much as a few lists, so it is never put off
SMALL_WAIT_SECONDS = 30.0

logger = logging.getLogger("trustgraph")


class Budget:
    """A token bucket, in seconds of catching up."""

    def __init__(self, patience: float) -> None:
        """A question waits for at most `patience` seconds."""
        self.patience, self._credit, self._counted = patience, BURST_SECONDS, monotonic()
        self._costs = (0.0, 0.0)  # two, since one may have been slow by chance

    def credit(self) -> float:
        return min(BURST_SECONDS, self._credit + SHARE * (monotonic() - self._counted))

    def covers_a_wait(self) -> bool:
        """A wait that the catch-up would outlast is no use."""
        return min(self._costs) <= self.patience and self.credit() >= min(self._costs[-1], self.patience)

    def spend(self, seconds: float, busy: bool) -> None:
        """If others wrote meanwhile, waiting made no answer exact, so what was saved up for that is dropped."""
        credit = 0 if busy else max(self.credit(), 0)
        self._credit, self._counted = credit - seconds, monotonic()
        self._costs = self._costs[-1], seconds


class Follower:
    """One fitted model's progress, and its latest catch-up.

    A file beside the model holds a bookmark at which the graph still had the fitted data, which spares commands a scan.
    """

    def __init__(self, fitted: Model, folder: Path | None, forgotten: int) -> None:
        self.forgotten = forgotten  # how many had ever been, when it began
        self.progress, self._note = Progress(Snapshot.of(fitted)), folder and folder / "unchanged-at"
        self.run: CatchUp | None = None
        if self._note:
            with suppress(OSError, ValueError):
                self.progress = self.progress._replace(bookmark=self._note.read_text())

    def advance(self, progress: Progress) -> None:
        self.progress = progress
        if self._note and progress.bookmark and progress.snapshot.model is progress.snapshot.fitted:
            with suppress(OSError):  # the folder may be read-only, or retired
                self._note.write_text(progress.bookmark)

    def is_small(self) -> bool:
        snapshot = self.progress.snapshot
        data = snapshot.interactions
        edges = sum(len(table.indices) for table in (data.ratings, data.trust, data.seen))
        return data.n_items + edges * snapshot.follows_users <= SMALL


class CatchUp(Thread):
    """It goes on when the question that started it stops waiting. In a forked process it counts as ended."""

    def __init__(self, database: Database, state: GraphState, follower: Follower, budget: Budget) -> None:
        super().__init__(name="trustgraph catch-up", daemon=True)
        self._database, self._state, self._follower, self._budget = database, state, follower, budget
        self._failed_before = bool(follower.run and follower.run.error)
        self.begun, self.cancelled = monotonic(), False
        self.awaited_until = self.begun + budget.patience * (follower.run is None or budget.covers_a_wait())
        self.error: Exception | None = None

    def run(self) -> None:
        busy = True  # so that a failing catch-up keeps to its share too
        try:
            progress = catch_up(self._database, self._state, self._follower.progress, self._check)
            self._follower.advance(progress)
            busy = self._database.bookmark() != progress.bookmark
        except CancelledError:
            self.error = StoreError("The graph was closed.")
        except Exception as error:
            self.error = error
            if not self._failed_before:
                logger.warning(
                    "Lists lack others' latest changes until a catch-up succeeds. This one failed: %s", error
                )
        finally:
            self._budget.spend(monotonic() - self.begun, busy)

    def _check(self) -> None:
        if self.cancelled:
            raise CancelledError


class Snapshots:
    """A snapshot for each of a graph's models. Threads and forked processes may share it."""

    def __init__(self, database: Database, repository: ModelRepository, patience: float = WAIT_SECONDS) -> None:
        self._database, self._repository, self._budget = database, repository, Budget(patience)
        self._followers: dict[Model, Follower] = {}
        self._runs: list[CatchUp] = []  # with any whose model was retired meanwhile
        self._answered: set[str] = set()  # the models that have made a list
        self._locks: dict[int, Lock] = {}  # by process, since a forked one may inherit a lock that is held

    def latest(self, state: GraphState, fitted: Model, bookmark: str | None, exact: bool = False) -> Snapshot:
        """With every commit up to the `bookmark` if the budget allows, or else as recent as there is.

        With `exact`, it takes as long as it must, and a failure is raised. A model's first list waits as long too.
        """
        if REPLACE in state.unfinished:
            return Snapshot.of(fitted)
        asked, first, follower = monotonic(), fitted.name not in self._answered, self._follower(state, fitted)
        while bookmark is None or follower.progress.bookmark != bookmark:
            small = follower.is_small()
            if (run := self._running(state, follower, urgent=exact or first or small)) is None:
                break
            if first:
                warm_up(fitted)  # while the server scans
            if exact or first:
                run.join()
            else:
                until = asked + SMALL_WAIT_SECONDS if small else min(asked + self._budget.patience, run.awaited_until)
                run.join(until - monotonic())
            if exact and run.error and run.begun >= asked:
                raise run.error
            if run.is_alive() or run.begun >= asked:  # an earlier one may have missed a commit
                break
        self._answered.add(fitted.name)
        return follower.progress.snapshot

    def release(self) -> None:
        """Let go of the snapshots of the models that the repository has let go of."""
        if not all(map(self._repository.holds, self._followers)):
            with self._lock():
                self._followers = {each: kept for each, kept in self._followers.items() if self._repository.holds(each)}
                self._runs = [run for run in self._runs if run.is_alive()]

    def is_at(self, snapshot: Snapshot, bookmark: str | None) -> bool:
        """Whether it holds everyone's data exactly as of that commit."""
        progress = (follower := self._followers.get(snapshot.fitted)) and follower.progress
        return bool(progress and bookmark and progress[:2] == (snapshot, bookmark) and snapshot.follows_users)

    def close(self) -> None:
        """End the catch-ups, which would otherwise use a closed driver, or start a server that was stopped."""
        for run in self._runs:
            run.cancelled = True
            run.join()

    def _follower(self, state: GraphState, fitted: Model) -> Follower:
        """A new fit starts afresh, and so does a `forget`: the user may be in the snapshot, even if not in the fit."""
        with self._lock():
            follower = self._followers.get(fitted)
            if follower is None or follower.forgotten < state.ever_forgotten():
                follower = Follower(fitted, self._repository.folder_of(state, fitted), state.ever_forgotten())
                self._followers = self._followers | {fitted: follower}
            return follower

    def _running(self, state: GraphState, follower: Follower, urgent: bool) -> CatchUp | None:
        """The catch-up that is under way, or a new one unless the budget is spent."""
        with self._lock():
            if follower.run and follower.run.is_alive():
                return follower.run
            if follower.run and not urgent and self._budget.credit() < 0:
                return None
            run = CatchUp(self._database, state, follower, self._budget)
            run.start()
            follower.run = run
            self._runs = [run, *(each for each in self._runs if each.is_alive())]
            return run

    def _lock(self) -> Lock:
        return self._locks.setdefault(os.getpid(), Lock())
