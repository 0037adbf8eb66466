// Paths of trust, of one or two steps, from a user to people who rated an item.
WITH null AS user  // put an id here, such as 'ann'; null picks someone
WITH coalesce(toString(user),
              COLLECT { MATCH (:Item)<-[:RATED]-(a:User)-[s:TRUSTS WHERE coalesce(s.value, 1) > 0]->(:User)-[:RATED]->(:Item) RETURN a.id LIMIT 1 }[0],
              COLLECT { MATCH (a:User)-[:TRUSTS]->(:User) RETURN a.id LIMIT 1 }[0],
              COLLECT { MATCH (a:User) RETURN a.id LIMIT 1 }[0]) AS user
OPTIONAL MATCH (u:User {id: user})
WITH user, u, null AS item  // put an id here; null picks what most of the user's trustees have rated, and the user hasn't
WITH user, u, item, COLLECT {
  MATCH (u)-[t:TRUSTS WHERE coalesce(t.value, 1) > 0]->(:User)-[:RATED]->(x:Item)
  WITH u, x LIMIT 1000
  WITH u, x, count(*) AS raters
  RETURN x.id ORDER BY EXISTS { (u)-[:RATED]->(x) }, raters DESC LIMIT 1
} AS picked
WITH user, u, coalesce(toString(item), picked[0]) AS item
OPTIONAL MATCH (i:Item {id: item})
OPTIONAL CALL (u, i) {
  MATCH p = (u)-[t:TRUSTS WHERE coalesce(t.value, 1) > 0]->(:User)-[:RATED]->(i)
  RETURN p LIMIT 5
  UNION
  MATCH (u)-[t:TRUSTS WHERE coalesce(t.value, 1) > 0]->(friend:User)
  WITH u, i, t, friend ORDER BY coalesce(t.tw, t.value, 1) DESC LIMIT 30
  MATCH p = (u)-[t]-(friend)-[s:TRUSTS WHERE coalesce(s.value, 1) > 0]->(rater:User)-[:RATED]->(i)
  WHERE rater <> u AND NOT EXISTS { (u)-[:TRUSTS]->(rater) }
  RETURN p LIMIT 3
}
RETURN p,
       CASE WHEN u IS NULL THEN coalesce('No user has the id ' + user + '.', 'The graph has no users.')
            WHEN p IS NOT NULL THEN null
            WHEN NOT EXISTS { (u)-[t:TRUSTS WHERE coalesce(t.value, 1) > 0]->(:User) } THEN user + ' trusts nobody.'
            WHEN item IS NULL THEN 'Nobody whom ' + user + ' trusts has rated anything.'
            WHEN i IS NULL THEN 'No item has the id ' + item + '.'
            ELSE 'No path of one or two steps was found from ' + user + ' to a rater of ' + item + '.' END AS note;
