// What differs from a snapshot, found without sending any edge. `store/changes.py` explains the checksums.

// name: page_of_user_nodes
// Cypher can't hash an id, so checksums use the server's own number for a node.
%next_users
WITH collect(key) AS keys, collect(n.id) AS ids, collect(id(n)) AS numbers
RETURN keys[-1], [[ids, numbers, []]];

// name: page_of_item_nodes
%next_items
WITH key, n, CASE WHEN coalesce(n.category, n.released, n.hidden) IS NOT NULL THEN %item_details END AS details
WITH collect(key) AS keys, collect(n.id) AS ids, collect(id(n)) AS numbers, collect(details) AS details
RETURN keys[-1], [[ids, numbers, details]];

// name: checksum_days
CASE WHEN x.at IS NULL THEN 0.0 ELSE coalesce(%microseconds, 0) / 86400000000.0 END

// name: by_user
WITH id(u) AS user, sum(sin(id(n) * $by_node + value * $by_value + days + $kind)) AS checksum
RETURN collect(user), collect(checksum);

// name: rating_checksums
// With no labels, the server reads the edges in the order of its files, which takes a third of the time.
// In an attached graph, the same type may lead to other kinds of node too.
MATCH (u<<attached :User>>)-[x:RATED]->(n<<attached :Item>>)
WITH u, n, toFloatOrNull(x.rating) AS value, %checksum_days AS days
%by_user

// name: trust_checksums
MATCH (u<<attached :User>>)-[x:TRUSTS]->(n<<attached :User>>)
WITH u, n, coalesce(x.value, 1) AS given, %checksum_days AS days
WITH u, n, days, CASE WHEN -1 <= given <= 1 THEN given ELSE 2 END AS value
%by_user

// name: seen_checksums
// Other clients often write an edge for each view, and leave it when the item is rated.
CALL () { RETURN COUNT { ()-[:SEEN]->() } AS views }
WITH views WHERE views > 0
MATCH (u:User)
CALL (u) {
  MATCH (u)-[x:SEEN]->(n<<attached :Item>>) WHERE NOT EXISTS { (u)-[:RATED]->(n) }
  RETURN n, 1 AS value, coalesce(max(%microseconds), 0) / 86400000000.0 AS days
}
%by_user

// name: dismissal_checksums
MATCH (u<<attached :User>>)-[:DISMISSED]->(n<<attached :Item>>)
WITH u, n, 1 AS value, 0 AS days
%by_user

// name: tidy_checksums
// The same sums over only the edges that a read keeps: those that are valid, and of each pair's the latest.
%each_edge
WHERE other IS :: STRING NOT NULL AND CASE kind
  WHEN 0 THEN $low <= value <= $high
  WHEN 1 THEN -1 <= value <= 1 AND other <> id AND NOT node IN $excluded
  ELSE true END
WITH id, node, kind, value, edge, CASE WHEN kind < 3 THEN %microseconds END AS time
// A rating takes the place of a view.
WITH id, node, CASE kind WHEN 2 THEN 0 ELSE kind END AS table,
     max([-kind, time IS NOT NULL, coalesce(time, 0), size(edge), edge, value]) AS kept
WITH id, sum(sin(node * $by_node + kept[5] * $by_value + kept[2] / 86400000000.0 - kept[0])) AS checksum
RETURN collect(id), collect(checksum);
