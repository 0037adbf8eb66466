"""Work shared out on a real Dask scheduler, with two worker processes on loopback."""

import os
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import trustgraph as tg
from tests.communities import dated
from tests.graphs import run
from trustgraph._util import workers
from trustgraph.data.demo import demo_community
from trustgraph.errors import InputError
from trustgraph.models import model as model_module

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with (
        distributed.LocalCluster(**options, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"}) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def data():
    return demo_community()


def test_results_equal_the_local_ones(client, data):
    model, pairs = tg.fit(data), data.ratings.assign(item=data.ratings["item"].array[::-1])
    for work in (
        lambda **where: model.predict(pairs, **where),
        lambda **where: tg.infer_trust(data, n=5, samples=128, **where),
        lambda **where: pd.DataFrame(tg.evaluate(data, ["baseline", "moletrust"], split="k-fold", folds=3, **where)),
        lambda **where: tg.evaluate(dated(data, days=400), "baseline", dates=3, **where).by_date,
    ):
        pd.testing.assert_frame_equal(work(scheduler=client), work(), atol=1e-6)


def test_a_worker_may_die_midway(client, data, monkeypatch):
    monkeypatch.setattr(model_module, "LIST_ROWS_PER_BLOCK", 40)
    model = tg.fit(data)
    blocks = model.recommend_in_blocks(scheduler=client)
    first = [next(blocks) for _ in range(3)]
    os.kill(min(client.run(os.getpid).values()), signal.SIGKILL)
    pd.testing.assert_frame_equal(pd.concat([*first, *blocks], ignore_index=True), model.recommend(), check_exact=True)


def learned(model):
    return model.scorer.algorithm.state, model.scorer.people_weights.state()


def running_stages(dask_worker):
    return os.getpid(), sum(task.key.startswith("_run_stage") for task in dask_worker.state.executing)


def test_a_fit_is_spread_and_equals_the_local_one_though_a_worker_dies(client, data):
    data = dated(data, days=400)
    client.wait_for_workers(2)
    with ThreadPoolExecutor(1) as pool:
        fitting = pool.submit(tg.fit, data, seed=3, scheduler=client)
        while not all((busy := dict(client.run(running_stages).values())).values()):
            assert not fitting.done(), fitting.result()
            time.sleep(0.01)
        os.kill(min(busy), signal.SIGKILL)
        model = fitting.result()
    assert model.scorer.people_weights.learned["outer"].any()
    np.testing.assert_equal(learned(model), learned(tg.fit(data, seed=3)))


def test_workers_in_this_process_and_the_caller_dont_wait_for_each_other(data):
    options = {"processes": False, "n_workers": 1, "threads_per_worker": 3, "dashboard_address": None}
    with distributed.Client(**options, set_as_default=False, host="127.0.0.1", protocol="tcp") as client:
        model = tg.fit(data, lists=False, scheduler=client)
    np.testing.assert_equal(learned(model), learned(tg.fit(data, lists=False)))


def test_a_scheduler_is_a_client_or_an_address(data):
    with pytest.raises(InputError, match="a Dask client or an address, not 8786"):
        tg.fit(data, "baseline", scheduler=8786)


def test_commands_take_a_scheduler(client, club, monkeypatch):
    with distributed.get_task_stream(client) as stream:
        run("fit", "--model", "moletrust", "--scheduler", client.scheduler.address)
    assert any(task["key"].startswith("_run_stage") for task in stream.data)
    for command in (
        ["recommend", "--all"],
        ["predict", "--pairs", "-"],
        ["infer", "--all", "-n", 2],
        ["evaluate", "--model", "baseline"],
    ):
        here, there = (
            run(*command, *where, stdin="user,item\nann,last-orbit\nbo,last-orbit\n").stdout
            for where in ([], ["--scheduler", client.scheduler.address])
        )
        assert here == there

    monkeypatch.setattr(workers, "CONNECT_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        assert "Can't reach a Dask" in run("recommend", "--all", "--scheduler", address, fails=True).stderr
        assert "Can't reach a Dask" in run("fit", "--model", "baseline", "--scheduler", address, fails=True).stderr
