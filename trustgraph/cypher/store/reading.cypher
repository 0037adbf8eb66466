// A selection of users is followed by what to return for each. One record a user, not one an edge: the driver's
// cost is per record. `collect` drops nulls, which would misalign the lists, so a missing value becomes false.
// No statement holds more than $most edges of a type, or one page of nodes, in the server's memory.

// name: given_users
UNWIND $users AS id
MATCH (u:User {id: id})

// name: known_users
%given_users
RETURN collect(id);

// name: trust_value
// Of the edge x between u and v. None counts as 1, but an edge that is being deleted has none either, and may be distrust.
CASE WHEN x.value IS NULL THEN CASE WHEN EXISTS { (u)-[y:TRUSTS]-(v) WHERE y = x } THEN 1.0 END ELSE x.value END

// name: minor_time
// Of trust and dismissals, which lists do without.
%time_or_sentinel

// name: trustees
CALL (u) {
  MATCH (u)-[x:TRUSTS]->(v:User) WITH u, x, v LIMIT $most
  RETURN collect(coalesce(v.id, false)) AS trustees, collect(coalesce(%trust_value, false)) AS values,
         collect(%minor_time) AS trusted_at
}

// name: their_rows
// Seen comes first, so that a pair that is rated meanwhile is in one list at least.
CALL (u) {
  MATCH (u)-[x:SEEN]->(i:Item) WITH x, i LIMIT $most
  RETURN collect(coalesce(i.id, false)) AS seen, collect(%time_or_sentinel) AS seen_at
}
CALL (u) {
  MATCH (u)-[x:RATED]->(i:Item) WITH x, i LIMIT $most
  RETURN collect(coalesce(i.id, false)) AS rated, collect(coalesce(x.rating, false)) AS ratings,
         collect(%time_or_sentinel) AS rated_at
}
%trustees
WITH u, [id, rated, ratings, trustees, values, seen, rated_at, trusted_at, seen_at] AS row

// name: and_dismissed
CALL (u) {
  MATCH (u)-[x:DISMISSED]->(i:Item) WITH x, i LIMIT $most
  RETURN collect(coalesce(i.id, false)) AS dismissed, collect(%minor_time) AS dismissed_at
}
WITH u, row + [dismissed, dismissed_at] AS row

// name: and_followers
// Lists use them. Past 200, a few more or fewer change little, and null says to use those of the fit.
WITH row + [CASE WHEN COUNT { (u)<-[:TRUSTS]-() } <= 200 THEN COLLECT {
  MATCH (u)<-[x:TRUSTS]-(v:User) WHERE v <> u
  WITH [v.id, %trust_value] AS follower WHERE follower[0] IS :: STRING NOT NULL AND -1 <= follower[1] <= 1
  RETURN follower
} END] AS row

// name: their_trust
%trustees
WITH [id, [], [], trustees, values, []] AS row

// name: with_version
// The version comes last, so that rows are never taken for those of a fit or a `forget` that they postdate.
RETURN row
UNION ALL
OPTIONAL MATCH (s:Trustgraph {key: 'state'})
RETURN s.version AS row;

// name: edge_by_edge
// For users whose rows were too long, or held something invalid or doubled.
%given_users
MATCH (u)-[x:RATED|TRUSTS|SEEN|DISMISSED]->(v) WHERE type(x) IN $types AND CASE WHEN x:TRUSTS THEN v:User ELSE v:Item END
RETURN id, type(x), v.id, CASE WHEN x:RATED THEN x.rating WHEN x:TRUSTS THEN %trust_value ELSE 1.0 END,
       %time_or_sentinel, elementId(x);

// name: ratings_of_item
// Of doubled edges, the latest comes last.
MATCH (i:Item {id: $item})
%given_users
MATCH (u)-[x:RATED]->(i) WHERE $low <= x.rating <= $high
WITH id, toFloat(x.rating) AS rating, %microseconds AS time, elementId(x) AS edge
ORDER BY time IS NOT NULL, time, edge
RETURN id, rating, time;

// name: page_of_users
// Pages follow the index, which skips ids that aren't text. Each statement gives its last id first.
MATCH (n:User) WHERE n.id > $after
WITH n.id AS id ORDER BY id LIMIT $page
WITH collect(id) AS ids
RETURN ids[-1], ids;

// name: next_items
MATCH (n:Item) WHERE n.id > $after
WITH n, n.id AS id ORDER BY id LIMIT $page

// name: item_details
// Of the item n. The date and the flag come as text, since the driver fails on some values that other clients may write.
[n.id, n.title, n.category] + [given IN [n.released, n.hidden] |
  CASE WHEN given IS NOT NULL THEN coalesce(toStringOrNull(given), valueType(given)) END]

// name: described
coalesce(%item_properties) IS NOT NULL

// name: page_of_item_details
%next_items
WITH id, CASE WHEN %described OR NOT EXISTS { (n)<-[:RATED|SEEN|DISMISSED]-(:User) } THEN %item_details END AS details
RETURN collect(id)[-1], collect(details);

// name: page_of_odd_item_details
%next_items
WITH id, n, coalesce(date('0001-01-01') <= n.released <= date('9999-12-31'), n.released IS NULL) AS plain
WITH id, CASE WHEN NOT (plain AND n.hidden IS :: BOOLEAN) THEN %item_details END AS details
RETURN collect(id)[-1], collect(details);

// name: given_items
UNWIND $items AS id
MATCH (n:Item {id: id})
RETURN collect(%item_details);

// name: has_titles
RETURN EXISTS { (i:Item WHERE i.title IS NOT NULL OR i.category IS NOT NULL) };

// name: categories
MATCH (i:Item WHERE i.category IS NOT NULL)
RETURN collect(DISTINCT i.category);

// name: doubtful_nodes
// Those whose id may be invalid. A node that is being deleted has lost its id too, so the caller looks twice.
MATCH (n:User|Item)
WITH n, n.id AS id
WHERE NOT CASE WHEN id IS :: STRING NOT NULL THEN size(id) <= $longest AND id =~ '(?U)\\s*[^\\s\\x00\\x1c-\\x1f][^\\x00]*' ELSE false END
RETURN elementId(n), n:User, id, COUNT { (n)-[:RATED|TRUSTS|SEEN|DISMISSED]-() };
