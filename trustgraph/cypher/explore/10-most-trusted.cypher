// The most trusted users: of the 100 with the most statements about them, those with the most that are positive.
OPTIONAL CALL () {
  MATCH (v:User)
  WITH v ORDER BY COUNT { (v)<-[:TRUSTS]-() } DESC LIMIT 100
  WITH v, COUNT { (v)<-[t:TRUSTS WHERE coalesce(t.value, 1) > 0]-(:User) } AS trusted_by WHERE trusted_by > 0
  RETURN v.id AS user, trusted_by, COUNT { (v)-[:RATED]->(:Item) } AS ratings, v.cluster AS cluster
  ORDER BY trusted_by DESC LIMIT 20
}
RETURN user, trusted_by, ratings, cluster,
       CASE WHEN user IS NULL THEN 'Nobody in the graph trusts anyone.' END AS note;
