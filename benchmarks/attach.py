"""A fit and live lists on an attached graph, with a review as an edge and as a node, against trustgraph's own schema.

python -m benchmarks.attach [SET]

Each schema gets a new server. The attached graphs have integer ids, and the indexes that `attach` asks for.
"""

import sys
from itertools import batched
from pathlib import Path

import numpy as np
import pandas as pd

import trustgraph as tg
from benchmarks.inputs import named
from benchmarks.timing import scratch_server, show, timed
from trustgraph.data.demo import demo_community

LISTS = 1_500  # the first half warms the server up
USERS_PER_WRITE = 2_000
MAPPING = """
users = {{ label = "Member", id = "memberId" }}
items = {{ label = "Film", id = "filmId" }}
ratings = {{ rating = "stars", {} }}
trust = {{ type = "FOLLOWS" }}
"""
REVIEWS = {
    "a review as an edge": ('type = "REVIEWED"', "-[:REVIEWED {stars: value}]->"),
    "a review as a node": (
        'type = "WROTE", via = "Review", to = "REVIEWS"',
        "-[:WROTE]->(:Review {stars: value})-[:REVIEWS]->",
    ),
}


def numbered(data: tg.Dataset) -> tg.Dataset:
    """With whole numbers as ids, whatever the set has."""
    users, items = data.user_ids.numbers, data.item_ids.numbers
    ratings = data.ratings.assign(user=users(data.ratings["user"]), item=items(data.ratings["item"]))
    trust = data.trust.assign(truster=users(data.trust["truster"]), trustee=users(data.trust["trustee"]), value=1.0)
    return tg.Dataset.read(ratings=ratings, trust=trust)


def build(graph: tg.Graph, data: tg.Dataset, review: str) -> None:
    def edges(frame: pd.DataFrame, pattern: str, end: str) -> None:
        starts, ends, values = (frame.iloc[:, column].to_numpy(kind) for column, kind in enumerate((int, int, float)))
        groups = pd.Series(starts).groupby(starts).indices.items()
        for rows in batched(groups, USERS_PER_WRITE, strict=False):
            graph.driver.execute_query(
                "UNWIND $rows AS row MATCH (u:Member {memberId: row[0]}) UNWIND range(0, size(row[1]) - 1) AS k "
                f"MATCH (n:{end}: row[1][k]}}) WITH u, n, row[2][k] AS value CREATE (u){pattern}(n)",
                rows=[[int(user), ends[places].tolist(), values[places].tolist()] for user, places in rows],
            )

    for label, key, ids in (("Member", "memberId", data.user_ids), ("Film", "filmId", data.item_ids)):
        graph.driver.execute_query(f"CREATE CONSTRAINT FOR (n:{label}) REQUIRE n.{key} IS UNIQUE")
        graph.driver.execute_query(f"UNWIND $ids AS id CREATE (:{label} {{{key}: id}})", ids=[*map(int, ids.ids)])
    edges(data.ratings, review, "Film {filmId")
    edges(data.trust, "-[:FOLLOWS]->", "Member {memberId")


def measured(graph: tg.Graph, data: tg.Dataset) -> np.ndarray:
    """The seconds of a fit, the median milliseconds of a list, and the seconds of a list that must catch up."""
    fit = timed(graph.fit)[1]
    users = np.random.default_rng(0).choice(data.user_ids.ids, LISTS).tolist()
    lists = [timed(graph.recommend, user)[1] * 1000 for user in users][LISTS // 2 :]
    graph.driver.execute_query("CREATE (:Unrelated)")
    return np.array([fit, np.median(lists), timed(graph.recommend, users[0])[1]])


if __name__ == "__main__":
    data = numbered(named(*sys.argv[1:] or ["epinions"]))
    tg.fit(demo_community()).recommend("ann")  # so that no schema pays for loading the kernels
    show("schema", "fit, s", "ratio", "live list, ms", "ratio", "list after a write, s", "ratio")
    with scratch_server(), tg.connect() as graph:
        graph.load(data)
        own = measured(graph, data)
    show("trustgraph's own", *np.column_stack([own, own / own]).ravel())
    for name, (keys, review) in REVIEWS.items():
        with scratch_server() as server, tg.connect() as graph:
            build(graph, data, review)
            (mapping := Path(server.folder.parent, "mapping.toml")).write_text(MAPPING.format(keys))
            found = graph.attach(mapping)
            assert (found["ratings"], found["trusts"]) == (len(data.ratings), len(data.trust))
            theirs = measured(graph, data)
        show(name, *np.column_stack([theirs, theirs / own]).ravel())
