// The most trusted users: of the 100 with the most statements about them, those with the most that are positive.
MATCH (v:User)
WITH v ORDER BY COUNT { (v)<-[:TRUSTS]-() } DESC LIMIT 100
RETURN v.id AS user, COUNT { (v)<-[t:TRUSTS WHERE t.value > 0]-() } AS trusted_by,
       COUNT { (v)-[:RATED]->(:Item) } AS ratings, v.cluster AS cluster
ORDER BY trusted_by DESC LIMIT 20;
