"""Loading and reading against the usual ways, and live answers against a bare round trip.

python -m benchmarks.store [SET]
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from itertools import cycle
from threading import Event
from time import perf_counter

import numpy as np

import trustgraph as tg
from benchmarks.inputs import load_command, named
from benchmarks.timing import TRUSTGRAPH, process, scratch_server, show, timed

QUERIES = 2_000
WRITES_A_SECOND, WRITING_SECONDS = 20, 60
LOAD_ROUNDS = 3  # one round's ratios may be off by a tenth
LOAD_CSV = """
LOAD CSV FROM 'file:///{file}' AS row
CALL (row) {{
  MERGE (a:User {{id: row[0]}})
  MERGE (b:{label} {{id: row[1]}})
  MERGE (a)-[r:{kind}]->(b)
  SET r.{value} = toFloat(row[2])
}} IN TRANSACTIONS OF 20000 ROWS"""
ROW_PER_EDGE = (
    "MATCH (u:User)-[r:RATED]->(i:Item) RETURN u.id, i.id, r.rating",
    "MATCH (u:User)-[t:TRUSTS]->(v:User) RETURN u.id, v.id, t.value",
)


def load_csv_seconds(data: tg.Dataset) -> tuple[float, float]:
    """To start a new server, and to load it."""
    with scratch_server(started=False) as server:
        graph, starting = timed(tg.connect)
        steps = [f"CREATE CONSTRAINT FOR (n:{label}) REQUIRE n.id IS UNIQUE" for label in ("User", "Item")]
        for frame, label, kind in ((data.ratings, "Item", "RATED"), (data.trust, "User", "TRUSTS")):
            frame.to_csv(server.folder / "import" / kind, header=False, index=False)
            steps.append(LOAD_CSV.format(file=kind, label=label, kind=kind, value=frame.columns[2]))
        with graph, graph.driver.session() as session:
            return starting, timed(lambda: [session.run(step).consume() for step in steps])[1]


def first_loads(data: tg.Dataset) -> None:
    def compare(label: str, ours: float, usual: float) -> None:
        show(f"first load, {label}: ours s, LOAD CSV s, speed-up", ours, usual, usual / ours)

    starting, usual = load_csv_seconds(data)
    with scratch_server(started=False) as server:
        ours = process(TRUSTGRAPH, *load_command(data, server.folder.parent))[0]
        compare("from files and a new home, with the server's start", ours, starting + usual)
    with scratch_server(), tg.connect() as graph:
        compare("a running local server", timed(graph.load, data)[1], usual)
    with scratch_server() as server, tg.connect(server.start().uri, server.auth()) as graph:
        compare("a server given by its URI", timed(graph.load, data)[1], usual)


def latencies(graph: tg.Graph, data: tg.Dataset) -> None:
    """Calls take turns, so that each kind meets the same conditions. The first half warms the server up."""
    rng, interactions = np.random.default_rng(0), data.interactions
    (busiest,) = data.user_ids.names([np.argmax(interactions.ratings.sizes() + interactions.trust.sizes())])
    users, items = rng.choice(data.user_ids.ids, 2 * QUERIES), rng.choice(data.ratings["item"].to_numpy(), 2 * QUERIES)
    calls = {
        "RETURN 1": lambda user, item: graph.driver.execute_query("RETURN 1"),
        "predict": graph.predict,
        "recommend": lambda user, item: graph.recommend(user),
    }
    for who, pairs in (
        ("any user", zip(users, items, strict=True)),
        ("busiest", ((busiest, item) for item in items[:200])),
    ):
        times = np.array([[timed(call, *pair)[1] for call in calls.values()] for pair in pairs]) * 1000
        medians, tails = np.percentile(times[len(times) // 2 :], [50, 99], axis=0)
        for name, median, tail in zip(calls, medians, tails, strict=True):
            show(f"{name}, {who}: median ms, 99th percentile ms, round trips", median, tail, median / medians[0])


def fresh_lists(graph: tg.Graph, data: tg.Dataset) -> None:
    """A list just after someone else's rating, and then lists while another thread rates all the time."""
    rng, done = np.random.default_rng(0), Event()
    users, items = (rng.choice(ids.ids, QUERIES).tolist() for ids in (data.user_ids, data.item_ids))

    def write() -> None:
        for user, item in cycle(zip(users, items, strict=True)):
            graph.rate(user, item, data.interactions.scale[1])
            if done.wait(1 / WRITES_A_SECOND):
                return

    waits = []
    for number, user in enumerate(users[:5]):
        graph.rate(user, f"new item {number}", data.interactions.scale[1])
        waits.append(timed(graph.recommend, users[-1])[1])
    show("recommend after another's rating, median s", np.median(waits))
    with ThreadPoolExecutor(1) as pool:
        writer, times, end = pool.submit(write), [], perf_counter() + WRITING_SECONDS
        try:
            while perf_counter() < end:
                times.append(timed(graph.recommend, users[len(times) % QUERIES])[1] * 1000)
        finally:
            done.set()
        writer.result()
    show("recommend beside a writer: median ms, 99th percentile ms", *np.percentile(times, [50, 99]))


def explore(graph: tg.Graph) -> None:
    with graph.driver.session(notifications_min_severity="OFF") as session:
        for file in sorted(files("trustgraph.cypher").joinpath("explore").iterdir(), key=str):
            if file.name.endswith(".cypher"):
                runs = [timed(lambda text: list(session.run(text)), file.read_text()) for _ in range(2)]
                show(f"{file.name}: rows, first s, second s", len(runs[0][0]), runs[0][1], runs[1][1])


if __name__ == "__main__":
    data = named(*sys.argv[1:] or ["epinions"])
    for _ in range(LOAD_ROUNDS):
        first_loads(data)
    with scratch_server(), tg.connect() as graph:
        graph.load(data)
        ours = min(timed(graph.dataset)[1] for _ in range(3))
        usual = min(timed(lambda: [graph.driver.execute_query(query) for query in ROW_PER_EDGE])[1] for _ in range(2))
        show("whole read: ours s, a row an edge s, speed-up", ours, usual, usual / ours)
        show("Graph.fit, s", timed(graph.fit)[1])
        show("Graph.write_recommendations, s", timed(graph.write_recommendations)[1])
        latencies(graph, data)
        explore(graph)
        fresh_lists(graph, data)
