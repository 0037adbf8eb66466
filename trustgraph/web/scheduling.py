"""Blocking work off the event loop: a bounded pool of threads, and requests gathered into batches."""

import asyncio
from collections.abc import Callable, Hashable, Mapping, Sized
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from time import monotonic

from trustgraph.web import limits

THREADS = 16  # most of them wait on Neo4j
BATCH = 256  # users
LULL_SECONDS, MOST_LULLS = 0.001, 4


class OverloadedError(Exception):
    """Nothing was done, and the client may try again."""


class Pool:
    def __init__(self, name: str) -> None:
        self._threads = ThreadPoolExecutor(THREADS, f"trustgraph {name}")
        self._queued: dict[object, float] = {}  # oldest first

    async def run[**Arguments, Result](
        self, work: Callable[Arguments, Result], *arguments: Arguments.args, **options: Arguments.kwargs
    ) -> Result:
        job, now = partial(work, *arguments, **options), monotonic()
        if now - min(self._queued.copy().values(), default=now) > limits.QUEUE_SECONDS:
            raise OverloadedError

        def begin() -> Result:
            self._queued.pop(job, None)
            return job()

        self._queued[job] = now
        try:
            return await asyncio.get_running_loop().run_in_executor(self._threads, begin)
        finally:
            self._queued.pop(job, None)

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)


type Work[Result] = Callable[[list[str]], Mapping[str, Result]]  # from users to each one's result


class Batcher[Result]:
    """A request that finds nothing like it under way starts at once. Those that come meanwhile go together next.

    None joins a batch that has begun, so each sees every write that was acknowledged before it.
    """

    def __init__(self, pool: Pool, observe: Callable[[int], None]) -> None:
        self._pool, self._observe = pool, observe
        self._waiting: dict[Hashable, list[tuple[list[str], asyncio.Future[Mapping[str, Result]]]]] = {}
        self._tasks: set[asyncio.Task[None]] = set()  # the loop holds them only weakly

    async def ask(self, key: Hashable, work: Work[Result], users: list[str]) -> list[Result]:
        """Requests with equal keys must have the same `work`."""
        if key not in self._waiting:
            self._waiting[key] = []
            self._tasks.add(task := asyncio.create_task(self._drain(key, work)))
            task.add_done_callback(self._tasks.discard)
        self._waiting[key].append((users, future := asyncio.get_running_loop().create_future()))
        results = await future
        return [results[user] for user in dict.fromkeys(users)]

    async def _drain(self, key: Hashable, work: Work[Result]) -> None:
        waiting = self._waiting[key]
        while waiting:
            users, futures = list[str](), []
            while waiting and len(users) < BATCH:
                more, future = waiting.pop(0)
                users += more
                futures.append(future)
            self._observe(len(users))
            (outcome,) = await asyncio.gather(self._pool.run(work, users), return_exceptions=True)
            for future in futures:
                if future.cancelled():
                    continue
                if isinstance(outcome, BaseException):
                    future.set_exception(outcome)
                else:
                    future.set_result(outcome)
            if len(futures) > 1 or waiting:
                await _gathering(waiting)
        del self._waiting[key]


async def _gathering(waiting: Sized) -> None:
    """Busy clients ask again as soon as they are answered, and a batch's fixed cost is that of ten lists."""
    for _ in range(MOST_LULLS):
        before = len(waiting)
        await asyncio.sleep(LULL_SECONDS)
        if len(waiting) == before or len(waiting) >= BATCH:
            return
