// The largest trust clusters, with a few members of each. A default `fit` and `cluster` write the labels.
OPTIONAL CALL () {
  MATCH (u:User) WHERE u.cluster IS NOT NULL
  RETURN u.cluster AS cluster, count(*) AS members, collect(u.id)[..5] AS such_as
  ORDER BY members DESC, cluster LIMIT 20
}
RETURN cluster, members, such_as,
       CASE WHEN cluster IS NULL THEN 'No user has a cluster yet. Run `trustgraph cluster`.' END AS note;
