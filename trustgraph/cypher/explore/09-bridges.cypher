// Bridges: the heaviest trust edges from one large cluster to another, out of up to 100 members of each.
WITH 10 AS clusters
MATCH (u:User) WHERE u.cluster < clusters
WITH clusters, u.cluster AS cluster, collect(u)[..100] AS members
UNWIND members AS u
MATCH p = (u)-[t:TRUSTS WHERE t.value > 0]->(v:User) WHERE v.cluster <> cluster AND v.cluster < clusters
RETURN p ORDER BY coalesce(t.tw, 0) DESC LIMIT 25;
