// What each of a user's trust edges is made of: stated value, similarity of ratings, and the weight from both.
WITH null AS user  // put an id here, such as 'ann'; null picks someone
WITH coalesce(user, COLLECT { MATCH (a:User)-[:IMPUTED]->() RETURN a.id LIMIT 1 }[0],
              COLLECT { MATCH (:Item)<-[:RATED]-(a:User)-[:TRUSTS]->(:User)-[:RATED]->(:Item) RETURN a.id LIMIT 1 }[0]) AS user
MATCH (u:User {id: user})
MATCH (u)-[t:TRUSTS]->(v:User)
RETURN u.id AS user, v.id AS trusts, t.value AS value, t.similarity AS similarity, t.tw AS tw,
       COUNT { (v)<-[:TRUSTS]-(:User) } AS statements_about_them
ORDER BY coalesce(tw, 0) DESC LIMIT 50;
