"""The service's rate and latency, beside the driver's bare round trips.

python -m benchmarks.serve [DATA_SET]
"""

import asyncio
import sys
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from random import Random
from time import perf_counter

import numpy as np

import trustgraph as tg
from benchmarks.http_client import Connection, served
from benchmarks.inputs import published
from benchmarks.timing import scratch_server, show

CONNECTIONS, SECONDS, WRITES_A_SECOND = 32, 6.0, 20

type Request = Callable[[Connection], Awaitable[tuple[int, bytes]]]


async def drive(port: int, request: Request, connections: int, seconds: float, pause: float = 0) -> list[float]:
    """Each connection sends its next request when it has the last one's answer. Gives the rate, median and tail."""
    times, begun = [], perf_counter()

    async def client() -> None:
        connection = await Connection.to(port)
        while (start := perf_counter()) < begun + seconds:
            status, body = await request(connection)
            times.append(perf_counter() - start)
            if status != 200:
                raise SystemExit(f"{status}: {body.decode()}")
            if pause:
                await asyncio.sleep(start + pause - perf_counter())
        connection.close()

    await asyncio.gather(*(client() for _ in range(connections)))
    return [len(times) / (perf_counter() - begun), *np.percentile(times, [50, 99]) * 1000]


def round_trips(graph: tg.Graph) -> None:
    def repeat(call: Callable[[str], object]) -> float:
        count, begun = 0, perf_counter()
        while perf_counter() < begun + SECONDS / 2:
            call("RETURN 1")
            count += 1
        return count / (perf_counter() - begun)

    def in_session(_: object = None) -> float:
        with graph.driver.session(database="neo4j") as session:
            return repeat(lambda query: session.run(query).single())

    for _ in range(2):  # warms the server up
        repeat(graph.driver.execute_query), in_session()
    show("RETURN 1 by execute_query, a second", repeat(graph.driver.execute_query))
    show("RETURN 1 in one open session, a second", in_session())
    with ThreadPoolExecutor(CONNECTIONS) as pool:
        show(f"RETURN 1 in {CONNECTIONS} open sessions, a second", sum(pool.map(in_session, range(CONNECTIONS))))


async def requests(port: int, data: tg.Dataset) -> None:
    rng, users, items = Random(0), data.user_ids.ids, data.ratings["item"].tolist()

    def get(route: str, *ids: str, **options: object) -> Request:
        pools = {name: users if name == "user" else items for name in ids}
        return lambda to: to.ask("GET", f"/v1/{route}", **options, **{name: rng.choice(pools[name]) for name in ids})

    def rate(to: Connection) -> Awaitable[tuple[int, bytes]]:
        return to.ask("PUT", "/v1/ratings", [{"user": rng.choice(users), "item": rng.choice(items), "rating": 4}])

    top_10 = get("recommend", "user")
    await drive(port, top_10, CONNECTIONS, 2 * SECONDS)
    show("", "a second", "median ms", "99th percentile ms")
    show(f"recommend, {CONNECTIONS} connections", *await drive(port, top_10, CONNECTIONS, SECONDS))
    singly = {
        "recommend": top_10,
        "recommend with reasons": get("recommend", "user", explain=True),
        "a visitor's list": lambda to: to.ask("POST", "/v1/recommend", {"liked": rng.sample(items, 3)}),
        "predict": get("predict", "user", "item"),
        "similar": get("similar", "item"),
        "trending in a web of trust": get("trending", "user"),
        "people": get("people", "user"),
        "friends": get("friends", "user", "item"),
        "a rating": rate,
    }
    for name, request in singly.items():
        await drive(port, request, 1, SECONDS / 5)
        show(f"{name}, 1 connection", *await drive(port, request, 1, SECONDS / 5))
    writer = asyncio.create_task(drive(port, rate, 1, 3 * SECONDS, 1 / WRITES_A_SECOND))
    await drive(port, top_10, CONNECTIONS, SECONDS)
    show(f"recommend beside {WRITES_A_SECOND} writes a second", *await drive(port, top_10, CONNECTIONS, 2 * SECONDS))
    await writer


def measure(graph: tg.Graph, data: tg.Dataset) -> None:
    with served() as service:
        round_trips(graph)
        asyncio.run(requests(service.port, data))
        show("memory, MB", service.megabytes())


if __name__ == "__main__":
    data = published(*sys.argv[1:] or ["ciaodvd"])
    with scratch_server(), tg.connect() as graph:
        graph.load(data)
        graph.fit()
        measure(graph, data)
