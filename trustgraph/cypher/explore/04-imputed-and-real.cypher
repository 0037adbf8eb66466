// A user's imputed ratings, which are the model's guesses, beside the real ratings of the people they trust.
WITH null AS user  // put an id here, such as 'ann'; null picks someone
WITH coalesce(toString(user),
              COLLECT { MATCH (a:User)-[:IMPUTED]->(:Item) RETURN a.id LIMIT 1 }[0],
              COLLECT { MATCH (a:User) RETURN a.id LIMIT 1 }[0]) AS user
OPTIONAL MATCH (u:User {id: user})
OPTIONAL CALL (u) {
  MATCH (u)-[x:IMPUTED]->(i:Item)
  WITH u, x, i ORDER BY x.rating DESC LIMIT 50
  RETURN coalesce(i.title, i.id) AS item, round(x.rating, 2) AS imputed, COLLECT {
    MATCH (u)-[t:TRUSTS WHERE coalesce(t.value, 1) > 0]->(:User)-[r:RATED]->(i) RETURN r.rating LIMIT 20
  } AS trustees_gave
}
RETURN user, item, imputed, trustees_gave,
       CASE WHEN u IS NULL THEN coalesce('No user has the id ' + user + '.', 'The graph has no users.')
            WHEN item IS NULL THEN user + ' has no imputed ratings. A fit guesses them for items that trusted people have rated. ' +
                                   'Run `trustgraph fit`.' END AS note;
