"""One community as three applications might hold it, each with its mapping."""

import json
from typing import NamedTuple

import pandas as pd

from tests.communities import dated
from tests.graphs import cypher
from trustgraph.data.dataset import Dataset
from trustgraph.data.demo import demo_community


class Application(NamedTuple):
    mapping: str
    writes: dict[str, str]  # for each table, the Cypher that stores its `row`, between the nodes `a` and `b`
    user: str  # patterns that find a node by {id}, which is text
    item: str
    extras: str = "RETURN 1"  # what the mapping must leave out


FILMS = Application(
    """
[users]
label = "Member"
id = "memberId"
[items]
label = "Film"
id = "slug"
title = "title"
category = { type = "IN_GENRE", label = "Genre", name = "name" }
[ratings]
type = "REVIEWED"
rating = "stars"
at = "createdAt"
[trust]
type = "FOLLOWS"
[seen]
type = ["WATCHED", "WISHLISTED"]
at = "at"
""",
    {
        "items": """SET a.title = row.title
            FOREACH (name IN split(row.category, '|') | MERGE (g:Genre {name: name}) CREATE (a)-[:IN_GENRE]->(g))""",
        "ratings": "CREATE (a)-[:REVIEWED {stars: row.rating, createdAt: datetime(row.at)}]->(b)",
        "trust": "CREATE (a)-[:FOLLOWS]->(b)",
        "seen": """FOREACH (_ IN range(0, toInteger(row.user) % 2) | CREATE (a)-[:WATCHED {at: datetime(row.at)}]->(b))
            CREATE (a)-[:WISHLISTED]->(b)""",
    },
    ":Member {{memberId: toInteger({id})}}",
    ":Film {{slug: {id}}}",
    "MATCH (m:Member) MERGE (b:Cinema {slug: 'rex'}) CREATE (m)-[:REVIEWED {stars: 1}]->(b), (m)-[:FOLLOWS]->(b)",
)
# A review is a node, dates are text, a friendship is stored once, and each name needs quoting.
REVIEWS = Application(
    """
[users]
label = "Club Member"
id = "member-no"
[items]
label = "Bo`ok"
id = "isbn 13"
title = "it's called"
category = "tags"
[ratings]
type = "WROTE IT"
via = "Book-Review"
to = "IS ABOUT"
rating = "x.at"
at = "written on"
[trust]
type = "FRIEND-OF"
mutual = true
[seen]
type = "LOOKED`AT"
at = "when"
""",
    {
        "items": "SET a.`it's called` = row.title, a.tags = split(row.category, '|')",
        "ratings": """CREATE (a)-[:`WROTE IT`]->(:`Book-Review` {`x.at`: toInteger(row.rating), `written on`: row.at})
            -[:`IS ABOUT`]->(b)""",
        "trust": "WITH * WHERE row.truster < row.trustee CREATE (a)-[:`FRIEND-OF`]->(b)",
        "seen": "CREATE (a)-[:`LOOKED``AT` {when: replace(left(row.at, 19), 'T', ' ')}]->(b)",
    },
    ":`Club Member` {{`member-no`: {id}}}",
    ":`Bo``ok` {{`isbn 13`: toInteger({id})}}",
    "MATCH (m:`Club Member`) CREATE (m)-[:`WROTE IT`]->(:Post {`x.at`: 1})",
)
# Every name is one of trustgraph's, with another meaning. Ids are floats, as JavaScript writes them.
COLLIDING = Application(
    """
[users]
label = "Item"
id = "title"
[items]
label = "User"
id = "rating"
title = "id"
category = "hidden"
[ratings]
type = "TRUSTS"
rating = "at"
at = "value"
[trust]
type = "RATED"
value = "score"
scale = 10
reverse = true
[seen]
type = "RECOMMENDED"
at = "rating"
""",
    {
        "items": "SET a.id = row.title, a.hidden = row.category, a.title = 'no', a.released = 'never'",
        "ratings": "CREATE (a)-[:TRUSTS {at: row.rating, value: datetime(row.at).epochMillis, rating: 99}]->(b)",
        "trust": "CREATE (a)<-[:RATED {score: 10, value: -1, tw: 'theirs'}]-(b) SET a.cluster = 'eu-west'",
        "seen": "CREATE (a)-[:RECOMMENDED {rating: datetime(row.at).epochSeconds}]->(b)",
    },
    ":Item {{title: toFloat({id})}}",
    ":User {{rating: {id}}}",
    "MATCH (u:Item), (i:User {rating: '1'}) CREATE (u)-[:DISMISSED]->(i), (u)-[:SEEN]->(i)",
)
APPLICATIONS = {"films": FILMS, "reviews": REVIEWS, "colliding": COLLIDING}


def community():
    """Part of the demo, with what all three can hold: numbers as ids, and full trust in both directions."""
    demo = demo_community()
    users = {name: str(number) for number, name in enumerate(demo.ratings["user"].unique()[:70], 1)}
    items = {name: str(number) for number, name in enumerate(demo.items["item"], 1)}
    pairs = demo.ratings.assign(user=demo.ratings["user"].map(users), item=demo.ratings["item"].map(items)).dropna()
    trust = demo.trust[["truster", "trustee"]].map(users.get).dropna()
    trust = pd.concat([trust, trust.set_axis(["trustee", "truster"], axis=1)]).drop_duplicates().assign(value=1.0)
    details = demo.items.assign(item=demo.items["item"].map(items))
    details.loc[::7, "category"] += "|zine"
    data = Dataset(pairs.drop(pairs.index[::9]), trust, pairs[::9].drop(columns="rating"), details)
    return dated(data, 400, ("ratings", "seen"))


def write(graph, application, table, rows):
    """Rows, as the application would store them. Their nodes are made if need be."""
    ends = {"items": ["item"], "trust": ["truster", "trustee"]}.get(table, ["user", "item"])
    nodes = [(application.item if end == "item" else application.user).format(id=f"row.{end}") for end in ends]
    merges = " ".join(f"MERGE ({name}{node})" for name, node in zip("ab", nodes, strict=False))
    cypher(graph, f"UNWIND $rows AS row {merges} {application.writes[table]}", rows=rows)


def build(graph, application, data):
    for table in application.writes:
        rows = getattr(data, table).to_json(orient="records", date_format="iso")
        write(graph, application, table, json.loads(rows))
    cypher(graph, application.extras)


def mapping_file(folder, text):
    (path := folder / "mapping.toml").write_text(text)
    return path


def digest(graph):
    """All of the application's nodes and edges, and the constraints and indexes that aren't on trustgraph's label."""
    nodes = cypher(graph, "MATCH (n:!Trustgraph) RETURN elementId(n), labels(n), properties(n)")
    edges = cypher(graph, "MATCH (a)-[r]->(b) RETURN elementId(a), elementId(r), type(r), elementId(b), properties(r)")
    indexes = cypher(graph, "SHOW INDEXES YIELD name WHERE NOT name STARTS WITH 'trustgraph_' RETURN name")
    return sorted(json.dumps(row, sort_keys=True, default=str) for row in nodes + edges + indexes)
