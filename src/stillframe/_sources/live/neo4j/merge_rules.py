"""How the records of a Neo4j database merge."""

from stillframe._merge.rules import MergeRules
from stillframe._records.record import Fields, labels_of
from stillframe._sources.live.neo4j.key_rule import digest, hash_mark, node_content, properties_of


def _content_mark(entity: Fields) -> str:
    return hash_mark(digest(node_content(labels_of(entity), properties_of(entity))))


# Neo4j cannot change a relationship's type or ends, and gives a deleted one's id to the next.
# LightRAG keeps its graph here too, with the same joined fields as in its files.
RULES = MergeRules(separator="<SEP>", moves_records=False, content_mark=_content_mark)
