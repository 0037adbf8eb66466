"""Batches, overload and keys, with no graph."""

import asyncio
import stat
from threading import Event

import httpx
import pytest

from trustgraph.errors import InputError
from trustgraph.web import limits, scheduling
from trustgraph.web.gate import Gate
from trustgraph.web.keys import Access, Keys
from trustgraph.web.metrics import Metrics
from trustgraph.web.responses import answer
from trustgraph.web.scheduling import Batcher, OverloadedError, Pool


def test_a_lone_request_goes_at_once_and_later_ones_go_together():
    batches, begun, release = [], Event(), Event()

    def work(users):
        batches.append(users)
        begun.set()
        release.wait()
        return {user: user.upper() for user in users}

    def fail(users):
        raise InputError("No.")

    async def scenario():
        batcher = Batcher(Pool("test"), lambda size: None)
        first = asyncio.create_task(batcher.ask("key", work, ["a"]))
        await asyncio.to_thread(begun.wait)
        later = [asyncio.create_task(batcher.ask("key", work, users)) for users in (["a"], ["b", "c"], ["d"])]
        with pytest.raises(InputError):
            await batcher.ask("other options", fail, ["e"])
        later.pop().cancel()
        release.set()
        return await asyncio.gather(first, *later)

    assert asyncio.run(scenario()) == [["A"], ["A"], ["B", "C"]]
    assert batches == [["a"], ["a", "b", "c", "d"]]


def test_work_is_refused_while_the_queue_stands_still(monkeypatch):
    now, release = 0.0, Event()
    monkeypatch.setattr(scheduling, "monotonic", lambda: now)

    async def scenario():
        nonlocal now
        pool = Pool("test")
        jobs = [asyncio.create_task(pool.run(release.wait)) for _ in range(scheduling.THREADS + 1)]
        await asyncio.sleep(0)
        now = limits.QUEUE_SECONDS + 1
        with pytest.raises(OverloadedError):
            await pool.run(int)
        release.set()
        assert all(await asyncio.gather(*jobs))
        assert await pool.run(int) == 0

    asyncio.run(scenario())


def test_requests_past_the_limit_get_503_and_probes_still_pass():
    async def scenario():
        release = asyncio.Event()

        async def stuck(scope, receive, send):
            if scope["path"] != "/health":
                await release.wait()
            await answer({})(scope, receive, send)

        gate = Gate(stuck, Keys("key"), Metrics(), {"/v1/trending": ["GET"], "/health": ["GET"]})
        client = httpx.AsyncClient(transport=httpx.ASGITransport(gate), headers={"Authorization": "Bearer key"})
        held = [asyncio.create_task(client.get("http://127.0.0.1/v1/trending")) for _ in range(limits.IN_FLIGHT + 1)]
        refused = await next(asyncio.as_completed(held))
        assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
        assert (await client.get("http://127.0.0.1/health")).is_success
        release.set()
        assert sum(response.is_success for response in await asyncio.gather(*held)) == limits.IN_FLIGHT

    asyncio.run(scenario())


def test_a_key_is_generated_once_for_its_owner_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("TRUSTGRAPH_API_KEY", "")
    monkeypatch.setenv("TRUSTGRAPH_READ_KEY", "")
    keys = Keys.of(tmp_path)
    assert keys == Keys.of(tmp_path) and len(keys.full) >= 32 and keys.full not in repr(keys)
    assert stat.S_IMODE(keys.file.stat().st_mode) == 0o600
    headers = b"", b"Bearer", b"Bearer ", b"Basic " + keys.full.encode(), b"bearer " + keys.file.read_bytes()
    assert [*map(keys.access, headers)] == [Access.NONE] * 4 + [Access.FULL]
    monkeypatch.setenv("TRUSTGRAPH_READ_KEY", keys.full)
    with pytest.raises(InputError, match="could write"):
        Keys.of(tmp_path)
