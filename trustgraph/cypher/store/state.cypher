// The schema, and the one node that records the format, the scales, and the last load and fit.

// name: trustgraph_user
CREATE CONSTRAINT trustgraph_user IF NOT EXISTS FOR (u:User) REQUIRE u.id IS UNIQUE;

// name: trustgraph_item
CREATE CONSTRAINT trustgraph_item IF NOT EXISTS FOR (i:Item) REQUIRE i.id IS UNIQUE;

// name: trustgraph_state
CREATE CONSTRAINT trustgraph_state IF NOT EXISTS FOR (s:Trustgraph) REQUIRE s.key IS UNIQUE;

// name: unique_properties
SHOW CONSTRAINTS YIELD type, entityType, labelsOrTypes, properties
WHERE entityType = 'NODE' AND size(properties) = 1 AND (type ENDS WITH 'UNIQUENESS' OR type ENDS WITH 'KEY')
RETURN labelsOrTypes[0] + '.' + properties[0];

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
// The first SET locks the node, so that two clients can't each give it an id. It is also the migration from format 1:
// format 2 only adds to that, and its number keeps older releases, which check no lease, from writing.
MERGE (s:Trustgraph {key: 'state'})
ON CREATE SET s.mapping = $mapping, s.rating_scale = $scale
SET s.format = $format
SET s.graph = coalesce(s.graph, randomUUID()), s.version = randomUUID();

// name: change_state
MATCH (s:Trustgraph {key: 'state'})
SET s.version = randomUUID()
WITH s, CASE WHEN $erased > coalesce(s.erased, 0) THEN $erased - coalesce(s.erased, 0) ELSE 0 END AS leaving
SET s += $changes, s.token = CASE WHEN $changes.fits IS NULL THEN s.token ELSE $token END
SET s.forgotten = coalesce(s.forgotten, [])[leaving..], s.erased = coalesce(s.erased, 0) + leaving

// name: change_fits
// The first SET locks the node, so the revision that is compared is the latest.
MATCH (s:Trustgraph {key: 'state'})
SET s.version = randomUUID()
WITH s
CALL (s) {
  WITH s WHERE coalesce(s.revision, '') = $expected AND s.graph = $graph
  %change_state
}
RETURN properties(s) AS node;

// name: nothing
RETURN count(*) AS rows;

// name: state_and_holder
RETURN COLLECT { MATCH (s:Trustgraph {key: 'state'}) RETURN properties(s) }[0], %held_by;

// name: edits_in_flight
SHOW TRANSACTIONS YIELD transactionId, metaData, status
WHERE metaData.trustgraph = 'edit' AND NOT status STARTS WITH 'Terminated'
RETURN transactionId;

// name: counts
// With one label, the server has the number at hand.
RETURN COUNT { (:User) } AS users, COUNT { (:Item) } AS items,
       COUNT { (:User)-[:RATED]->(<<attached :Item>>) } AS ratings, COUNT { (:User)-[:TRUSTS]->(<<attached :User>>) } AS trusts,
       COUNT { (:User)-[:SEEN]->(<<attached :Item>>) } AS seen, COUNT { (:User)-[:DISMISSED]->(<<attached :Item>>) } AS dismissed,
       COUNT { (n:Trustgraph WHERE n.key STARTS WITH 'verdict ') } AS verdicts, COUNT { (:User)-[:IMPUTED]->() } AS imputed,
       COUNT { (:User)-[:IMPUTED_TRUST]->() } AS imputed_trusts, COUNT { (:User)-[:RECOMMENDED]->() } AS recommended;

// name: survey
// One pass over the edges. With the counts, the totals show a changed value, whichever client changed it.
CALL () {
  MATCH (u:User)-[x:RATED]->(:Item)
  WITH u, x, coalesce($low <= x.rating <= $high, false) AS valid, %time_or_sentinel AS time
  WITH u, x, valid, time, NOT valid OR time = false AS faulty
  RETURN sum(CASE WHEN valid THEN x.rating END) AS ratings, count(CASE WHEN time > $since THEN 1 END) AS rated,
         count(CASE WHEN faulty THEN 1 END) AS bad_ratings, collect(DISTINCT CASE WHEN faulty THEN u.id END) AS raters
}
CALL () {
  MATCH (u:User)-[x:TRUSTS]->(v:User)
  WITH u, x, u <> v AND coalesce(-1 <= coalesce(x.value, 1) <= 1, false) AS valid
  WITH u, x, valid, NOT valid OR %undatable AS faulty
  RETURN sum(CASE WHEN valid THEN coalesce(x.value, 1) END) AS trust,
         count(CASE WHEN faulty THEN 1 END) AS bad_trust, collect(DISTINCT CASE WHEN faulty THEN u.id END) AS trusters
}
CALL () {
  CALL () {
    MATCH (u:User)-[x:SEEN]->(:Item) RETURN u, x.at AS at
    UNION ALL
    MATCH (u:User)-[x:DISMISSED]->(:Item) RETURN u, x.at AS at
  }
  WITH u, {at: at} AS x WHERE %undatable
  RETURN count(*) AS bad_seen, collect(DISTINCT u.id) AS viewers
}
RETURN [toFloat(ratings), toFloat(trust)] AS totals, rated, bad_ratings + bad_trust + bad_seen AS faulty,
       [id IN raters + trusters + viewers WHERE id IS :: STRING][..$named] AS users;

// name: repeated_ratings
MATCH (u:User)
CALL (u) { MATCH (u)-[:RATED]->(i:Item) WITH i, count(*) AS times WHERE times > 1 RETURN i, times }
RETURN sum(times - 1) AS repeats, min([toStringOrNull(u.stored_id), toStringOrNull(i.stored_id)]) AS example;

// name: rating_range
MATCH (:User)-[r:RATED]->(:Item) WHERE -Infinity < r.rating < Infinity
RETURN min(r.rating), max(r.rating);
