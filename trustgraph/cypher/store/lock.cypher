// The lease that long commands take turns on. Times are the server's, in milliseconds, so clients' clocks don't matter.
// Each statement writes to the node before it reads it: the write waits for others, and the read then sees theirs.

// name: now
datetime.realtime().epochMillis

// name: held_by
COLLECT { MATCH (l:Trustgraph {key: 'lock'}) WHERE l.expires > %now RETURN l {.holder, .command} }[0]

// name: lock_holder
RETURN %held_by;

// name: take_lock
// A new holder ends the freeze of a `load --replace` that died while it made its backup.
MERGE (l:Trustgraph {key: 'lock'})
SET l.touched = %now
WITH l WHERE l.holder IS NULL OR l.holder IN [$holder, $dead] OR l.expires <= %now
MATCH (s:Trustgraph {key: 'state'})
SET l.token = coalesce(l.token, s.token, 0) + 1
SET l.holder = $holder, l.command = $command, l.step = 0, l.expires = %now + $lease
FOREACH (_ IN CASE WHEN s.frozen THEN [1] ELSE [] END | REMOVE s.frozen)
RETURN l.token, properties(s);

// name: renew_lock
MATCH (l:Trustgraph {key: 'lock'})
SET l.touched = %now
WITH l WHERE l.holder = $holder
SET l.expires = %now + $lease;

// name: release_lock
OPTIONAL MATCH (l:Trustgraph {key: 'lock'})
SET l.touched = %now
FOREACH (_ IN CASE WHEN l.holder = $holder THEN [1] ELSE [] END | REMOVE l.holder, l.command, l.expires)
WITH l
OPTIONAL MATCH (s:Trustgraph {key: 'state'})
RETURN properties(s);

// name: fence
// Ends every write that depends on the lock. Dividing by zero is plain Cypher's only way to roll a transaction back.
CALL () {
  OPTIONAL MATCH (l:Trustgraph {key: 'lock'})
  SET l.touched = %now
  WITH l, 1 / CASE WHEN l.holder = $holder AND l.token = $token AND l.step <= $step THEN 1 ELSE 0 END AS fenced
  SET l.step = $step * fenced, l.expires = %now + $lease
  RETURN fenced
}
RETURN *;
