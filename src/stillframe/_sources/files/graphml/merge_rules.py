"""How the records of GraphML merge."""

from stillframe._merge.rules import MergeRules

# LightRAG joins what it has learned from several chunks with this. Its graph file is GraphML,
# whether it is named on its own or read with the rest of its folder.
RULES = MergeRules(separator="<SEP>", has_typed_fields=True)
