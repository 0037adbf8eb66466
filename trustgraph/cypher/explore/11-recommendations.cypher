// A user's stored list, from `trustgraph recommend --all --write`. A program in any language can read it so.
WITH null AS user  // put an id here, such as 'ann'; null picks someone
WITH coalesce(user, COLLECT { MATCH (a:User)-[:IMPUTED]->() RETURN a.id LIMIT 1 }[0],
              COLLECT { MATCH (:Item)<-[:RATED]-(a:User)-[:TRUSTS]->(:User)-[:RATED]->(:Item) RETURN a.id LIMIT 1 }[0]) AS user
MATCH (u:User {id: user})
MATCH (u)-[r:RECOMMENDED]->(i:Item)
RETURN u.id AS user, r.rank AS rank, i.id AS item, i.title AS title, r.score AS score
ORDER BY rank LIMIT 100;
