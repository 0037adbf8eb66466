"""A real `trustgraph serve` process on loopback."""

import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager

import httpx

KEY, READ_KEY = "the-full-key", "the-read-key"
PATIENCE = 600  # a first start compiles kernels


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


@contextmanager
def serving(folder, *arguments, **variables):
    """A client that has the full key. Its `process` is the server, and its `log` the file that it prints to."""
    variables = {"TRUSTGRAPH_API_KEY": KEY, "TRUSTGRAPH_READ_KEY": READ_KEY} | variables
    command, log = [sys.executable, "-m", "trustgraph", "serve", "--port", "0", *arguments], folder / "serve.log"
    with log.open("w") as output:
        process = subprocess.Popen(command, env=os.environ | variables, stdout=output, stderr=output)

    def address():
        assert process.poll() is None, log.read_text()
        return re.search(r"running on (http://127\.0\.0\.1:\d+)", log.read_text())

    try:
        with httpx.Client(
            base_url=eventually(address)[1], headers=bearer(KEY), timeout=PATIENCE, trust_env=False
        ) as client:
            client.process, client.log = process, log
            eventually(lambda: answers(client))
            yield client
    finally:
        process.terminate()
        process.wait()
    assert process.returncode == 0 and "Traceback" not in log.read_text(), log.read_text()


def answers(client):
    try:
        return client.get("/health").is_success
    except httpx.ConnectError:
        return False


def await_ready(client):
    eventually(lambda: client.get("/ready").is_success or "Traceback" in client.log.read_text())


def get(client, route, **query):
    response = client.get(f"/v1/{route}", params=query)
    assert response.status_code == 200, response.text
    return response.json()["rows"]


def write(client, method, table, *rows):
    response = client.request(method, f"/v1/{table}", json=rows)
    assert response.status_code == 200, response.text
    return response.json()
