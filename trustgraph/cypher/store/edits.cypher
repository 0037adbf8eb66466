// Batches of changes. Each returns one row if it was made, and none if the state doesn't allow it.
// One of an edge's $rows is its two ends, its value, and its time or null.
// MERGE locks both ends before it creates an edge, so concurrent calls never duplicate one.

// name: when_writable
// $mapping is the one that the statement was made for: the graph may have been attached or detached since.
MATCH (s:Trustgraph {key: 'state', format: $format})
WHERE coalesce(s.mapping, '') = $mapping
  AND s.graph IS NOT NULL AND s.frozen IS NULL AND NOT 'load --replace' IN coalesce(s.unfinished, [])

// name: one_edge
// Another client may have doubled it. A dated row gives way to a later edge, which is locked before its date is read.
WITH u, n, row[2] AS value, row[3] AS time, collect(x) AS edges
FOREACH (double IN edges[1..] | DELETE double)
WITH u, n, value, time, edges[0] AS x
SET x.trustgraph_lock = true
REMOVE x.trustgraph_lock
WITH * WHERE time IS NULL OR NOT coalesce((%microseconds) > time, false)
SET x.at = coalesce(%at, datetime.realtime())

// name: user_and_item
UNWIND $rows AS row
MERGE (u:User {id: row[0]})
MERGE (n:Item {id: row[1]})

// name: put_ratings
%when_writable AND (s.rating_scale IS NULL OR all(row IN $rows WHERE s.rating_scale[0] <= row[2] <= s.rating_scale[1]))
CALL () {
  %user_and_item
  MERGE (u)-[x:RATED]->(n)
  %one_edge, x.rating = value
  WITH u, n
  MATCH (u)-[x:SEEN|IMPUTED|RECOMMENDED]->(n) DELETE x
}
RETURN true;

// name: put_trust
%when_writable
CALL () {
  UNWIND $rows AS row
  MERGE (u:User {id: row[0]})
  MERGE (n:User {id: row[1]})
  MERGE (u)-[x:TRUSTS]->(n)
  %one_edge, x.tw = CASE WHEN value <= 0 THEN 0.0 WHEN x.value = value THEN x.tw END, x.value = value
  WITH u, n
  MATCH (u)-[x:IMPUTED_TRUST]->(n) DELETE x
}
RETURN true;

// name: unlist
CALL (u, n) { MATCH (u)-[x:RECOMMENDED]->(n) DELETE x }

// name: put_seen
// A rating says more, so it stays alone. The lock comes first, so that none arrives after the look for one.
%when_writable
CALL () {
  %user_and_item
  SET u.trustgraph_lock = true
  REMOVE u.trustgraph_lock
  WITH u, n, row
  %unlist
  WITH * WHERE NOT EXISTS { (u)-[:RATED]->(n) }
  MERGE (u)-[x:SEEN]->(n)
  %one_edge
}
RETURN true;

// name: put_dismissed
%when_writable
CALL () {
  %user_and_item
  WITH u, n, row
  %unlist
  MERGE (u)-[x:DISMISSED]->(n)
  %one_edge
}
RETURN true;

// name: put_items
// A row is an id, and properties by their stored names, with null for one to remove. An unfinished load must not undo them.
%when_writable
CALL () { %unfinished_loads SET load.edited = coalesce(load.edited, []) + $edited }
CALL () {
  UNWIND $rows AS row
  MERGE (n:Item {id: row[0]})
  SET n += row[1]
  WITH n
  %unlist_if_hidden
}
RETURN true;

// name: before_removal
// An unfinished load must not put the edges back.
%when_writable
CALL () { %unfinished_loads SET load.removed = load.removed + $keys }

// name: remove_each
DELETE x RETURN count(DISTINCT row) AS removed

// name: delete_ratings
%before_removal
CALL () { UNWIND $rows AS row MATCH (:User {id: row[0]})-[x:RATED]->(:Item {id: row[1]}) %remove_each }
RETURN removed;

// name: delete_trust
%before_removal
CALL () { UNWIND $rows AS row MATCH (:User {id: row[0]})-[x:TRUSTS]->(:User {id: row[1]}) %remove_each }
RETURN removed;

// name: delete_seen
%before_removal
CALL () { UNWIND $rows AS row MATCH (:User {id: row[0]})-[x:SEEN]->(:Item {id: row[1]}) %remove_each }
RETURN removed;

// name: delete_dismissed
%before_removal
CALL () { UNWIND $rows AS row MATCH (:User {id: row[0]})-[x:DISMISSED]->(:Item {id: row[1]}) %remove_each }
RETURN removed;

// name: delete_if_ours
// A node that another application has linked to or labelled stays, as theirs alone.
WITH n, size(labels(n)) = 0 AND NOT EXISTS { (n)--() } AS ours
FOREACH (_ IN CASE WHEN ours THEN [1] ELSE [] END | DELETE n)

// name: delete_items
%when_writable
CALL () { %unfinished_loads SET load.deleted = coalesce(load.deleted, []) + $items }
CALL () {
  UNWIND $items AS item
  MATCH (n:Item {id: item})
  REMOVE n.id, %item_properties
  WITH n
  CALL (n) { MATCH (n)<-[x:RATED|SEEN|DISMISSED|IMPUTED|RECOMMENDED]-(:User) DELETE x }
  REMOVE n:Item
  %delete_if_ours
  RETURN count(*) AS removed
}
RETURN removed;

// name: forget
// An unfinished load may have yet to write the user. Every writer locks the state first, then loads, then users.
%when_writable
SET s.version = randomUUID()
WITH s
CALL () { %unfinished_loads SET load.forgotten = load.forgotten + $key RETURN count(*) AS loads }
CALL (s) {
  MATCH (u:User {id: $user})
  SET s.forgotten = coalesce(s.forgotten, []) + $key
  REMOVE u.id, u.cluster
  WITH u
  CALL (u) { MATCH (u)-[x:RATED|SEEN|DISMISSED|IMPUTED|RECOMMENDED]->(:Item) DELETE x }
  CALL (u) { MATCH (u)-[x:TRUSTS|IMPUTED_TRUST]-(:User) DELETE x }
  REMOVE u:User
  WITH u AS n
  %delete_if_ours
  RETURN count(*) AS removed
}
%delete_verdict RETURN removed + loads + verdicts > 0;

// name: exclude
// `forget` in an attached graph. The node stays, so the state lists its key for good, and every read leaves it out.
%when_writable
SET s.version = randomUUID()
WITH s
CALL (s) {
  WITH s WHERE NOT $key IN coalesce(s.excluded, []) AND EXISTS { MATCH (:User {id: $user}) }
  SET s.forgotten = coalesce(s.forgotten, []) + $key, s.excluded = coalesce(s.excluded, []) + $key
  RETURN count(*) AS removed
}
<<derived CALL () { MATCH (u:User {id: $user}) %clear_derived }>>
%delete_verdict RETURN removed + verdicts > 0;
