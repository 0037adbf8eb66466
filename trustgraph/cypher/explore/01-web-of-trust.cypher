// A user's web of trust: the six heaviest edges by `tw`, and the two heaviest from each of those people.
WITH null AS user  // put an id here, such as 'ann'; null picks someone
WITH coalesce(toString(user),
              COLLECT { MATCH (:Item)<-[:RATED]-(a:User)-[s:TRUSTS WHERE coalesce(s.value, 1) > 0]->(:User)-[:RATED]->(:Item) RETURN a.id LIMIT 1 }[0],
              COLLECT { MATCH (a:User)-[:TRUSTS]->(:User) RETURN a.id LIMIT 1 }[0],
              COLLECT { MATCH (a:User) RETURN a.id LIMIT 1 }[0]) AS user
OPTIONAL MATCH (u:User {id: user})
OPTIONAL CALL (u) {
  MATCH near = (u)-[t:TRUSTS WHERE coalesce(t.value, 1) > 0]->(friend:User)
  WITH near, t, friend ORDER BY coalesce(t.tw, t.value, 1) DESC LIMIT 6
  RETURN friend.id AS trusts, coalesce(t.value, 1.0) AS value, round(t.tw, 2) AS tw, friend.cluster AS cluster, near, COLLECT {
    MATCH far = (friend)-[s:TRUSTS WHERE coalesce(s.value, 1) > 0]->(:User) RETURN far ORDER BY coalesce(s.tw, s.value, 1) DESC LIMIT 2
  } AS further
}
RETURN user, trusts, value, tw, cluster, near, further,
       CASE WHEN u IS NULL THEN coalesce('No user has the id ' + user + '.', 'The graph has no users.')
            WHEN near IS NULL THEN user + ' trusts nobody.' END AS note;
