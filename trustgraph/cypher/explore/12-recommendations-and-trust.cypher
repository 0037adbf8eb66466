// The top of a user's stored list, with the people they trust who rated those items.
WITH null AS user  // put an id here, such as 'ann'; null picks someone
WITH coalesce(toString(user),
              COLLECT { MATCH (a:User)-[:RECOMMENDED]->(:Item) RETURN a.id LIMIT 1 }[0],
              COLLECT { MATCH (a:User) RETURN a.id LIMIT 1 }[0]) AS user
OPTIONAL MATCH (u:User {id: user})
OPTIONAL CALL (u) {
  MATCH listed = (u)-[r:RECOMMENDED]->(i:Item)
  WITH u, listed, r, i ORDER BY r.rank LIMIT 3
  RETURN r.rank AS rank, listed, COLLECT {
    MATCH p = (u)-[t:TRUSTS WHERE coalesce(t.value, 1) > 0]->(:User)-[:RATED]->(i) RETURN p ORDER BY coalesce(t.tw, t.value, 1) DESC LIMIT 3
  } AS rated_by_trustees
}
RETURN listed, rated_by_trustees,
       CASE WHEN u IS NULL THEN coalesce('No user has the id ' + user + '.', 'The graph has no users.')
            WHEN rank IS NULL THEN user + ' has no stored list. Run `trustgraph recommend --all --write`.' END AS note;
