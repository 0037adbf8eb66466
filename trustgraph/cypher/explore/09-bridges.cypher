// Bridges: the heaviest trust edges from one large cluster to another, out of up to 100 members of each.
WITH 10 AS clusters
OPTIONAL CALL (clusters) {
  MATCH (u:User) WHERE u.cluster < clusters
  WITH clusters, u.cluster AS cluster, collect(u)[..100] AS members
  UNWIND members AS member
  MATCH p = (member:User)-[t:TRUSTS WHERE coalesce(t.value, 1) > 0]->(v:User) WHERE v.cluster <> cluster AND v.cluster < clusters
  WITH member, cluster, t, v, p ORDER BY coalesce(t.tw, t.value, 1) DESC LIMIT 8
  RETURN member.id AS user, cluster, v.id AS trusts, v.cluster AS their_cluster, coalesce(t.value, 1.0) AS value,
         round(t.tw, 2) AS tw, p
}
RETURN user, cluster, trusts, their_cluster, value, tw, p,
       CASE WHEN p IS NOT NULL THEN null
            WHEN NOT EXISTS { MATCH (a:User) WHERE a.cluster IS NOT NULL } THEN 'No user has a cluster yet. Run `trustgraph cluster`.'
            ELSE 'No trust was found from one of the largest clusters to another.' END AS note;
