// The trust among up to 40 members of one cluster.
WITH 0 AS cluster
MATCH (u:User) WHERE u.cluster = cluster
WITH u LIMIT 40
WITH collect(u) AS members
UNWIND members AS u
MATCH p = (u)-[t:TRUSTS WHERE t.value > 0]->(v:User) WHERE v IN members
RETURN p LIMIT 150;
