// Every write here is safe to repeat, and returns one row. Edges arrive grouped by user.
// An unfinished load has a node of its own, which holds its progress, and what was removed or set since it began:
// hashes of edges, verdicts and users, the ids of `deleted` items, and for `edited` ones a property's name and the id.

// name: unfinished_loads
MATCH (load:Trustgraph) WHERE load.key STARTS WITH 'load '

// name: begin_load
// This and `end_loads` follow `change_state`, so that a load's node and the mark come and go together.
MERGE (load:Trustgraph {key: $load})
ON CREATE SET load.began = %now * 1000, load.done = 0, load.removed = [], load.forgotten = []

// name: end_loads
WITH s
%unfinished_loads AND load.key STARTS WITH $loads
DELETE load

// name: load_progress
OPTIONAL MATCH (load:Trustgraph {key: $load})
RETURN load.done AS done, load.removed AS removed, load.forgotten AS forgotten, load.deleted AS deleted;

// name: other_loads
%unfinished_loads AND load.key <> $load
RETURN load.key;

// name: this_load
// Recording progress locks the node, so no removal comes between this look at its lists and the commit.
MATCH (load:Trustgraph {key: $load})
SET load.done = coalesce($done, load.done)
WITH load.forgotten AS forgotten, load.removed AS removed, load.began AS began,
     coalesce(load.deleted, []) AS deleted, coalesce(load.edited, []) AS edited

// name: rewind_load
%this_load
RETURN count(*) AS loads;

// name: merge_users
%this_load
UNWIND [row IN $rows WHERE NOT row[1] IN forgotten] AS row
MERGE (:User {id: row[0]})
RETURN count(*) AS written;

// name: merge_items
%this_load
UNWIND [id IN $rows WHERE NOT id IN deleted] AS id
MERGE (:Item {id: id})
RETURN count(*) AS written;

// name: unlist_if_hidden
CALL (n) { WITH n WHERE n.hidden = true MATCH (n)<-[x:RECOMMENDED]-(:User) DELETE x }

// name: describe_items
%this_load
UNWIND [row IN $rows WHERE NOT row[0] IN deleted] AS row
MATCH (n:Item {id: row[0]})
SET n.title = coalesce(CASE WHEN NOT 'title ' + row[0] IN edited THEN row[1] END, n.title),
    n.category = coalesce(CASE WHEN NOT 'category ' + row[0] IN edited THEN row[2] END, n.category),
    n.released = coalesce(CASE WHEN NOT 'released ' + row[0] IN edited THEN date(row[3]) END, n.released),
    n.hidden = coalesce(CASE WHEN NOT 'hidden ' + row[0] IN edited THEN row[4] END, n.hidden)
WITH n
%unlist_if_hidden
RETURN count(*) AS written;

// name: lock_user
// So that nobody adds an edge between the look for edges and their creation. Another application's triggers would see it.
MATCH (u:User {id: row[0]})<<own
SET u.trustgraph_lock = true
REMOVE u.trustgraph_lock>>

// name: each_user_of_load
// A row is the user's id, the edges' ends, values, times and keys, the ends' keys if they are users, and the user's key.
%this_load
UNWIND [row IN $rows WHERE NOT row[6] IN forgotten] AS row
%lock_user
WITH u, began, row[1] AS ends, row[2] AS values, row[3] AS times,
     [k IN range(0, size(row[1]) - 1) WHERE NOT row[4][k] IN removed
        AND NOT CASE WHEN row[5] = [] THEN row[1][k] IN deleted ELSE row[5][k] IN forgotten END] AS due

// name: at
CASE WHEN time IS NOT NULL THEN datetime({epochSeconds: time / 1000000}) + duration({microseconds: time % 1000000}) END

// name: outdated
// The one rule: a row gives way to an edge with a later date, and to an edit made since its load began.
any(stored IN [%microseconds] WHERE coalesce(stored > time, false) OR coalesce(began <= stored <= %now * 1000 + 999, false))

// name: load_ratings
%each_user_of_load, EXISTS { (u)-[:RATED]->() } AS merging
UNWIND due AS k
MATCH (i:Item {id: ends[k]})
WITH u, i, merging, began, values[k] AS rating, times[k] AS time
CALL (u, i, merging, began, rating, time) {
  WITH * WHERE NOT merging
  CREATE (u)-[:RATED {rating: rating, at: %at}]->(i)
  RETURN false AS differs, false AS outdated
  UNION ALL
  WITH * WHERE merging
  MERGE (u)-[x:RATED]->(i)
  WITH x, rating, time, x.rating <> rating AS differs, %outdated AS outdated
  FOREACH (_ IN CASE WHEN outdated OR (NOT differs AND (time IS NULL OR x.at = %at)) THEN [] ELSE [1] END |
    SET x.rating = rating, x.at = coalesce(%at, x.at))
  RETURN differs, outdated
}
%tally

// name: load_trust
%each_user_of_load, EXISTS { (u)-[:TRUSTS]->() } AS merging
UNWIND due AS k
MATCH (v:User {id: ends[k]})
WITH u, v, merging, began, values[k] AS value, times[k] AS time
CALL (u, v, merging, began, value, time) {
  WITH * WHERE NOT merging
  CREATE (u)-[:TRUSTS {value: value, at: %at}]->(v)
  RETURN false AS differs, false AS outdated
  UNION ALL
  WITH * WHERE merging
  MERGE (u)-[x:TRUSTS]->(v)
  WITH x, value, time, x.value <> value AS differs, %outdated AS outdated
  FOREACH (_ IN CASE WHEN outdated OR (NOT differs AND (time IS NULL OR x.at = %at)) THEN [] ELSE [1] END |
    SET x.tw = CASE WHEN NOT differs THEN x.tw END, x.value = value, x.at = coalesce(%at, x.at))
  RETURN differs, outdated
}
%tally

// name: each_pair_of_load
%each_user_of_load
UNWIND due AS k
MATCH (i:Item {id: ends[k]})
WITH u, i, began, times[k] AS time, false AS differs, false AS outdated

// name: set_time
WITH x, time WHERE time IS NOT NULL AND NOT %outdated
SET x.at = %at

// name: load_seen
%each_pair_of_load
CALL (u, i, began, time) {
  WITH * WHERE NOT EXISTS { (u)-[:RATED]->(i) }
  MERGE (u)-[x:SEEN]->(i)
  %set_time
}
%tally

// name: load_dismissed
%each_pair_of_load
CALL (u, i, began, time) {
  MERGE (u)-[x:DISMISSED]->(i)
  %set_time
}
%tally

// name: tally
RETURN count(*) AS written, count(CASE WHEN differs AND NOT outdated THEN 1 END) AS changed,
       count(CASE WHEN differs AND outdated THEN 1 END) AS outdated;

// name: drop_superseded
// What a user has said overrides what was seen, imputed or recommended.
UNWIND $rows AS id
MATCH (u:User {id: id})
CALL (u) {
  MATCH (u)-[x:SEEN|IMPUTED|RECOMMENDED]->(i:Item)
  WHERE EXISTS { (u)-[:RATED]->(i) } OR (x:RECOMMENDED AND EXISTS { (u)-[:SEEN|DISMISSED]->(i) })
  DELETE x
}
CALL (u) { MATCH (u)-[x:IMPUTED_TRUST]->(v:User) WHERE EXISTS { (u)-[:TRUSTS]->(v) } DELETE x }
RETURN count(*) AS written;

// name: delete_edges
// Only trustgraph's own types, between its own labels.
MATCH (:User)-[x:RATED|SEEN|DISMISSED|IMPUTED|RECOMMENDED|TRUSTS|IMPUTED_TRUST]->(n)
WHERE CASE WHEN x:TRUSTS OR x:IMPUTED_TRUST THEN n:User ELSE n:Item END
WITH x LIMIT $most
DELETE x
RETURN count(*) AS deleted;

// name: delete_nodes
CALL () {
  MATCH (n:User|Item) WHERE size(labels(n)) = 1 AND NOT EXISTS { (n)--() } RETURN n
  UNION ALL
  MATCH (n:Trustgraph) WHERE n.key STARTS WITH 'verdict ' RETURN n
}
WITH n LIMIT $most
DELETE n
RETURN count(*) AS deleted;

// name: item_properties
n.title, n.category, n.released, n.hidden

// name: delete_properties
// A node that another application has linked to or labelled stays, without trustgraph's properties.
MATCH (n:User|Item) WHERE (n:User AND n.cluster IS NOT NULL) OR (n:Item AND %described)
WITH n LIMIT $most
FOREACH (_ IN CASE WHEN n:User THEN [1] ELSE [] END | REMOVE n.cluster)
FOREACH (_ IN CASE WHEN n:Item THEN [1] ELSE [] END | REMOVE %item_properties)
RETURN count(*) AS deleted;
