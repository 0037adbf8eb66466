"""Many clients at once. TRUSTGRAPH_SOAK_SECONDS=300 keeps the writers going for five minutes."""

import os
import random
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

import trustgraph as tg
from tests.graphs import contents, cypher, export_files
from trustgraph.data.demo import demo_community
from trustgraph.store import batches

SECONDS = float(os.environ.get("TRUSTGRAPH_SOAK_SECONDS", "1"))
WRITERS = 16


def rows_of(data):
    return {
        (user, end): value for frame in (data.ratings, data.trust) for user, end, value in frame.iloc[:, :3].to_numpy()
    }


@pytest.mark.filterwarnings("error::trustgraph.errors.InvalidDataWarning")
def test_writers_run_beside_fits_exports_and_lists(club, tmp_path, caplog):
    """Each writer has its own users and pairs, so it knows what they must hold. Their ends are shared."""
    club.fit()
    data, done, calls = demo_community(), Event(), Counter()
    users, items, lasting = data.user_ids.ids, data.item_ids.ids, rows_of(data)

    def write(number):
        rng, written, removals = random.Random(number), {}, {club.rate: club.unrate, club.trust: club.untrust}
        while not done.is_set():
            user = rng.choice([*users[number::WRITERS], *(f"guest {number}-{k}" for k in range(4))])
            edit, ends, value = rng.choice([(club.rate, items, rng.randint(1, 5)), (club.trust, users, -rng.random())])
            pair, draw = (user, rng.choice(ends)), rng.random()
            if pair in lasting or user == pair[1]:
                continue
            if draw < 0.3:
                assert removals[edit](*pair) == (written.pop(pair, None) is not None)
            elif draw < 0.5 and user.startswith("guest") and any(user in pair for pair in written):
                club.forget(user)
                written = {pair: value for pair, value in written.items() if user not in pair}
            else:
                edit(*pair, value)
                written[pair] = value
                if edit == club.rate and draw > 0.9:
                    assert pair[1] not in club.recommend(user)["item"].tolist()
                    assert 1 <= club.predict(*pair).rating <= 5
            calls[number] += 1
            done.wait(0.02)
        return written

    def repeat(*command):
        end = time.monotonic() + SECONDS
        while time.monotonic() < end:
            ran = subprocess.run([sys.executable, "-m", "trustgraph", *command], capture_output=True, text=True)
            assert ran.returncode == 0 and "invalid" not in ran.stderr and "Deadlock" not in ran.stderr, ran.stderr
            if command[0] == "export":
                exported = tg.Dataset.read(**export_files(tmp_path))
                assert lasting.items() <= rows_of(exported).items()
                assert (exported.trust["value"] > 0).sum() == (data.trust["value"] > 0).sum()  # writers only distrust
            calls[command[0]] += 1

    with ThreadPoolExecutor(WRITERS + 3) as pool:
        writers = [pool.submit(write, number) for number in range(WRITERS)]
        try:
            list(pool.map(lambda command: repeat(*command), (["fit"], ["export", tmp_path], ["recommend", "--all"])))
        finally:
            done.set()
    stored = rows_of(club.dataset())
    assert stored == lasting | {pair: value for writer in writers for pair, value in writer.result().items()}
    assert club.status()["ratings"] + club.status()["trusts"] == len(stored)
    assert not cypher(club, "MATCH (u)-[:IMPUTED]->(i)<-[:RATED]-(u) RETURN u")
    assert not caplog.records
    print(f"{sum(calls.pop(number) for number in range(WRITERS)):,} edits beside {dict(calls)}")


def test_edits_of_the_same_new_ids_are_quiet_and_never_double_an_edge(graph, caplog, capfd):
    def edit(thread):
        for k in range(10):
            graph.rate(f"a{k}", f"i{k}", 3)
            graph.trust(*[f"b{k}", f"c{k}"][:: 1 if thread % 2 else -1])

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(edit, range(8)))
    assert (graph.status()["ratings"], graph.status()["trusts"]) == (10, 20)
    assert not caplog.records and capfd.readouterr() == ("", "")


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
