"""How the records of an edge list merge. It has no entities but the ends of its edges."""

from stillframe._merge.rules import MergeRules

RULES = MergeRules(implies_entities=lambda extras: True)
