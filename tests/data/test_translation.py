from dataclasses import replace
from importlib.resources import files

import pytest

from trustgraph.data.schema import DEFAULT_SCHEMA, Items, Link, Nodes, Schema, schema_from
from trustgraph.data.translation import translate
from trustgraph.store.statements import _pieces, statement

THEIRS = Schema(
    Nodes("Item", "no", integer_ids=True),
    Items("a`b\\u0060", "id", title="rating"),
    ratings=Link(("WROTE",), "stars", via="Review", to="IS ABOUT"),
    trust=Link(("FRIEND",), at="since", mutual=True),
    seen=Link(("RATED", "SAW"), reverse=True),
    dismissed=Link(),
    derived=False,
).stored()


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("(u:User {id: '7'}), (:User {id: '07'})", "(u:Item {no: 7}), (:Item {no: '07'})"),
        (r"(i:Item {id: 'it\'s i.id'}) i.title, i.hidden, $id", r"(i:`a``b``` {id: 'it\'s i.id'}) i.rating, null, $id"),
        ("-[x:RATED]-> x.rating, x.at", "-[:WROTE]-(x:Review)-[:`IS ABOUT`]- x.stars, null"),
        ("<-[:RATED]-", "-[:`IS ABOUT`]-(:Review)-[:WROTE]-"),
        ("-[x:TRUSTS WHERE x.value > 0]-> x.at, x.tw", "-[x:FRIEND WHERE 1.0 > 0]- x.since, null"),
        ("-[x:SEEN|DISMISSED|IMPUTED]-> {at: 1} AS x, x.at", "<-[x:RATED|SAW]- {at: 1} AS x, x.at"),
        ("-[:RATED|SEEN]->", "-[:WROTE|RATED|SAW|`IS ABOUT`*1..2]-"),
        ("-[:RECOMMENDED]-> // it's (:User)", "-[:TRUSTGRAPH_UNMAPPED]-> // it's (:User)"),
    ],
)
def test_patterns_and_properties_become_the_schemas(ours, theirs):
    assert translate(ours, THEIRS) == theirs


def test_trustgraphs_own_schema_changes_nothing():
    explore = [file.read_text() for file in (files("trustgraph.cypher") / "explore").iterdir()]
    for cypher in [*_pieces().values(), *explore]:
        assert translate(cypher, DEFAULT_SCHEMA).replace(".stored_id", ".id") == cypher.replace(".stored_id", ".id")
    assert not [name for name in _pieces() if "%" in statement(name, DEFAULT_SCHEMA).replace(" % ", "")]


def test_a_schema_is_stored_whole():
    schema = replace(THEIRS, ratings=Link(("A",), "b", scale=(1.0, 5.0)), trust=Link(("C",), "d", scale=10.0))
    assert replace(schema_from(schema.stored().mapping), mapping=schema.mapping) == schema


def test_only_an_integers_own_text_is_that_integer():
    ids = ["7", "07", "-7", "-0", "0", "7.0", " 7", "٧", str(2**63 - 1), str(2**63)]
    assert THEIRS.users.stored_ids(ids) == [7, -7, 0, 2**63 - 1]
