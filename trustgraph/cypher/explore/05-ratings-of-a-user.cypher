// A user's highest real and imputed ratings, as a graph.
WITH null AS user  // put an id here, such as 'ann'; null picks someone
WITH coalesce(user, COLLECT { MATCH (a:User)-[:IMPUTED]->() RETURN a.id LIMIT 1 }[0],
              COLLECT { MATCH (:Item)<-[:RATED]-(a:User)-[:TRUSTS]->(:User)-[:RATED]->(:Item) RETURN a.id LIMIT 1 }[0]) AS user
MATCH (u:User {id: user})
RETURN COLLECT { MATCH p = (u)-[r:RATED]->(:Item) RETURN p ORDER BY r.rating DESC LIMIT 15 } AS real,
       COLLECT { MATCH p = (u)-[r:IMPUTED]->(:Item) RETURN p ORDER BY r.rating DESC LIMIT 10 } AS imputed;
