"""A live Neo4j database as a source."""
