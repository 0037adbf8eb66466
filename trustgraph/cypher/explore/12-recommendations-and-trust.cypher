// The top of a user's stored list, with the people they trust who rated those items.
WITH null AS user  // put an id here, such as 'ann'; null picks someone
WITH coalesce(user, COLLECT { MATCH (a:User)-[:IMPUTED]->() RETURN a.id LIMIT 1 }[0],
              COLLECT { MATCH (:Item)<-[:RATED]-(a:User)-[:TRUSTS]->(:User)-[:RATED]->(:Item) RETURN a.id LIMIT 1 }[0]) AS user
MATCH (u:User {id: user})
MATCH listed = (u)-[r:RECOMMENDED WHERE r.rank <= 5]->(i:Item)
RETURN listed, COLLECT {
  MATCH p = (u)-[t:TRUSTS WHERE t.value > 0]->(:User)-[:RATED]->(i) RETURN p ORDER BY coalesce(t.tw, 0) DESC LIMIT 3
} AS rated_by_trustees
LIMIT 5;
