// Every statement here is safe to repeat. Edges arrive grouped by user, and find their ends by element id.

// name: merge_users
UNWIND $ids AS id
MERGE (u:User {id: id})
RETURN collect(elementId(u));

// name: merge_items
UNWIND $ids AS id
MERGE (i:Item {id: id})
RETURN collect(elementId(i));

// name: describe_items
UNWIND $rows AS row
MATCH (i:Item {id: row[0]})
SET i.title = coalesce(row[1], i.title), i.category = coalesce(row[2], i.category);

// name: each_user
// Writing a property locks the user, so that nobody adds an edge between the look for edges and their creation.
UNWIND $rows AS row
MATCH (u:User) WHERE elementId(u) = row[0]
SET u.trustgraph_lock = true
REMOVE u.trustgraph_lock
WITH u, row[1] AS ends, row[2] AS values, row[3] AS extras

// name: load_ratings
WITH u, ends, values, extras AS times, EXISTS { (u)-[:RATED]->() } AS merging
UNWIND range(0, size(ends) - 1) AS k
MATCH (i:Item) WHERE elementId(i) = ends[k]
WITH u, i, merging, values[k] AS rating, CASE WHEN times[k] IS NOT NULL THEN
  datetime({epochSeconds: times[k] / 1000000}) + duration({microseconds: times[k] % 1000000}) END AS at
CALL (u, i, merging, rating, at) {
  WITH * WHERE NOT merging
  CREATE (u)-[:RATED {rating: rating, at: at}]->(i)
  RETURN 0 AS changed
  UNION ALL
  WITH * WHERE merging
  MERGE (u)-[r:RATED]->(i)
  WITH r, rating, at, coalesce(r.at > at, false) AS outdated, r.rating AS before
  FOREACH (_ IN CASE WHEN outdated OR (before = rating AND (at IS NULL OR r.at = at)) THEN [] ELSE [1] END |
    SET r.rating = rating, r.at = at)
  RETURN CASE WHEN NOT outdated AND before <> rating THEN 1 ELSE 0 END AS changed
}
RETURN count(*), sum(changed);

// name: load_trust
WITH u, ends, values, EXISTS { (u)-[:TRUSTS]->() } AS merging
UNWIND range(0, size(ends) - 1) AS k
MATCH (v:User) WHERE elementId(v) = ends[k]
WITH u, v, merging, values[k] AS value
CALL (u, v, merging, value) {
  WITH * WHERE NOT merging
  CREATE (u)-[:TRUSTS {value: value}]->(v)
  RETURN 0 AS changed
  UNION ALL
  WITH * WHERE merging
  MERGE (u)-[t:TRUSTS]->(v)
  WITH t, value, t.value AS before
  FOREACH (_ IN CASE WHEN before = value THEN [] ELSE [1] END | SET t.value = value, t.tw = null)
  RETURN CASE WHEN before <> value THEN 1 ELSE 0 END AS changed
}
RETURN count(*), sum(changed);

// name: load_seen
UNWIND ends AS end
MATCH (i:Item) WHERE elementId(i) = end
FOREACH (_ IN CASE WHEN EXISTS { (u)-[:RATED]->(i) } THEN [] ELSE [1] END | MERGE (u)-[:SEEN]->(i))
RETURN count(*), 0;

// name: drop_superseded
// Follows a selection of users. What a user has said overrides what was seen, imputed or recommended.
CALL (u) {
  MATCH (u)-[x:SEEN|IMPUTED|RECOMMENDED]->(i:Item)
  WHERE EXISTS { (u)-[:RATED]->(i) } OR (x:RECOMMENDED AND EXISTS { (u)-[:SEEN]->(i) })
  DELETE x
}
CALL (u) { MATCH (u)-[x:IMPUTED_TRUST]->(v:User) WHERE EXISTS { (u)-[:TRUSTS]->(v) } DELETE x };

// name: delete_item_edges
// Only trustgraph's own types, between its own labels.
MATCH (:User)-[x:RATED|SEEN|IMPUTED|RECOMMENDED]->(:Item)
CALL (x) { DELETE x } IN TRANSACTIONS OF 50000 ROWS;

// name: delete_user_edges
MATCH (:User)-[x:TRUSTS|IMPUTED_TRUST]->(:User)
CALL (x) { DELETE x } IN TRANSACTIONS OF 50000 ROWS;

// name: delete_nodes
// A node that another application has linked to or labelled stays, without trustgraph's properties.
MATCH (n:User|Item)
CALL (n) {
  FOREACH (_ IN CASE WHEN n:User THEN [1] ELSE [] END | REMOVE n.cluster)
  FOREACH (_ IN CASE WHEN n:Item THEN [1] ELSE [] END | REMOVE n.title, n.category)
  WITH n WHERE size(labels(n)) = 1 AND NOT EXISTS { (n)--() }
  DELETE n
} IN TRANSACTIONS OF 50000 ROWS;
