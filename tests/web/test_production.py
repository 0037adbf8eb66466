"""What a long-lived service meets: no model yet, refits, rollbacks, a restart of Neo4j and a shutdown."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import psutil

import trustgraph as tg
from tests.graphs import cypher, wipe
from tests.web.serving import KEY, await_ready, eventually, get, serving, write
from trustgraph.data.demo import demo_community


def answering(client):
    return (client.get("/v1/status").json()["model"] or {}).get("id")


def test_refits_and_rollbacks_fail_no_request_and_lose_no_write(club, tmp_path):
    done = Event()

    def traffic(client, name):
        written = 0
        while not done.wait(0.2):
            user = f"{name}{written}"
            write(client, "PUT", "ratings", {"user": user, "item": "last-orbit", "rating": 5})
            assert "last-orbit" not in [row["item"] for row in get(client, "recommend", user=user, n=99)]
            written += 1
        return written

    with serving(tmp_path) as client, ThreadPoolExecutor() as pool:
        for response in (client.get("/ready"), client.get("/v1/recommend?user=ann")):
            assert response.status_code == 503 and "trustgraph fit" in response.json()["detail"]
        club.fit("trending")
        await_ready(client)
        first, gone = answering(client), get(client, "people", user="ann")[0]["other"]
        clients = [pool.submit(traffic, client, name) for name in ("site-a", "site-b")]
        try:
            club.fit("popular", promote=False)
            second = club.models()["id"][0]
            assert answering(client) == first and get(client, "recommend", user="ann", model=second)
            club.promote(second)
            eventually(lambda: answering(client) == second)
            assert client.delete("/v1/users", params={"user": gone}).is_success
            club.rollback()
            eventually(lambda: answering(client) == first)
            assert gone not in [row["other"] for row in get(client, "people", user="ann", n=1000)]
        finally:
            done.set()
        written = sum(each.result() for each in clients)
    assert cypher(club, "MATCH (u:User)-[:RATED]->() WHERE u.id STARTS WITH 'site-' RETURN count(*)") == [(written,)]


def test_workers_outlive_a_restart_of_neo4j_and_shut_down_cleanly(local_server, tmp_path, monkeypatch):
    monkeypatch.setenv("TRUSTGRAPH_HOME", str(local_server.folder.parent))
    with tg.connect() as graph:
        wipe(graph)
        graph.load(demo_community())
        graph.fit("trending")
    with serving(tmp_path, "--workers", "2") as client:
        eventually(lambda: client.log.read_text().count("is warm") == 2)
        before = get(client, "recommend", user="ann")
        local_server.stop()
        assert (client.get("/ready").status_code, client.get("/health").status_code) == (503, 200)
        local_server.start()
        await_ready(client)
        for _ in range(7):  # on new connections, which either worker may take
            assert client.get("/v1/recommend?user=ann", headers={"Connection": "close"}).json()["rows"] == before
        assert client.get("/v1/status").json()["routes"]["GET /v1/recommend"]["requests"] == 8

        workers, body = psutil.Process(client.process.pid).children(), json.dumps([{"user": "last", "item": "word"}])
        with socket.create_connection(("127.0.0.1", client.base_url.port)) as late:
            head = f"PUT /v1/seen HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {KEY}\r\nExpect: 100-continue\r\n"
            late.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n".encode())
            assert b"100 Continue" in late.recv(1000)
            client.process.terminate()
            eventually(lambda: "Waiting for connections to close" in client.log.read_text())
            late.sendall(body.encode())
            assert late.recv(1000).startswith(b"HTTP/1.1 200")
        client.process.wait()
        eventually(lambda: not any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in workers))
    with tg.connect() as graph:
        assert graph.unsee("last", "word")
