"""How the records of a Neo4j database merge."""

from stillframe._merge.rules import MergeRules

# Neo4j cannot change a relationship's type or ends, and gives a deleted one's id to the next.
# LightRAG keeps its graph here too, with the same joined fields as in its files.
RULES = MergeRules(separator="<SEP>", moves_relationships=False)
