import re
from dataclasses import fields

from trustgraph.data.schema import DEFAULT_SCHEMA, Schema
from trustgraph.store.statements import _pieces

RENAMED = Schema(**{field.name: f"my {field.name}" for field in fields(Schema)})


def test_only_labels_types_and_properties_are_translated():
    schema = Schema(user="Member", seen="HAS SEEN", id="a`b\\u0060")
    cypher = r"MATCH (u:User {id: id})-[:RATED|SEEN]->(i) WHERE i.id IN [$id, 'it\'s :User.id'] RETURN u.ids AS id"
    assert schema.translate(cypher) == (
        r"MATCH (u:Member {`a``b```: id})-[:RATED|`HAS SEEN`]->(i) "
        r"WHERE i.`a``b``` IN [$id, 'it\'s :User.id'] RETURN u.ids AS id"
    )


def test_the_stores_statements_take_every_name_from_the_schema():
    cypher = "\n".join(_pieces().values())
    assert DEFAULT_SCHEMA.translate(cypher) == cypher
    translated = RENAMED.translate(cypher)
    assert set(re.findall(r"`my (\w+)`", translated)) == {field.name for field in fields(Schema)}
    capitalised = "|".join(field.default for field in fields(Schema) if not field.default.islower())
    assert not re.findall(rf"\b(?:{capitalised})\b", translated)
