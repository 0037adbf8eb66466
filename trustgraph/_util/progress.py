"""How long work reports itself. It is silent unless a caller, such as the command line, listens."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

type Advance = Callable[[int], None]
type Listener = Callable[[str, int | None], AbstractContextManager[Advance]]


@contextmanager
def _silent(description: str, total: int | None) -> Iterator[Advance]:
    yield lambda steps: None


listener: ContextVar[Listener] = ContextVar("listener", default=_silent)


def task(description: str, total: int | None = None) -> AbstractContextManager[Advance]:
    """Wrap a stage of work: `with task("Walking", len(pairs)) as advance: ... advance(done)`."""
    return listener.get()(description, total)
