"""`attach --suggest` fills in what the graph shows, and lists the choices where it can't tell."""

import tomllib

from tests.graphs import cypher, run
from tests.schemas import FILMS, build, community, mapping_file

MOVIES = """
UNWIND range(1, 12) AS n
CREATE (a:Person:Actor {name: 'Actor ' + n, born: 1950 + n})
CREATE (m:Movie {title: 'Movie ' + n, released: 1990 + n, tagline: 'Tag ' + n})
CREATE (a)-[:ACTED_IN {roles: ['Lead']}]->(m), (:Person {name: 'Director ' + n})-[:DIRECTED]->(m), (a)-[:WROTE]->(m)
WITH * WHERE n < 5
CREATE (m)<-[:REVIEWED {summary: 'Fine', rating: 45 + 10 * n}]-(:Person {name: 'Critic ' + n})-[:FOLLOWS]->(a)
"""
SHOP = """
UNWIND range(1, 12) AS n
CREATE (c:Customer {customerId: n, email: n + '@example.org'}), (p:Product {sku: 'p' + n, name: 'P', tags: ['a']})
CREATE (c)<-[:WRITTEN_BY]-(:Review {id: n, stars: 1 + n % 5, helpful: n, posted: '2024-01-01'})<-[:HAS_REVIEW]-(p)
CREATE (c)-[:PLACED]->(:Order {at: 1700000000000 + n})-[:CONTAINS]->(p), (c)-[:NOT_INTERESTED]->(p)
CREATE (c)-[:FRIEND_OF {strength: n}]->(:Customer {customerId: 100 + n}), (c)-[:BLOCKED]->(c)
"""
AMBIGUOUS = """
UNWIND range(1, 12) AS n
CREATE (u:Account {uid: 'u' + n, legacyId: n}), (b:Book {isbn: 'b' + n}), (s:`Song\nx = 1` {id: n})
CREATE (u)-[:RATED {plot: n, style: n, added: date(), changed: date()}]->(b), (u)-[:REVIEWED {stars: 3}]->(s)
CREATE (u)-[:FOLLOWS]->(v:Account {uid: 'v' + n, legacyId: -n}), (u)-[:FRIEND]->(v)
"""


def suggested(graph, tmp_path, fails=False):
    text = run("attach", "--suggest").stdout
    assert not cypher(graph, "MATCH (n:Trustgraph) RETURN n")
    run("attach", mapping_file(tmp_path, text), fails=fails)
    return tomllib.loads(text), text


def test_a_plain_graph_gets_its_whole_mapping(graph, tmp_path):
    build(graph, FILMS._replace(extras="RETURN 1"), community())
    cypher(graph, "MATCH (f:Film) SET f.rating = 4.2 CREATE (:Studio)-[:MADE]->(f)-[:SHOT_IN]->(:Country)")
    mapping, text = suggested(graph, tmp_path)
    mapping["seen"]["type"].sort()
    expected = tomllib.loads(FILMS.mapping) | {"trust": {"type": "FOLLOWS", "mutual": False}}
    assert mapping == expected | {"write": {"derived": False}}
    assert "# CREATE INDEX IF NOT EXISTS FOR (n:Film) ON (n.slug);" in text


def test_the_movie_graph(graph, tmp_path):
    cypher(graph, MOVIES)
    mapping, text = suggested(graph, tmp_path)
    assert mapping["users"] == {"label": "Person", "id": "name"}
    assert mapping["items"] == {"label": "Movie", "id": "title", "title": "title", "released": "released"}
    assert mapping["ratings"] == {"type": "REVIEWED", "rating": "rating"}
    assert "seen" not in mapping and "# (:Person)-[:ACTED_IN]->(:Movie)" in text


def test_reviews_and_orders_as_nodes(graph, tmp_path):
    cypher(graph, SHOP)
    mapping, _ = suggested(graph, tmp_path)
    review = {"type": "WRITTEN_BY", "via": "Review", "to": "HAS_REVIEW", "rating": "stars", "at": "posted"}
    assert mapping["ratings"] == review
    assert mapping["seen"] == {"type": "PLACED", "via": "Order", "to": "CONTAINS", "at": "at"}
    assert mapping["trust"] == {"type": "FRIEND_OF", "mutual": True, "value": "strength", "scale": 12}
    data = graph.dataset()
    assert [len(each) for each in (data.ratings, data.trust, data.seen, data.dismissed)] == [12, 24, 12, 12]
    assert data.trust["value"].min() == 1 / 12


def test_a_base_label_that_users_and_items_share_is_passed_over(graph, tmp_path):
    cypher(graph, SHOP)
    cypher(graph, "MATCH (n:Customer|Product) SET n:Entity")
    cypher(graph, "MATCH (c:Customer {customerId: 1}) SET c:Admin, c.rights = 'all', c.office = 1, c.phone = '1'")
    mapping, _ = suggested(graph, tmp_path)
    assert (mapping["users"]["label"], mapping["items"]["label"]) == ("Customer", "Product")


def test_where_it_cant_tell_it_lists_the_choices(graph, tmp_path):
    assert "Check NEO4J_URI" in run("attach", "--suggest", fails=True).stderr
    cypher(graph, AMBIGUOUS)
    mapping, text = suggested(graph, tmp_path, fails=True)
    assert mapping == {"users": {"label": "Account"}, "items": {}, "ratings": {}, "write": {"derived": False}}
    choices = {
        "id": "uid legacyId",
        "type": "RATED REVIEWED FOLLOWS FRIEND",
        "rating": "plot style",
        "at": "added changed",
    }
    assert all(f'# {key} = "{name}"' in text for key, names in choices.items() for name in names.split())
