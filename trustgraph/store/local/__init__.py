"""The built-in Neo4j server."""
