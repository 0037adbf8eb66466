// A selection of users is followed by what to return for each. One record a user, not one an edge: the driver's
// cost is per record. `collect` drops nulls, which would misalign the lists, so a missing value becomes false.
// No statement holds more than $most edges of a type, or one page of nodes, in the server's memory.

// name: given_users
// An attached graph may lack the index. One list then costs one scan, and not a scan for each id.
<<own UNWIND $users AS id
MATCH (u:User {id: id})>><<attached MATCH (u:User) WHERE u.stored_id IN $users
WITH u, u.id AS id>>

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
  RETURN <<attached DISTINCT >>follower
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

// name: each_edge
// Its `kind` is the place of its table in `Schema.links`. The date goes in a map, so that one expression reads them all.
%given_users
CALL (u) {
  MATCH (u)-[x:RATED]->(i:Item) WHERE NOT $trust_only
  RETURN 0 AS kind, id(i) AS node, i.id AS other, x.rating AS value, x.at AS at, elementId(x) AS edge
  UNION ALL
  MATCH (u)-[x:TRUSTS]->(v:User)
  RETURN 1 AS kind, id(v) AS node, v.id AS other, %trust_value AS value, x.at AS at, elementId(x) AS edge
  UNION ALL
  MATCH (u)-[x:SEEN]->(i:Item) WHERE NOT $trust_only
  RETURN 2 AS kind, id(i) AS node, i.id AS other, 1.0 AS value, x.at AS at, elementId(x) AS edge
  UNION ALL
  MATCH (u)-[x:DISMISSED]->(i:Item) WHERE NOT $trust_only
  RETURN 3 AS kind, id(i) AS node, i.id AS other, 1.0 AS value, x.at AS at, elementId(x) AS edge
}
WITH id, kind, node, other, value, {at: at} AS x, edge

// name: edge_by_edge
// For users whose rows were too long, or held something invalid or doubled.
%each_edge
RETURN id, kind, other, value, %time_or_sentinel, edge;

// name: imputed_rows
%given_users
CALL (u) {
  MATCH (u)-[x:IMPUTED]->(i:Item) WHERE i.id IS :: STRING NOT NULL AND $low <= x.rating <= $high
  WITH i.id AS item, toFloat(x.rating) AS rating LIMIT $most
  RETURN collect(item) AS items, collect(rating) AS ratings
}
RETURN id, items, ratings;

// name: ratings_of_item
// Of doubled edges, the latest comes last.
%given_users
MATCH (u)-[x:RATED]->(:Item {id: $item}) WHERE $low <= x.rating <= $high
WITH id, toFloat(x.rating) AS rating, %microseconds AS time, elementId(x) AS edge
ORDER BY time IS NOT NULL, time, edge
RETURN id, rating, time;

// name: page_of_users
// Pages follow the index, which skips ids of the wrong type. Each statement gives its last key first.
%next_users
RETURN collect(key)[-1], collect(n.id);

// name: page_of_users_with_items
%next_users
WITH key, CASE WHEN
  EXISTS { MATCH (n)-[x:RATED]->(i:Item) WHERE $low <= x.rating <= $high WITH i.id AS id WHERE %usable_id RETURN id }
  OR EXISTS { MATCH (n)-[:SEEN]->(i:Item) WITH i.id AS id WHERE %usable_id RETURN id }
  OR EXISTS { MATCH (n)-[:DISMISSED]->(i:Item) WITH i.id AS id WHERE %usable_id RETURN id }
  THEN n.id END AS user
RETURN collect(key)[-1], collect(user);

// name: next_users
MATCH (n:User) WHERE n.stored_id > $after
WITH n, n.stored_id AS key ORDER BY key LIMIT $page

// name: next_items
MATCH (n:Item) WHERE n.stored_id > $after
WITH n, n.stored_id AS key ORDER BY key LIMIT $page

// name: item_details
// Of the item n. The date and the flag come as text, since the driver fails on some values that other clients may write.
[n.id, n.title, n.category] + [given IN [n.released, n.hidden] |
  CASE WHEN given IS NOT NULL THEN coalesce(toStringOrNull(given), valueType(given)) END]

// name: described
coalesce(%item_properties) IS NOT NULL

// name: page_of_item_details
// An item with edges is known from those, unless they are an attached graph's, where their users may be forgotten.
%next_items
WITH key, <<own CASE WHEN %described OR NOT EXISTS { (n)<-[:RATED|SEEN|DISMISSED]-(:User) } THEN >>%item_details<<own  END>> AS details
RETURN collect(key)[-1], collect(details);

// name: page_of_odd_item_details
%next_items
WITH key, n, coalesce(date('0001-01-01') <= n.released <= date('9999-12-31'), n.released IS NULL) AS plain
WITH key, CASE WHEN NOT (plain AND n.hidden IS :: BOOLEAN) THEN %item_details END AS details
RETURN collect(key)[-1], collect(details);

// name: given_items
<<own UNWIND $items AS id
MATCH (n:Item {id: id})>><<attached MATCH (n:Item) WHERE n.stored_id IN $items>>
WITH %item_details AS details
RETURN collect(details);

// name: has_titles
RETURN EXISTS { (i:Item WHERE i.title IS NOT NULL OR i.category IS NOT NULL) };

// name: categories
MATCH (i:Item)
WITH DISTINCT i.category AS category
RETURN collect(category);

// name: usable_id
CASE WHEN id IS :: STRING NOT NULL THEN size(id) <= $longest AND id =~ '(?U)\\s*[^\\s\\x00\\x1c-\\x1f][^\\x00]*' ELSE false END

// name: doubtful_nodes
// Those whose id may be invalid. A node that is being deleted has lost its id too, so the caller looks twice.
CALL () {
  MATCH (n:User) RETURN n, true AS user, n.id AS id
  UNION ALL
  MATCH (n:Item) RETURN n, false AS user, n.id AS id
}
WITH * WHERE NOT %usable_id
RETURN elementId(n), user, id, COUNT { (n)-[:RATED|TRUSTS|SEEN|DISMISSED]-() };

// name: shared_ids
// Only an attached graph can have them, since it may have no constraint.
CALL () {
  MATCH (n:User) RETURN true AS user, n.id AS id
  UNION ALL
  MATCH (n:Item) RETURN false AS user, n.id AS id
}
WITH user, id, count(*) AS nodes WHERE nodes > 1 AND id IS :: STRING NOT NULL
RETURN user, id, nodes ORDER BY id;
