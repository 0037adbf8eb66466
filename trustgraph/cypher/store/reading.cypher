// A selection of users is followed by what to return for each. One record a user, not one an edge: the driver's
// cost is per record. `collect` drops nulls, which would misalign the lists, so a missing value becomes false.

// name: all_users
MATCH (u:User)

// name: given_users
UNWIND $users AS id
MATCH (u:User {id: id})

// name: their_ids
RETURN collect(coalesce(u.id, false));

// name: their_rows
CALL (u) {
  MATCH (u)-[r:RATED]->(i:Item)
  RETURN collect(coalesce(i.id, false)) AS rated, collect(coalesce(r.rating, false)) AS ratings
}
CALL (u) {
  MATCH (u)-[t:TRUSTS]->(v:User) WHERE v <> u
  RETURN collect(coalesce(v.id, false)) AS trustees, collect(coalesce(t.value, 1.0)) AS values
}
CALL (u) { MATCH (u)-[:SEEN]->(i:Item) RETURN collect(DISTINCT coalesce(i.id, false)) AS seen }
WITH u, [coalesce(u.id, false), rated, ratings, trustees, values, seen] AS row

// name: and_followers
// Lists use them. Past 200, a few more or fewer change little, and null says to use those of the fit.
WITH row + [CASE WHEN COUNT { (u)<-[:TRUSTS]-() } <= 200 THEN COLLECT {
  MATCH (u)<-[t:TRUSTS]-(v:User) WHERE v <> u AND v.id IS :: STRING NOT NULL AND 0 < coalesce(t.value, 1.0) <= 1
  RETURN [v.id, coalesce(t.value, 1.0)]
} END] AS row

// name: their_trust
CALL (u) {
  MATCH (u)-[t:TRUSTS]->(v:User) WHERE v <> u
  RETURN collect(coalesce(v.id, false)) AS trustees, collect(coalesce(t.value, 1.0)) AS values
}
WITH [coalesce(u.id, false), [], [], trustees, values, []] AS row

// name: one_by_one
RETURN row;

// name: with_version
// The version comes last, so that rows are never taken for those of a fit or a `forget` that they postdate.
WITH collect(row) AS rows
OPTIONAL MATCH (s:Trustgraph {key: 'state'})
RETURN s.version, rows;

// name: rating_times
// Microseconds since 1970: the driver takes ten times as long over a datetime. An integer is taken for timestamp().
MATCH (u:User)-[r:RATED]->(i:Item) WHERE r.at IS NOT NULL AND i.id IS NOT NULL
WITH u, i, CASE
  WHEN r.at IS :: ZONED DATETIME THEN r.at
  WHEN r.at IS :: LOCAL DATETIME THEN datetime({datetime: r.at, timezone: 'UTC'})
  WHEN r.at IS :: DATE THEN datetime({date: r.at, timezone: 'UTC'})
  WHEN r.at IS :: INTEGER THEN datetime({epochMillis: r.at})
END AS at
// Before 1970, epochSeconds rounds a fraction of a second up.
WITH u, i, CASE WHEN at IS NOT NULL THEN datetime.truncate('second', at).epochSeconds * 1000000 + at.microsecond END AS time
WITH u, collect(i.id) AS items, collect([time]) AS times
RETURN u.id, items, [time IN times | time[0]];

// name: item_details
MATCH (i:Item) WHERE i.title IS NOT NULL OR i.category IS NOT NULL OR NOT EXISTS { (i)<-[:RATED|SEEN]-() }
RETURN collect([i.id, i.title, i.category]);

// name: given_items
UNWIND $items AS id
MATCH (i:Item {id: id})
RETURN collect([i.id, i.title, i.category]);

// name: item_ids
MATCH (i:Item)
RETURN collect(i.id);

// name: has_titles
RETURN EXISTS { (i:Item WHERE i.title IS NOT NULL OR i.category IS NOT NULL) };
