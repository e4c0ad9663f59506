"""How the records of tables merge."""

from stillframe._merge.rules import MergeRules
from stillframe._records.roots import Extras
from stillframe._sources.files.tables.table import from_layout


def _has_no_node_table(extras: Extras) -> bool:
    tables = extras.layout.get("tables")
    return bool(tables) and all(from_layout(table).holds_edges for table in tables or ())


RULES = MergeRules(implies_entities=_has_no_node_table, has_typed_fields=True)
