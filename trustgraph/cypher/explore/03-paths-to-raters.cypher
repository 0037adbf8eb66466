// Paths of trust, of one or two steps, from a user to people who rated an item.
WITH null AS user  // put an id here, such as 'ann'; null picks someone
WITH coalesce(user, COLLECT { MATCH (a:User)-[:IMPUTED]->() RETURN a.id LIMIT 1 }[0],
              COLLECT { MATCH (:Item)<-[:RATED]-(a:User)-[:TRUSTS]->(:User)-[:RATED]->(:Item) RETURN a.id LIMIT 1 }[0]) AS user
MATCH (u:User {id: user})
WITH u, null AS item  // put an id here; null picks one that the user's trustees have rated
WITH u, coalesce(item, COLLECT { MATCH (u)-[:IMPUTED]->(x:Item) RETURN x.id LIMIT 1 }[0],
                 COLLECT { MATCH (u)-[:TRUSTS]->(:User)-[:RATED]->(x:Item) RETURN x.id LIMIT 1 }[0]) AS item
MATCH (i:Item {id: item})
CALL (u, i) {
  MATCH p = (u)-[t:TRUSTS WHERE t.value > 0]->(:User)-[:RATED]->(i)
  RETURN p LIMIT 10
  UNION
  MATCH (u)-[t:TRUSTS WHERE t.value > 0]->(friend:User)
  WITH u, i, t, friend ORDER BY coalesce(t.tw, 0) DESC LIMIT 30
  MATCH p = (u)-[t]-(friend)-[s:TRUSTS WHERE s.value > 0]->(:User)-[:RATED]->(i)
  RETURN p LIMIT 10
}
RETURN p;
