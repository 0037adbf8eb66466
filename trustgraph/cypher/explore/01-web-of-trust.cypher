// A user's web of trust: the ten heaviest edges by `tw`, and the three heaviest from each of those people.
WITH null AS user  // put an id here, such as 'ann'; null picks someone
WITH coalesce(user, COLLECT { MATCH (a:User)-[:IMPUTED]->() RETURN a.id LIMIT 1 }[0],
              COLLECT { MATCH (:Item)<-[:RATED]-(a:User)-[:TRUSTS]->(:User)-[:RATED]->(:Item) RETURN a.id LIMIT 1 }[0]) AS user
MATCH (u:User {id: user})
MATCH near = (u)-[t:TRUSTS WHERE t.value > 0]->(friend:User)
WITH near, friend ORDER BY coalesce(t.tw, 0) DESC LIMIT 10
RETURN near, COLLECT {
  MATCH far = (friend)-[t:TRUSTS WHERE t.value > 0]->(:User)
  RETURN far ORDER BY coalesce(t.tw, 0) DESC LIMIT 3
} AS further;
