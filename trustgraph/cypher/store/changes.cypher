// What differs from a snapshot, found without sending any edge. `store/changes.py` explains the checksums.

// name: page_of_user_nodes
// Cypher can't hash an id, so checksums use the server's own number for a node.
MATCH (n:User) WHERE n.id > $after
WITH n, n.id AS id ORDER BY id LIMIT $page
WITH collect(id) AS ids, collect(id(n)) AS numbers
RETURN ids[-1], [[ids, numbers, []]];

// name: page_of_item_nodes
%next_items
WITH id, n, CASE WHEN coalesce(n.category, n.released, n.hidden) IS NOT NULL THEN %item_details END AS details
WITH collect(id) AS ids, collect(id(n)) AS numbers, collect(details) AS details
RETURN ids[-1], [[ids, numbers, details]];

// name: checksum_days
CASE WHEN x.at IS NULL THEN 0.0 ELSE coalesce(%microseconds, 0) / 86400000000.0 END

// name: by_user
WITH id(u) AS user, sum(sin(id(n) * $by_node + value * $by_value + days + $kind)) AS checksum
RETURN collect(user), collect(checksum);

// name: rating_checksums
// With no labels, the server reads the edges in the order of its files, which takes a third of the time.
MATCH (u)-[x:RATED]->(n)
WITH u, n, toFloatOrNull(x.rating) AS value, %checksum_days AS days
%by_user

// name: trust_checksums
MATCH (u)-[x:TRUSTS]->(n)
WITH u, n, toFloatOrNull(coalesce(x.value, 1)) AS value, %checksum_days AS days
%by_user

// name: seen_checksums
// Other clients often write an edge for each view, and leave it when the item is rated.
CALL () { RETURN COUNT { ()-[:SEEN]->() } AS views }
WITH views WHERE views > 0
MATCH (u:User)
CALL (u) {
  MATCH (u)-[x:SEEN]->(n) WHERE NOT EXISTS { (u)-[:RATED]->(n) }
  RETURN n, 1 AS value, coalesce(max(%microseconds), 0) / 86400000000.0 AS days
}
%by_user

// name: dismissal_checksums
MATCH (u)-[:DISMISSED]->(n)
WITH u, n, 1 AS value, 0 AS days
%by_user
