// A user's imputed ratings, beside the real ratings that the people they trust gave the same items.
WITH null AS user  // put an id here, such as 'ann'; null picks someone
WITH coalesce(user, COLLECT { MATCH (a:User)-[:IMPUTED]->() RETURN a.id LIMIT 1 }[0],
              COLLECT { MATCH (:Item)<-[:RATED]-(a:User)-[:TRUSTS]->(:User)-[:RATED]->(:Item) RETURN a.id LIMIT 1 }[0]) AS user
MATCH (u:User {id: user})
MATCH (u)-[x:IMPUTED]->(i:Item)
RETURN u.id AS user, coalesce(i.title, i.id) AS item, round(x.rating, 2) AS imputed, COLLECT {
  MATCH (u)-[t:TRUSTS WHERE t.value > 0]->(:User)-[r:RATED]->(i) RETURN r.rating LIMIT 20
} AS trustees_gave
ORDER BY imputed DESC LIMIT 50;
