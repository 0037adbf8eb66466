// Paths of trust, of one or two steps, from a user to people who rated an item.
WITH null AS user  // put an id here, such as 'ann'; null picks someone
MATCH (u:User {id: coalesce(user, COLLECT { MATCH (a:User)-[:IMPUTED]->() RETURN a.id LIMIT 1 }[0])})
WITH u, null AS item  // put an id here; null picks one that the user's trustees have rated
MATCH (i:Item {id: coalesce(item, COLLECT { MATCH (u)-[:IMPUTED]->(x) RETURN x.id LIMIT 1 }[0])})
CALL (u, i) {
  MATCH p = (u)-[t:TRUSTS WHERE t.value > 0]->(:User)-[:RATED]->(i)
  RETURN p LIMIT 10
  UNION
  MATCH (u)-[t:TRUSTS WHERE t.value > 0]->(friend:User)
  WITH u, i, t, friend ORDER BY coalesce(t.tw, 0) DESC LIMIT 30
  MATCH p = (u)-[t]->(friend)-[s:TRUSTS WHERE s.value > 0]->(:User)-[:RATED]->(i)
  RETURN p LIMIT 10
}
RETURN p;
