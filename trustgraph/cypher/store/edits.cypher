// Single changes. MERGE locks both ends before it creates an edge, so concurrent calls never duplicate one.

// name: rate
MERGE (u:User {id: $user})
MERGE (i:Item {id: $item})
MERGE (u)-[r:RATED]->(i)
SET r.rating = $rating, r.at = datetime()
WITH u, i
MATCH (u)-[x:SEEN|IMPUTED|RECOMMENDED]->(i)
DELETE x;

// name: unrate
MATCH (:User {id: $user})-[r:RATED]->(:Item {id: $item})
DELETE r
RETURN count(*);

// name: trust
MERGE (u:User {id: $user})
MERGE (v:User {id: $other})
MERGE (u)-[t:TRUSTS]->(v)
SET t.tw = CASE WHEN $value <= 0 THEN 0.0 WHEN t.value = $value THEN t.tw END, t.value = $value
WITH u, v
MATCH (u)-[x:IMPUTED_TRUST]->(v)
DELETE x;

// name: untrust
MATCH (:User {id: $user})-[t:TRUSTS]->(:User {id: $other})
DELETE t
RETURN count(*);

// name: forget
// A node that another application has linked to or labelled stays, as theirs alone.
MATCH (s:Trustgraph {key: 'state'}), (u:User {id: $user})
SET s.version = randomUUID()
SET s.forgotten = coalesce(s.forgotten, []) + $key
REMOVE u.id, u.cluster
WITH u
CALL (u) { MATCH (u)-[x:RATED|SEEN|IMPUTED|RECOMMENDED]->(:Item) DELETE x }
CALL (u) { MATCH (u)-[x:TRUSTS|IMPUTED_TRUST]-(:User) DELETE x }
REMOVE u:User
WITH u, size(labels(u)) = 0 AND NOT EXISTS { (u)--() } AS ours
FOREACH (_ IN CASE WHEN ours THEN [1] ELSE [] END | DELETE u)
RETURN ours;
