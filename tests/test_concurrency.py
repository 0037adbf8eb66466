"""Many clients at once. TRUSTGRAPH_SOAK_SECONDS=60 keeps the threads going for a minute."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np

import trustgraph as tg
from tests.graphs import contents, cypher
from trustgraph.data.demo import demo_community
from trustgraph.store import batches

SECONDS = float(os.environ.get("TRUSTGRAPH_SOAK_SECONDS", "1"))


def test_threads_rate_and_read_during_fits(club):
    club.fit()
    data, done = demo_community(), Event()
    users, items = data.user_ids.ids, data.item_ids.ids

    def rate_and_read(thread):
        rng, written = np.random.default_rng(thread), {}
        while not done.is_set():
            user, item, rating = rng.choice(users[thread::8]), rng.choice(items), int(rng.integers(1, 6))
            club.rate(user, item, rating)
            written[user, item] = rating
            club.rate("shared", items[len(written) % 20], 3)
            assert 1 <= club.predict(user, rng.choice(items)).rating <= 5
            assert item not in club.recommend(user)["item"].tolist()
        return written

    with ThreadPoolExecutor(8) as pool:
        threads, end = [pool.submit(rate_and_read, thread) for thread in range(8)], time.monotonic() + SECONDS
        try:
            while time.monotonic() < end:
                subprocess.run([sys.executable, "-m", "trustgraph", "fit"], check=True, capture_output=True)
        finally:
            done.set()
    rows = cypher(club, "MATCH (u)-[r:RATED]->(i) RETURN u.id, i.id, r.rating")
    stored = {(user, item): rating for user, item, rating in rows}
    assert len(stored) == len(rows)
    assert all(thread.result() and thread.result().items() <= stored.items() for thread in threads)
    assert not cypher(club, "MATCH (u)-[:IMPUTED]->(i)<-[:RATED]-(u) RETURN u")


def test_two_fits_take_turns(club, monkeypatch):
    monkeypatch.setattr(batches, "BATCH", 100)
    alone = []
    for seed in (1, 2):
        club.fit("crbm-prtw", seed=seed)
        alone.append(contents(club))
    with tg.connect() as other, ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda graph, seed: graph.fit("crbm-prtw", seed=seed), (club, other), (1, 2)))
    assert alone[0] != alone[1]
    assert contents(club) in alone
    assert club.status()["cut_short"] == []
