from dataclasses import fields

import trustgraph as tg
from tests.graphs import cypher, tables
from trustgraph.data.demo import demo_community
from trustgraph.data.schema import Schema
from trustgraph.store.database import Database


def test_the_store_works_under_any_names(graph, tmp_path):
    schema = Schema(**{field.name: f"my `{field.name}" for field in fields(Schema)})
    data = demo_community()
    other = tg.Graph(Database(graph.driver, None, "the test's server", schema=schema), tmp_path)
    other.load(data)
    assert tables(other.dataset()) == tables(data)
    other.fit("baseline")
    other.cluster()
    other.rate("ann", "new", 3)
    other.forget("bo")
    assert len(other.recommend("ann")) and not other.status()["invalid"]
    other.fit("trending")
    other.rate("cy", "newer", 5)
    assert len(next(other.recommend_all(allow=["newer"])))
    names = cypher(graph, "MATCH (n:!Trustgraph)-[x]-() UNWIND labels(n) + keys(n) + type(x) + keys(x) AS k RETURN k")
    assert names and all(name.startswith("my `") for (name,) in names)
