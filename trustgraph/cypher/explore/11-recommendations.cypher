// A user's stored list, from `trustgraph recommend --all --write`. A program in any language can read it so.
WITH null AS user  // put an id here, such as 'ann'; null picks someone
MATCH (u:User {id: coalesce(user, COLLECT { MATCH (a:User)-[:IMPUTED]->() RETURN a.id LIMIT 1 }[0])})
MATCH (u)-[r:RECOMMENDED]->(i:Item)
RETURN u.id AS user, r.rank AS rank, i.id AS item, i.title AS title, r.score AS score
ORDER BY rank LIMIT 100;
