// The items that each of the largest clusters likes most, from up to 100 members a cluster and 200 ratings a member.
WITH 5 AS clusters  // clusters are numbered from 0, by falling size
OPTIONAL CALL (clusters) {
  MATCH (u:User) WHERE u.cluster < clusters
  WITH u.cluster AS cluster, collect(u)[..100] AS members
  CALL (members) {
    UNWIND members AS u
    CALL (u) { MATCH (u)-[r:RATED]->(i:Item) RETURN r, i LIMIT 200 }
    WITH i, count(*) AS raters, avg(r.rating) AS mean
    RETURN i, raters, mean ORDER BY mean * raters / (raters + 2) DESC LIMIT 5
  }
  RETURN cluster, coalesce(i.title, i.id) AS item, raters, round(mean, 2) AS mean
}
RETURN cluster, item, raters, mean,
       CASE WHEN item IS NOT NULL THEN null
            WHEN NOT EXISTS { MATCH (a:User) WHERE a.cluster IS NOT NULL } THEN 'No user has a cluster yet. Run `trustgraph cluster`.'
            ELSE 'The members of the largest clusters have rated nothing.' END AS note
ORDER BY cluster, mean DESC;
