// Moderators' verdicts. Each is a Trustgraph node, so that no user's node is written to, or even locked.
// Its key is 'verdict ' and the user's id. The longest id has 4,000 bytes, and the index takes keys of 8,000.

// name: page_of_verdicts
// One range, all of it read from the index: a filter beside STARTS WITH would order some characters differently.
MATCH (n:Trustgraph) WHERE 'verdict ' + $after < n.key < 'verdict!'
WITH n, n.key AS key ORDER BY key LIMIT $page
WITH collect([substring(key, size('verdict ')), n.verdict]) AS rows
RETURN rows[-1][0], rows;

// name: lock_state
// As `forget` does, so that nobody is forgotten between the look for them and their verdict.
SET s.trustgraph_lock = true
REMOVE s.trustgraph_lock
WITH s

// name: tell_loads_of_removal
CALL () { %unfinished_loads SET load.removed = load.removed + $key }

// name: set_verdict
%when_writable
%lock_state
CALL (s) {
  MATCH (:User {id: $user}) WHERE NOT $user_key IN coalesce(s.excluded, [])
  %tell_loads_of_removal
  MERGE (n:Trustgraph {key: 'verdict ' + $user})
  SET n.verdict = $verdict
  RETURN count(*) AS users
}
RETURN users > 0;

// name: delete_verdict
CALL () { MATCH (n:Trustgraph {key: 'verdict ' + $user}) DELETE n RETURN count(*) AS verdicts }

// name: clear_verdict
%when_writable
%lock_state
%tell_loads_of_removal
%delete_verdict
RETURN verdicts > 0;

// name: load_verdicts
// A row is the user's id, the verdict, its key and the user's. It gives way to an edit made since its load began.
%this_load
UNWIND [row IN $rows WHERE NOT row[2] IN removed AND NOT row[3] IN forgotten] AS row
MERGE (n:Trustgraph {key: 'verdict ' + row[0]})
WITH n, row, n.verdict AS old
SET n.verdict = row[1]
RETURN count(*) - count(old) AS new, count(CASE WHEN old <> row[1] THEN 1 END) AS changed,
       count(CASE WHEN NOT EXISTS { (:User {id: row[0]}) } THEN 1 END) AS unmatched;
