// The largest trust clusters, with a few members of each. A default `fit` and `cluster` write the labels.
MATCH (u:User) WHERE u.cluster IS NOT NULL
WITH u.cluster AS cluster, count(*) AS members, collect(u)[..5] AS some
ORDER BY members DESC, cluster LIMIT 20
RETURN cluster, members, [u IN some | u.id] AS such_as;
