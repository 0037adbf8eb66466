// What a fit writes back. Each user's old edges go in the same transaction as the new ones come.
// The statements that replace edges follow `each_user`.

// name: replace_imputed
CALL (u) { MATCH (u)-[x:IMPUTED]->(:Item) DELETE x }
WITH u, ends, values, COLLECT { MATCH (u)-[:RATED]->(i) RETURN elementId(i) } AS rated
UNWIND [k IN range(0, size(ends) - 1) WHERE NOT ends[k] IN rated] AS k
MATCH (i:Item) WHERE elementId(i) = ends[k]
CREATE (u)-[:IMPUTED {rating: values[k]}]->(i);

// name: replace_imputed_trust
CALL (u) { MATCH (u)-[x:IMPUTED_TRUST]->(:User) DELETE x }
UNWIND range(0, size(ends) - 1) AS k
MATCH (v:User) WHERE elementId(v) = ends[k] AND NOT EXISTS { (u)-[:TRUSTS]->(v) }
CREATE (u)-[:IMPUTED_TRUST {value: values[k], tw: extras[k]}]->(v);

// name: replace_recommended
CALL (u) { MATCH (u)-[x:RECOMMENDED]->(:Item) DELETE x }
WITH u, ends, values, COLLECT { MATCH (u)-[:RATED]->(i) RETURN elementId(i) } AS rated
UNWIND [k IN range(0, size(ends) - 1) WHERE NOT ends[k] IN rated] AS k
MATCH (i:Item) WHERE elementId(i) = ends[k]
CREATE (u)-[:RECOMMENDED {rank: k + 1, score: values[k]}]->(i);

// name: set_weights
UNWIND $rows AS row
MATCH (:User {id: row[0]})-[t:TRUSTS]->(v:User)
WITH t, row[1][v.id] AS weights
SET t.similarity = weights[0], t.tw = weights[1];

// name: set_clusters
UNWIND $rows AS row
MATCH (u:User {id: row[0]})
SET u.cluster = row[1];

// name: clear_idle_users
// Users with no data left are in no fit, so nothing else would remove what an earlier one wrote.
MATCH (u:User) WHERE NOT EXISTS { (u)-[:RATED|SEEN|TRUSTS]-() }
REMOVE u.cluster
WITH u
MATCH (u)-[x:IMPUTED|IMPUTED_TRUST]->(:Item|User)
DELETE x;

// name: find_users
UNWIND $ids AS id
OPTIONAL MATCH (u:User {id: id})
RETURN collect(coalesce(elementId(u), ''));

// name: find_items
UNWIND $ids AS id
OPTIONAL MATCH (i:Item {id: id})
RETURN collect(coalesce(elementId(i), ''));
