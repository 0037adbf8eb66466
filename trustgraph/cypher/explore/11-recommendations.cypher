// A user's stored list, from `trustgraph recommend --all --write`. A program in any language can read it so.
WITH null AS user  // put an id here, such as 'ann'; null picks someone
WITH coalesce(toString(user),
              COLLECT { MATCH (a:User)-[:RECOMMENDED]->(:Item) RETURN a.id LIMIT 1 }[0],
              COLLECT { MATCH (a:User) RETURN a.id LIMIT 1 }[0]) AS user
OPTIONAL MATCH (u:User {id: user})
OPTIONAL CALL (u) {
  MATCH (u)-[r:RECOMMENDED]->(i:Item)
  RETURN r.rank AS rank, i.id AS item, i.title AS title, r.score AS score ORDER BY rank LIMIT 100
}
RETURN user, rank, item, title, score,
       CASE WHEN u IS NULL THEN coalesce('No user has the id ' + user + '.', 'The graph has no users.')
            WHEN rank IS NULL THEN user + ' has no stored list. Run `trustgraph recommend --all --write`.' END AS note
ORDER BY rank;
