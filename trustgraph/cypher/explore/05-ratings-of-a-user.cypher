// A user's highest real ratings, and the highest of those that the model imputed, as a graph.
WITH null AS user  // put an id here, such as 'ann'; null picks someone
WITH coalesce(toString(user),
              COLLECT { MATCH (a:User)-[:IMPUTED]->(:Item) WHERE EXISTS { (a)-[:RATED]->(:Item) } RETURN a.id LIMIT 1 }[0],
              COLLECT { MATCH (a:User)-[:RATED]->(:Item) RETURN a.id LIMIT 1 }[0],
              COLLECT { MATCH (a:User) RETURN a.id LIMIT 1 }[0]) AS user
OPTIONAL MATCH (u:User {id: user})
OPTIONAL CALL (u) {
  MATCH p = (u)-[r:RATED]->(i:Item)
  RETURN coalesce(i.title, i.id) AS item, r.rating AS rating, 'real' AS kind, p ORDER BY rating DESC LIMIT 6
  UNION
  MATCH p = (u)-[r:IMPUTED]->(i:Item)
  RETURN coalesce(i.title, i.id) AS item, round(r.rating, 2) AS rating, 'imputed' AS kind, p ORDER BY rating DESC LIMIT 4
}
RETURN user, item, rating, kind, p,
       CASE WHEN u IS NULL THEN coalesce('No user has the id ' + user + '.', 'The graph has no users.')
            WHEN p IS NULL THEN user + ' has rated nothing.' END AS note;
