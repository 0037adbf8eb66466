// The trust among up to 20 members of one cluster.
WITH 0 AS cluster
WITH cluster, COLLECT { MATCH (u:User) WHERE u.cluster = cluster RETURN u LIMIT 20 } AS members
OPTIONAL CALL (members) {
  UNWIND members AS u
  MATCH p = (u)-[t:TRUSTS WHERE coalesce(t.value, 1) > 0]->(v:User) WHERE v IN members
  RETURN p LIMIT 150
}
RETURN p,
       CASE WHEN p IS NOT NULL THEN null
            WHEN NOT EXISTS { MATCH (a:User) WHERE a.cluster IS NOT NULL } THEN 'No user has a cluster yet. Run `trustgraph cluster`.'
            WHEN members = [] THEN 'There is no cluster ' + toString(cluster) + '.'
            ELSE 'No trust runs directly between these members of the cluster.' END AS note;
