// Looking at a graph that another application made, and taking back what trustgraph wrote in it.
// Samples run under a schema whose users, or whose ratings, are the label or the type in question.

// name: labels_and_types
CALL () { CALL db.labels() YIELD label WHERE label <> 'Trustgraph' RETURN collect(label) AS labels }
CALL () { CALL db.relationshipTypes() YIELD relationshipType RETURN collect(relationshipType) AS types }
RETURN labels, types, COUNT { () } - COUNT { (:Trustgraph) } AS nodes;

// name: sampled_properties
// Of each x in `some`: the name, type and text of each property. The driver fails on some values, and others are huge.
[x IN some | [name IN keys(x) | [name, valueType(x[name]), left(toStringOrNull(x[name]), 200)]]]

// name: sample_nodes
WITH COLLECT { MATCH (n:User) RETURN n LIMIT $sample } AS some
RETURN COUNT { (:User) }, %sampled_properties;

// name: sample_edges
MATCH (a)-[edge:RATED]->(b)
WITH a, edge, b LIMIT $most
WITH labels(a) AS starts, labels(b) AS ends, count(*) AS edges, count(DISTINCT a) AS from, count(DISTINCT b) AS to,
     collect(edge)[..$sample] AS some
CALL (some) {
  UNWIND some AS each
  WITH startNode(each) AS a, endNode(each) AS b WHERE EXISTS { (b)-[:RATED]->(a) }
  RETURN count(*) AS returned
}
RETURN starts, ends, edges, from, to, returned, %sampled_properties;

// name: node_indexes
SHOW INDEXES YIELD type, entityType, labelsOrTypes, properties
WHERE type = 'RANGE' AND entityType = 'NODE' AND size(properties) = 1
RETURN labelsOrTypes[0], properties[0];

// name: id_types
MATCH (n:User)
RETURN count(CASE WHEN n.stored_id IS :: STRING NOT NULL THEN 1 END),
       count(CASE WHEN n.stored_id IS :: INTEGER NOT NULL | FLOAT NOT NULL AND toIntegerOrNull(n.stored_id) = n.stored_id THEN 1 END);

// name: names_found
// Whether the graph has anything for each key of the mapping.
RETURN {
  title: EXISTS { (i:Item WHERE i.title IS NOT NULL) },
  category: EXISTS { (i:Item WHERE i.category <> []) },
  released: EXISTS { (i:Item WHERE i.released IS NOT NULL) },
  hidden: EXISTS { (i:Item WHERE i.hidden IS NOT NULL) }
} AS items, {
  type: EXISTS { (:User)-[:RATED]->(:Item) },
  rating: EXISTS { MATCH (:User)-[x:RATED]->(:Item) WHERE x.rating IS :: INTEGER NOT NULL | FLOAT NOT NULL },
  at: EXISTS { MATCH (:User)-[x:RATED]->(:Item) WHERE x.at IS NOT NULL }
} AS ratings, {
  type: EXISTS { (:User)-[:TRUSTS]->(:User) },
  value: EXISTS { MATCH (:User)-[x:TRUSTS]->(:User) WHERE x.value IS NOT NULL },
  at: EXISTS { MATCH (:User)-[x:TRUSTS]->(:User) WHERE x.at IS NOT NULL }
} AS trust, {
  type: EXISTS { (:User)-[:SEEN]->(:Item) },
  at: EXISTS { MATCH (:User)-[x:SEEN]->(:Item) WHERE x.at IS NOT NULL }
} AS seen, {
  type: EXISTS { (:User)-[:DISMISSED]->(:Item) },
  at: EXISTS { MATCH (:User)-[x:DISMISSED]->(:Item) WHERE x.at IS NOT NULL }
} AS dismissed;

// name: derived_names_in_use
RETURN EXISTS { ()-[:IMPUTED]->() } AS IMPUTED, EXISTS { ()-[:IMPUTED_TRUST]->() } AS IMPUTED_TRUST,
       EXISTS { ()-[:RECOMMENDED]->() } AS RECOMMENDED, EXISTS { (u:User WHERE u.cluster IS NOT NULL) } AS cluster,
       EXISTS { MATCH (:User)-[t:TRUSTS]->(:User) WHERE t.tw IS NOT NULL } AS tw;

// name: delete_derived_edges
CALL () {
  MATCH (:User)-[x:IMPUTED|RECOMMENDED]->(:Item) RETURN x
  UNION ALL
  MATCH (:User)-[x:IMPUTED_TRUST]->(:User) RETURN x
}
WITH x LIMIT $most
DELETE x
RETURN count(*) AS deleted;

// name: delete_weights
MATCH (:User)-[t:TRUSTS]->(:User) WHERE t.tw IS NOT NULL
WITH t LIMIT $most
REMOVE t.tw
RETURN count(*) AS deleted;

// name: delete_clusters
MATCH (u:User) WHERE u.cluster IS NOT NULL
WITH u LIMIT $most
REMOVE u.cluster
RETURN count(*) AS deleted;

// name: drop_constraint
DROP CONSTRAINT $name IF EXISTS;

// name: delete_own_nodes
// The lock goes too, so this checks its holder itself.
MATCH (l:Trustgraph {key: 'lock'})
SET l.touched = %now
WITH l WHERE l.holder = $holder
MATCH (n:Trustgraph)
DETACH DELETE n;
