"""Mixed reads and writes, with a refit and a rollback in the middle: failures, lost writes and memory.

python -m benchmarks.soak [DATA_SET] [SECONDS]
"""

import asyncio
import json
import sys
from collections import Counter
from random import Random
from time import perf_counter

import numpy as np

import trustgraph as tg
from benchmarks.http_client import Connection, Served, served
from benchmarks.inputs import published
from benchmarks.timing import scratch_server, show

CLIENTS, WRITES, PAUSE = 16, 0.15, 0.02


class Soak:
    def __init__(self, service: Served, data: tg.Dataset, seconds: float) -> None:
        self.service, self.users, self.items = service, data.user_ids.ids, data.ratings["item"].tolist()
        self.begun, self.seconds = perf_counter(), seconds
        self.statuses, self.times, self.stale = Counter[int](), list[float](), 0
        self.written: dict[tuple[str, str], float | None] = {}

    async def ask(self, to: Connection, method: str, route: str, body: object = None, **query: object) -> dict:
        start = perf_counter()
        status, content = await to.ask(method, f"/v1/{route}", body, **query)
        self.statuses[status] += 1
        self.times.append(perf_counter() - start)
        if status != 200:
            show(route, status, content.decode())
        return json.loads(content)

    async def client(self, number: int) -> None:
        """Each writes for its own share of the users, so that the last write of a pair is known."""
        rng, to, own = Random(number), await Connection.to(self.service.port), self.users[number::CLIENTS]
        while perf_counter() < self.begun + self.seconds:
            user, item = rng.choice(own), rng.choice(self.items)
            if rng.random() < WRITES:
                await self.write(to, user, rng)
            else:
                route, query = rng.choice(
                    [("recommend", {"user": user})] * 5
                    + [("recommend", {"user": user, "explain": True}), ("trending", {"user": user})]
                    + [("similar", {"item": item}), ("people", {"user": user})]
                    + [(route, {"user": user, "item": item}) for route in ("predict", "friends")]
                )
                await self.ask(to, "GET", route, **query)
            await asyncio.sleep(PAUSE)
        to.close()

    async def write(self, to: Connection, user: str, rng: Random) -> None:
        """The member rates the head of their list, which must then be gone from it."""

        async def listed() -> list[str]:
            return [row["item"] for row in (await self.ask(to, "GET", "recommend", user=user)).get("rows", [])]

        rows = [{"user": user, "item": item, "rating": rng.randint(1, 5)} for item in (await listed())[:2]]
        await self.ask(to, "PUT", "ratings", rows)
        self.written |= {(user, row["item"]): row["rating"] for row in rows}
        self.stale += bool({row["item"] for row in rows} & {*await listed()})
        if rows and rng.random() < 0.5:
            await self.ask(to, "DELETE", "ratings", rows[:1])
            self.written[user, rows[0]["item"]] = None

    async def operator(self) -> None:
        for share, command in ((0.25, ["fit"]), (0.7, ["models", "rollback"])):
            await asyncio.sleep(self.begun + share * self.seconds - perf_counter())
            process = await asyncio.create_subprocess_exec(sys.executable, "-m", "trustgraph", *command)
            show(" ".join(command), f"exit status {await process.wait()}", f"at {perf_counter() - self.begun:.0f} s")

    async def meter(self) -> None:
        to = await Connection.to(self.service.port)
        for step in range(1, 21):
            await asyncio.sleep(self.begun + step * self.seconds / 20 - perf_counter())
            model = (await self.ask(to, "GET", "status"))["model"]["id"]
            show(f"{perf_counter() - self.begun:.0f} s", model, f"{self.service.megabytes():.0f} MB", len(self.times))
        to.close()

    async def run(self) -> None:
        await asyncio.gather(self.operator(), self.meter(), *map(self.client, range(CLIENTS)))


def measure(graph: tg.Graph, data: tg.Dataset, seconds: float) -> None:
    with served() as service:
        asyncio.run((soak := Soak(service, data, seconds)).run())
    stored = graph.dataset().ratings.set_index(["user", "item"])["rating"].to_dict()
    lost = sum(stored.get(pair) != rating for pair, rating in soak.written.items())
    show("requests, failed", soak.statuses.total(), soak.statuses.total() - soak.statuses[200])
    show("pairs written, lost, missed by the next answer", len(soak.written), lost, soak.stale)
    show("median ms, 99th percentile ms, longest ms", *np.percentile(soak.times, [50, 99, 100]) * 1000)


if __name__ == "__main__":
    name, seconds = [*sys.argv[1:], *["ciaodvd", "600"][len(sys.argv) - 1 :]]
    data = published(name)
    with scratch_server(), tg.connect() as graph:
        graph.load(data)
        graph.fit()
        measure(graph, data, float(seconds))
