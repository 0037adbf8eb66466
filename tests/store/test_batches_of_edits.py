"""`Graph.put` and `Graph.delete`."""

from datetime import UTC, datetime

import pytest

from tests.graphs import contents, cypher
from trustgraph.errors import InputError

RATINGS = "MATCH (u)-[x:RATED]->(i) RETURN u.id, i.id, x.rating ORDER BY u.id, i.id"


def rating(user, item, rating, **more):
    return {"user": user, "item": item, "rating": rating, **more}


def test_a_batch_equals_its_rows_one_by_one(graph):
    rows = {
        "seen": [{"user": "ann", "item": "dune"}, {"user": "bo", "item": 7}, {"user": "bo", "item": "7"}],
        "ratings": [rating("ann", "dune", 2), rating("bo", "dune", 3), rating("ann", "dune", 5)],
        "trust": [{"user": "ann", "other": "cy"}, {"user": "cy", "other": "ann", "value": -0.5}],
        "dismissed": [{"user": "cy", "item": "emma"}, {"user": "dee", "item": "emma"}],
        "items": [{"item": "emma", "title": "Emma"}, {"item": "emma", "category": ["a", "b"]}, {"item": "new"}],
    }

    def stored():
        cypher(graph, "MATCH ()-[x]->() REMOVE x.at")
        return contents(graph)

    for table, each in rows.items():
        graph.put(table, each)
    together = stored()
    assert cypher(graph, RATINGS) == [("ann", "dune", 5), ("bo", "dune", 3)]
    assert [graph.delete(table, each) for table, each in rows.items()] == [1, 2, 2, 2, 2]
    assert cypher(graph, "MATCH ()-[x]->() RETURN count(x)") == [(0,)]
    for table, each in rows.items():
        for row in each:
            graph.put(table, [row])
    assert stored() == together


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (rating("bo", "dune", 6), "6 is outside the graph's scale, 1 to 5: 'bo' gave it to 'dune'"),
        (rating("bo", "dune", "4"), "Row 2: The rating must be a number"),
        (rating("bo", "dune", 10**400), "Row 2: The rating must be a number"),
        (rating(" ", "dune", 4), "Row 2: The user is empty"),
        (rating("bo", "dune", 4, at="31/03/2024"), "Row 2: The time '31/03/2024' can't be read"),
        (rating("bo", "dune", 4, stars=4), "Row 2: A row of ratings is a dict of user, item, rating, at"),
    ],
)
def test_one_bad_row_stops_them_all(club, bad, message):
    before = contents(club)
    with pytest.raises(InputError, match=message):
        club.put("ratings", [rating("newcomer", "new item", 4), bad])
    assert contents(club) == before


def test_an_older_row_never_wins(graph):
    graph.put(
        "ratings", [rating("ann", "dune", 5, at="2021-01-01T02:00+02:00"), rating("ann", "dune", 1, at="2020-01-01")]
    )
    graph.put("ratings", [rating("ann", "dune", 2, at=datetime(2020, 6, 1)), rating("bo", "dune", 2, at="1960-01-01")])
    ratings = graph.dataset().ratings
    assert ratings["rating"].tolist() == [5, 2]
    assert ratings["at"].tolist() == [datetime(2021, 1, 1, tzinfo=UTC), datetime(1960, 1, 1, tzinfo=UTC)]
    graph.put("ratings", [rating("ann", "dune", 3), rating("ann", "dune", 4, at="2022-01-01")])
    assert cypher(graph, RATINGS)[0] == ("ann", "dune", 3)
