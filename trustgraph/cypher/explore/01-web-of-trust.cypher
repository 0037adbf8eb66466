// A user's web of trust: the ten heaviest edges by `tw`, and the three heaviest from each of those people.
WITH null AS user  // put an id here, such as 'ann'; null picks someone
MATCH (u:User {id: coalesce(user, COLLECT { MATCH (a:User)-[:IMPUTED]->() RETURN a.id LIMIT 1 }[0])})
MATCH near = (u)-[t:TRUSTS WHERE t.value > 0]->(friend:User)
WITH near, friend ORDER BY coalesce(t.tw, 0) DESC LIMIT 10
RETURN near, COLLECT {
  MATCH far = (friend)-[t:TRUSTS WHERE t.value > 0]->(:User)
  RETURN far ORDER BY coalesce(t.tw, 0) DESC LIMIT 3
} AS further;
