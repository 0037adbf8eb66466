// What a fit writes back. Each user's old edges go in the same transaction as the new ones come.
// A value is compared with the graph's own, so what an edit or a cut-short fit left is mended too.
// Every statement is safe to repeat, and returns one row.

// name: each_user
UNWIND $rows AS row
%lock_user
WITH u, row[1] AS ends, row[2] AS values, row[3] AS extras

// name: unrated_ends
WITH u, ends, values, extras, COLLECT { MATCH (u)-[:RATED]->(i:Item) WHERE i.id IN ends RETURN i.id } AS rated
UNWIND [k IN range(0, size(ends) - 1) WHERE NOT ends[k] IN rated] AS k
MATCH (i:Item {id: ends[k]})

// name: replace_imputed
// A row maps items' ids to ratings. An edge that is as good as the new one stays.
UNWIND $rows AS row
%lock_user
WITH u, row[1] AS wanted
CALL (u, wanted) {
  MATCH (u)-[x:IMPUTED]->(i:Item)
  WITH toStringOrNull(i.id) AS id, collect(x) AS edges, min(x.rating) AS stored
  WITH id, edges, size(edges) = 1 AND wanted[id] - $tolerance <= stored <= wanted[id] + $tolerance AS same
  FOREACH (old IN CASE WHEN same THEN [] ELSE edges END | DELETE old)
  RETURN collect(CASE WHEN same THEN id END) AS kept
}
WITH u, wanted, [id IN keys(wanted) WHERE NOT id IN kept] AS ends WHERE ends <> []
WITH u, ends, [id IN ends | wanted[id]] AS values, [] AS extras
%unrated_ends
CREATE (u)-[:IMPUTED {rating: values[k]}]->(i)
RETURN count(*) AS written;

// name: replace_imputed_trust
%each_user
CALL (u) { MATCH (u)-[x:IMPUTED_TRUST]->(:User) DELETE x }
UNWIND range(0, size(ends) - 1) AS k
MATCH (v:User {id: ends[k]}) WHERE NOT EXISTS { (u)-[:TRUSTS]->(v) }
CREATE (u)-[:IMPUTED_TRUST {value: values[k], tw: extras[k]}]->(v)
RETURN count(*) AS written;

// name: replace_recommended
%each_user
CALL (u) { MATCH (u)-[x:RECOMMENDED]->(:Item) DELETE x }
// The user may have seen or dismissed an item since the list was made.
WITH u, ends, values, extras, COLLECT { MATCH (u)-[:SEEN|DISMISSED]->(i:Item) WHERE i.id IN ends RETURN i.id } AS unwanted
WITH u, values, extras, [id IN ends | CASE WHEN NOT id IN unwanted THEN id END] AS ends
%unrated_ends
CREATE (u)-[:RECOMMENDED {rank: extras[k], score: values[k]}]->(i)
RETURN count(*) AS written;

// name: set_weights
// An edge may have turned to distrust since the fit read it. A mutual one has the weight of the direction that it points in.
UNWIND $rows AS row
MATCH (:User {id: row[0]})-[t:TRUSTS]->(v:User)<<mutual  WHERE endNode(t) = v>>
WITH t, row[1][toStringOrNull(v.id)] AS weights
WITH t, weights[0] AS similarity, CASE WHEN t.value <= 0 THEN 0.0 ELSE weights[1] END AS tw
WHERE NOT coalesce(tw - $tolerance <= t.tw <= tw + $tolerance<<own
  AND similarity - $tolerance <= t.similarity <= similarity + $tolerance>>, false)
SET t.tw = tw<<own , t.similarity = similarity>>
RETURN count(*) AS written;

// name: set_clusters
UNWIND $rows AS row
MATCH (u:User {id: row[0]}) WHERE NOT coalesce(u.cluster = row[1], false)
SET u.cluster = row[1]
RETURN count(*) AS written;

// name: idle_users
// Users with no data left are in no fit, so nothing else would remove what an earlier one wrote.
MATCH (u:User) WHERE NOT EXISTS { (u)-[:RATED|SEEN|DISMISSED|TRUSTS]-() }
  AND (u.cluster IS NOT NULL OR EXISTS { (u)-[:IMPUTED|IMPUTED_TRUST]->() })
RETURN u.id;

// name: clear_fitted
UNWIND $rows AS id
MATCH (u:User {id: id})
REMOVE u.cluster
WITH u
MATCH (u)-[x:IMPUTED|IMPUTED_TRUST]->(:Item|User)
DELETE x
RETURN count(*) AS written;

// name: clear_forgotten
// For ids that came back while a command was writing what it had worked out for the person forgotten.
UNWIND $rows AS id
MATCH (u:User {id: id})
%clear_derived
RETURN count(*) AS written;

// name: clear_derived
REMOVE u.cluster
WITH u
CALL (u) { MATCH (u)-[t:TRUSTS]-(:User) REMOVE <<own t.similarity, >>t.tw }
MATCH (u)-[x:IMPUTED|IMPUTED_TRUST|RECOMMENDED]-(:Item|User)
DELETE x
