// What each of a user's trust edges is made of: stated value, similarity of ratings, and the weight from both.
WITH null AS user  // put an id here, such as 'ann'; null picks someone
WITH coalesce(toString(user),
              COLLECT { MATCH (:Item)<-[:RATED]-(a:User)-[s:TRUSTS WHERE coalesce(s.value, 1) > 0]->(:User)-[:RATED]->(:Item) RETURN a.id LIMIT 1 }[0],
              COLLECT { MATCH (a:User)-[:TRUSTS]->(:User) RETURN a.id LIMIT 1 }[0],
              COLLECT { MATCH (a:User) RETURN a.id LIMIT 1 }[0]) AS user
OPTIONAL MATCH (u:User {id: user})
OPTIONAL CALL (u) {
  MATCH (u)-[t:TRUSTS]->(v:User)
  WITH t, v ORDER BY coalesce(t.tw, t.value, 1) DESC LIMIT 50
  RETURN v.id AS other, CASE WHEN coalesce(t.value, 1) > 0 THEN 'trust' ELSE 'distrust' END AS kind,
         coalesce(t.value, 1.0) AS value, round(t.similarity, 3) AS similarity, round(t.tw, 3) AS tw,
         COUNT { (v)<-[:TRUSTS]-(:User) } AS statements_about_them
}
RETURN user, other AS trusts, value, similarity, tw, statements_about_them, kind,
       CASE WHEN u IS NULL THEN coalesce('No user has the id ' + user + '.', 'The graph has no users.')
            WHEN other IS NULL THEN user + ' has stated no trust.' END AS note;
