"""How long work reports itself. It is silent unless a caller, such as the command line, listens."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar

type Advance = Callable[[int], None]
type Listener = Callable[[str, int | None], AbstractContextManager[Advance]]

listener: ContextVar[Listener] = ContextVar("listener", default=lambda description, total: nullcontext(lambda _: None))


def task(description: str, total: int | None = None) -> AbstractContextManager[Advance]:
    """Wrap a stage of work: `with task("Walking", len(pairs)) as advance: ... advance(done)`."""
    return listener.get()(description, total)
