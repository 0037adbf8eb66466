// The largest trust clusters, with a few members of each. A default `fit` and `cluster` write the labels.
MATCH (u:User) WHERE u.cluster IS NOT NULL
RETURN u.cluster AS cluster, count(*) AS members, collect(u.id)[..5] AS such_as
ORDER BY members DESC, cluster LIMIT 20;
