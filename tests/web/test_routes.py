"""Each route of a running service, against the Python API and the command line."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.graphs import contents, cypher, run, run_json
from tests.web.serving import KEY, READ_KEY, bearer, get, write
from trustgraph.web import limits

BOOK, OTHER = "last-orbit", "golden-crown"
ODD = "a/b?c=d&e #<b>é’😀'\"\\"


def as_rows(frame):
    return json.loads(frame.to_json(orient="records", double_precision=15, date_format="iso"))


def same(rows, expected):
    assert rows
    pd.testing.assert_frame_equal(pd.DataFrame(rows), pd.DataFrame(expected))


def items(rows):
    return [row["item"] for row in rows]


@pytest.fixture
def commands(site, monkeypatch):
    for name, value in site.variables.items():
        monkeypatch.setenv(name, value)


def test_every_interface_gives_the_same_answers(site, commands):
    graph, page = site.graph, {"n": 4, "offset": 2, "explain": True}
    flags = "-n", 4, "--offset", 2, "--explain"
    category = graph.trending()["category"][0].split("|")[0]
    for route, query, frame, command in (
        (
            "similar",
            {"item": BOOK, "user": "bo"} | page,
            graph.similar(BOOK, "bo", **page),
            [BOOK, "--user", "bo", *flags],
        ),
        ("trending", {"category": category}, graph.trending(category=category), ["--category", category]),
        ("trending", {"user": "ann"} | page, graph.trending("ann", **page), ["--user", "ann", *flags]),
        ("people", {"user": ["bo", "ann"]} | page, graph.people(["bo", "ann"], **page), ["bo", "ann", *flags]),
        (
            "recommend",
            {"user": "ann", "diversity": 0.5},
            graph.recommend("ann", diversity=0.5),
            ["ann", "--diversity", 0.5],
        ),
    ):
        same(get(site, route, **query), as_rows(frame))
        same(run_json(route, *command), as_rows(frame))
    visitor = {"liked": [BOOK, OTHER], "trusts": ["ann"]} | page
    expected = as_rows(graph.recommend_for(**visitor))
    same(site.post("/v1/recommend", json=visitor).json()["rows"], expected)
    same(run_json("recommend", "--liked", BOOK, OTHER, "--follows", "ann", *flags), expected)
    same(get(site, "predict", user="ann", item=BOOK), [graph.predict("ann", BOOK)._asdict()])
    denied = items(get(site, "recommend", user="ann"))
    same(
        site.post("/v1/recommend", json={"user": "ann", "deny": denied}).json()["rows"],
        as_rows(graph.recommend("ann", deny=denied)),
    )


def test_the_operator_gets_whole_explanations(site):
    (row,) = get(site, "recommend", user="ann", n=1)
    for of, value in (("score", row["score"]), ("rating", site.graph.predict("ann", row["item"]).rating)):
        why = site.get("/v1/explain", params={"user": "ann", "item": row["item"], "of": of}).json()
        assert sum(reason["amount"] for reason in why["reasons"]) == pytest.approx(value, 1e-3)


def test_reasons_use_titles(site):
    rows = get(site, "similar", item=BOOK, explain=True)
    named = [row for row in rows if row["reason_data"].get("item") == BOOK]
    assert named
    assert all("The Last Orbit" in row["reason"] and row["reason_data"]["title"] == "The Last Orbit" for row in named)


def test_friends_are_those_trusted_directly(site, commands):
    trust = {"near": 1, "dear": 1, "far": 0.5, "foe": -1}
    write(site, "PUT", "trust", *({"user": "asker", "other": other, "value": value} for other, value in trust.items()))
    days = {"near": 1, "dear": 2, "far": 3, "foe": 4, "stranger": 5}
    ratings = ({"user": user, "item": ODD, "rating": day, "at": f"2020-01-0{day}"} for user, day in days.items())
    write(site, "PUT", "ratings", *ratings)
    expected = [
        {"other": user, "rating": days[user], "at": f"2020-01-0{days[user]}T00:00:00Z"}
        for user in ("dear", "near", "far")
    ]
    assert get(site, "friends", user="asker", item=ODD) == expected
    assert run("friends", "asker", ODD).stdout.split("\n")[1].split()[:2] == ["dear", "2.0000"]
    assert get(site, "friends", user="nobody", item=ODD) == []


def test_concurrent_lists_are_each_users_own(site):
    users = [*site.graph.dataset().user_ids.ids[:20], "nobody", "ann", "ann"]
    expected = [as_rows(site.graph.recommend(user)) for user in users]
    with ThreadPoolExecutor(len(users)) as pool:
        for rows, wanted in zip(pool.map(lambda user: get(site, "recommend", user=user), users), expected, strict=True):
            same(rows, wanted)


def test_writes_count_in_the_next_answer(site):
    write(site, "PUT", "trust", {"user": ODD, "other": "bo"})
    first, second, third, fourth = items(get(site, "recommend", user=ODD, n=4))
    assert write(site, "PUT", "ratings", {"user": ODD, "item": first, "rating": 5}) == {"written": 1}
    write(site, "PUT", "seen", {"user": ODD, "item": second})
    write(site, "PUT", "dismissed", {"user": ODD, "item": third})
    write(site, "PUT", "items", {"item": fourth, "hidden": True}, {"item": 42, "title": ODD, "category": ["new", "x"]})
    assert not {first, second, third, fourth} & {*items(get(site, "recommend", user=ODD, n=1000))}
    assert fourth not in items(get(site, "trending", n=1000) + get(site, "similar", item=first, n=1000))
    assert [(row["item"], row["title"]) for row in get(site, "recommend", user=ODD, category="new")] == [("42", ODD)]
    for table, item in (("ratings", first), ("seen", second), ("dismissed", third)):
        assert write(site, "DELETE", table, {"user": ODD, "item": item}, {"user": "no", "item": "no"}) == {"deleted": 1}
    write(site, "PUT", "items", {"item": fourth, "hidden": False})
    assert {first, second, third, fourth} <= {*items(get(site, "recommend", user=ODD, n=1000))}
    assert write(site, "DELETE", "items", {"item": 42}) == {"deleted": 1}
    assert site.get("/v1/similar", params={"item": 42}).status_code == 404


def test_another_clients_changes_count_in_the_next_answer(site):
    for change in ("SET i.title = 'Renamed'", "SET i.hidden = true", "CREATE (u)-[:RATED {rating: 5}]->(i)"):
        head = get(site, "recommend", user="cy")[0]["item"]
        cypher(site.graph, f"MATCH (u:User {{id: 'cy'}}), (i:Item {{id: $item}}) {change}", item=head)
        for _ in range(2):
            same(get(site, "recommend", user="cy", explain=True), as_rows(site.graph.recommend("cy", explain=True)))


def test_a_forgotten_newcomer_leaves_every_answer(site):
    write(site, "PUT", "trust", {"user": "passer-by", "other": "ann"}, {"user": "bo", "other": "passer-by"})
    assert "passer-by" in [row["other"] for row in get(site, "people", user="ann", n=1000)]
    assert site.delete("/v1/users", params={"user": "passer-by"}).json() == {"deleted": 1}
    assert "passer-by" not in json.dumps(get(site, "people", user="ann", n=1000, explain=True))
    assert site.delete("/v1/users", params={"user": "passer-by"}).status_code == 404


GOOD = {"user": "unwritten", "item": BOOK, "rating": 4}


@pytest.mark.parametrize(
    ("request_line", "body", "status", "cause"),
    [
        (
            "PUT /v1/ratings",
            [GOOD, GOOD | {"item": "x", "rating": 9}],
            422,
            "The rating 9 is outside the graph's scale",
        ),
        ("PUT /v1/ratings", [GOOD, GOOD | {"rating": "4"}], 422, "body, row 2, rating: Input should be a valid number"),
        ("PUT /v1/ratings", [GOOD, GOOD | {"rating": float("nan")}], 422, "row 2, rating: Input should be a finite"),
        ("PUT /v1/ratings", [GOOD, GOOD | {"stars": 4}], 422, "row 2, stars: There is no such name"),
        ("PUT /v1/ratings", [GOOD, GOOD | {"user": "\ud800"}], 422, "isn't text"),
        ("PUT /v1/ratings", [GOOD, GOOD | {"user": True}], 422, "row 2, user: The id is the bool"),
        ("PUT /v1/ratings", [GOOD, GOOD | {"at": "soon"}], 422, "Row 2: The time 'soon' can't be read"),
        ("PUT /v1/ratings", GOOD, 422, "body: Input should be a valid list"),
        ("PUT /v1/ratings", "too many", 422, "at most 10000 items"),
        ("PUT /v1/ratings", "too long", 413, "4,000,000 bytes"),
        ("PUT /v1/ratings", b'[{"user": ', 422, "The body isn't JSON"),
        ("PUT /v1/ratings", b'["\xe9"]', 400, "UTF-8"),
        ("PUT /v1/trust", [{"user": "a", "other": "b"}, {"user": "a", "other": "a"}], 422, "Row 2: 'a' can't trust"),
        ("PUT /v1/items", [{"item": "x"}, {"item": "y", "released": "soon"}], 422, "Row 2: The release date"),
        ("POST /v1/recommend", {"user": "ann", "ratings": {BOOK: 5}}, 422, "`ratings` describes a visitor"),
        ("DELETE /v1/users?user=ann&user=bo", b"", 422, "user: It is given twice"),
        ("GET /v1/recommend", b"", 422, "query, user: Field required"),
        ("GET /v1/recommend?user=", b"", 422, "query, user: The id is empty"),
        ("GET /v1/recommend?user=%e9", b"", 422, "UTF-8"),
        ("GET /v1/recommend?user=ann&n=1001", b"", 422, "query, n: Input should be less than or equal to 1000"),
        ("GET /v1/recommend?user=ann&categroy=x", b"", 422, "categroy: There is no such name"),
        ("GET /v1/recommend?user=ann&category=nope", b"", 422, "No item has the category 'nope'"),
        ("GET /v1/recommend?user=ann&model=baseline", b"", 404, "baseline hasn't been fitted"),
        ("GET /v1/similar?item=nope", b"", 404, "There is no item 'nope'"),
        ("GET /v2/recommend", b"", 404, "no such route"),
        ("POST /v1/ratings", [GOOD], 405, "takes PUT, DELETE"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(site, request_line, body, status, cause):
    if isinstance(body, str):
        body = [GOOD] * (limits.ROWS + 1) if body == "too many" else b" " * (limits.BODY_BYTES + 1)
    before = contents(site.graph)
    response = site.request(*request_line.split(), content=body if isinstance(body, bytes) else json.dumps(body))
    assert (response.status_code, cause in response.json()["detail"]) == (status, True), response.text
    assert contents(site.graph) == before


def test_a_body_of_no_stated_length_has_the_same_limit(site):
    response = site.put("/v1/ratings", content=iter([b" " * limits.BODY_BYTES, b"[]"]))
    assert (response.status_code, "4,000,000 bytes" in response.json()["detail"]) == (413, True)


def test_what_each_key_may_do(site):
    before, allowed = contents(site.graph), {key: set() for key in ("", "wrong", READ_KEY)}
    for path, methods in site.get("/openapi.json").json()["paths"].items():
        for method in methods:
            for key, routes in allowed.items():
                request = site.build_request(
                    method, path, params={"user": "ann"}, json=[GOOD], headers=bearer(key or "x")
                )
                if not key:
                    del request.headers["Authorization"]
                if site.send(request).status_code != (403 if key == READ_KEY else 401):
                    routes.add(f"{method} {path}")
    assert allowed[""] == allowed["wrong"] == {"get /health", "get /ready"}
    questions = {f"get /v1/{name}" for name in ("recommend", "predict", "similar", "trending", "people", "friends")}
    assert allowed[READ_KEY] == allowed[""] | questions | {"post /v1/recommend", "get /metrics"}
    assert site.get("/v1/people?user=ann&explain=true", headers=bearer(READ_KEY)).status_code == 403
    assert contents(site.graph) == before


def test_metrics_count_routes_and_hold_no_ids(site):
    def count():
        text = site.get("/metrics").text
        assert "secret" not in text
        samples = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
        labels = {"method": "GET", "route": "/v1/trending", "status": "200"}
        return sum(each.value for each in samples if (each.name, each.labels) == ("trustgraph_requests_total", labels))

    before = count()
    get(site, "trending", user="secret")
    site.get("/secret")
    assert count() == before + 1


def test_schemathesis_finds_no_failure_and_no_departure_from_the_schema(site, tmp_path):
    checks = (
        "not_a_server_error status_code_conformance content_type_conformance response_schema_conformance ignored_auth"
    )
    examples = os.environ.get("TRUSTGRAPH_FUZZ_EXAMPLES", "10")
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{site.base_url}/openapi.json"]
    command += ["--header", f"Authorization: Bearer {KEY}", "--checks", checks.replace(" ", ",")]
    command += [
        "--phases",
        "coverage,fuzzing",
        "--max-examples",
        examples,
        "--seed",
        "0",
        "--suppress-health-check",
        "all",
    ]
    done = subprocess.run(
        command, cwd=tmp_path, capture_output=True, text=True, env=os.environ | {"NO_PROXY": "127.0.0.1"}
    )
    assert done.returncode == 0, done.stdout[-6000:]
