// The schema, and the one node that records the format, the scales, and the last load and fit.

// name: trustgraph_user
CREATE CONSTRAINT trustgraph_user IF NOT EXISTS FOR (u:User) REQUIRE u.id IS UNIQUE;

// name: trustgraph_item
CREATE CONSTRAINT trustgraph_item IF NOT EXISTS FOR (i:Item) REQUIRE i.id IS UNIQUE;

// name: trustgraph_state
CREATE CONSTRAINT trustgraph_state IF NOT EXISTS FOR (s:Trustgraph) REQUIRE s.key IS UNIQUE;

// name: constraints_under_way
SHOW TRANSACTIONS YIELD currentQuery WHERE currentQuery STARTS WITH 'CREATE CONSTRAINT trustgraph_';

// name: drop_index
DROP INDEX $name IF EXISTS;

// name: read_state
// The nodes are looked for first: if another client made them, its state node is there by the time this looks.
CALL () { RETURN EXISTS { (:User) } OR EXISTS { (:Item) } AS populated }
OPTIONAL MATCH (s:Trustgraph {key: 'state'})
RETURN properties(s), populated;

// name: create_state
// The first SET locks the node, so that two clients can't each give it an id.
MERGE (s:Trustgraph {key: 'state'})
SET s.format = $format
SET s.graph = coalesce(s.graph, randomUUID()), s.version = coalesce(s.version, randomUUID());

// name: change_state
MATCH (s:Trustgraph {key: 'state'})
SET s.version = randomUUID()
SET s += $changes, s.forgotten = coalesce(s.forgotten, [])[$erased..];

// name: lock
// Never committed. The uniqueness constraint holds off a second one until this transaction, or its client, ends.
CREATE (:Trustgraph {key: 'lock'});

// name: counts
RETURN COUNT { (:User) } AS users, COUNT { (:Item) } AS items,
       COUNT { (:User)-[:RATED]->() } AS ratings, COUNT { (:User)-[:TRUSTS]->() } AS trusts,
       COUNT { (:User)-[:SEEN]->() } AS seen, COUNT { (:User)-[:IMPUTED]->() } AS imputed,
       COUNT { (:User)-[:IMPUTED_TRUST]->() } AS imputed_trusts, COUNT { (:User)-[:RECOMMENDED]->() } AS recommended;

// name: totals
// With the counts, these show a changed value, whichever client changed it.
CALL () {
  MATCH (:User)-[r:RATED]->()
  RETURN sum(toFloatOrNull(r.rating)) AS ratings, count(CASE WHEN r.at > datetime($since) THEN 1 END) AS rated
}
CALL () { MATCH (:User)-[t:TRUSTS]->() RETURN sum(toFloatOrNull(coalesce(t.value, 1))) AS trust }
RETURN ratings, trust, rated;

// name: rating_range
MATCH (:User)-[r:RATED]->(:Item) WHERE r.rating IS :: INTEGER | FLOAT
RETURN min(r.rating), max(r.rating);
