// Single changes. Each returns one row if it was made, and none if the state doesn't allow it.
// MERGE locks both ends before it creates an edge, so concurrent calls never duplicate one.

// name: when_writable
MATCH (s:Trustgraph {key: 'state', format: $format})
WHERE s.graph IS NOT NULL AND s.frozen IS NULL AND NOT 'load --replace' IN coalesce(s.unfinished, [])

// name: one_edge
// Another client may have doubled it.
WITH u, n, collect(x) AS edges
FOREACH (double IN edges[1..] | DELETE double)
WITH u, n, edges[0] AS x

// name: rate
%when_writable AND (s.rating_scale IS NULL OR s.rating_scale[0] <= $value <= s.rating_scale[1])
MERGE (u:User {id: $user})
MERGE (n:Item {id: $end})
MERGE (u)-[x:RATED]->(n)
%one_edge
SET x.rating = $value, x.at = datetime.realtime()
WITH u, n
CALL (u, n) { MATCH (u)-[x:SEEN|IMPUTED|RECOMMENDED]->(n) DELETE x }
RETURN true;

// name: trust
%when_writable
MERGE (u:User {id: $user})
MERGE (n:User {id: $end})
MERGE (u)-[x:TRUSTS]->(n)
%one_edge
SET x.tw = CASE WHEN $value <= 0 THEN 0.0 WHEN x.value = $value THEN x.tw END, x.value = $value, x.at = datetime.realtime()
WITH u, n
CALL (u, n) { MATCH (u)-[x:IMPUTED_TRUST]->(n) DELETE x }
RETURN true;

// name: unlist
CALL (u, n) { MATCH (u)-[x:RECOMMENDED]->(n) DELETE x }

// name: see
// A rating says more, so it stays alone. The lock comes first, so that none arrives after the look for one.
%when_writable
MERGE (u:User {id: $user})
MERGE (n:Item {id: $end})
SET u.trustgraph_lock = true
REMOVE u.trustgraph_lock
WITH u, n
CALL (u, n) {
  WITH * WHERE NOT EXISTS { (u)-[:RATED]->(n) }
  MERGE (u)-[x:SEEN]->(n)
  %one_edge
  SET x.at = datetime.realtime()
}
%unlist
RETURN true;

// name: dismiss
%when_writable
MERGE (u:User {id: $user})
MERGE (n:Item {id: $end})
MERGE (u)-[x:DISMISSED]->(n)
%one_edge
SET x.at = datetime.realtime()
WITH u, n
%unlist
RETURN true;

// name: put_item
// $changes has the properties' stored names, and null for one to remove. An unfinished load must not undo them.
%when_writable
CALL () { %unfinished_loads SET load.edited = coalesce(load.edited, []) + $edited }
MERGE (n:Item {id: $item})
SET n += $changes
WITH n
%unlist_if_hidden
RETURN true;

// name: tell_loads_of_removal
// An unfinished load must not put the edge back.
CALL () { %unfinished_loads SET load.removed = load.removed + $key }

// name: unrate
%when_writable
%tell_loads_of_removal
CALL () { MATCH (:User {id: $user})-[x:RATED]->(:Item {id: $end}) DELETE x RETURN count(*) AS removed }
RETURN removed > 0;

// name: untrust
%when_writable
%tell_loads_of_removal
CALL () { MATCH (:User {id: $user})-[x:TRUSTS]->(:User {id: $end}) DELETE x RETURN count(*) AS removed }
RETURN removed > 0;

// name: unsee
%when_writable
%tell_loads_of_removal
CALL () { MATCH (:User {id: $user})-[x:SEEN]->(:Item {id: $end}) DELETE x RETURN count(*) AS removed }
RETURN removed > 0;

// name: undismiss
%when_writable
%tell_loads_of_removal
CALL () { MATCH (:User {id: $user})-[x:DISMISSED]->(:Item {id: $end}) DELETE x RETURN count(*) AS removed }
RETURN removed > 0;

// name: delete_if_ours
// A node that another application has linked to or labelled stays, as theirs alone.
WITH n, size(labels(n)) = 0 AND NOT EXISTS { (n)--() } AS ours
FOREACH (_ IN CASE WHEN ours THEN [1] ELSE [] END | DELETE n)

// name: delete_item
%when_writable
CALL () { %unfinished_loads SET load.deleted = coalesce(load.deleted, []) + $item }
CALL () {
  MATCH (n:Item {id: $item})
  REMOVE n.id, %item_properties
  WITH n
  CALL (n) { MATCH (n)<-[x:RATED|SEEN|DISMISSED|IMPUTED|RECOMMENDED]-(:User) DELETE x }
  REMOVE n:Item
  %delete_if_ours
  RETURN count(*) AS removed
}
RETURN removed > 0;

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
