"""Every Cypher statement, shipped as data of the package."""
