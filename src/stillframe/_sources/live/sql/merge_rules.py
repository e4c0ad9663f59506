"""How rows merge."""

import re
from typing import Any

from stillframe._diff.fields import SPELLING
from stillframe._diff.walk import ABSENT
from stillframe._merge.rules import MergeRules
from stillframe._records.field_lookup import FieldPath
from stillframe._records.record import Fields

TABLES = "tables"

_TIME_OF_WRITING = re.compile(
    r"(?:last_?)?(?:created|updated|modified|accessed)_?(?:at|on|time)|last_?(?:modified|updated)",
    re.IGNORECASE,
)
_EMBEDDING = re.compile(r"(?:.+_)?(?:embedding|vector)", re.IGNORECASE)


def is_time_of_writing(column: str) -> bool:
    return bool(_TIME_OF_WRITING.fullmatch(column))


def is_embedding(column: str) -> bool:
    return bool(_EMBEDDING.fullmatch(column))


def _tiebreak(record: Fields, path: FieldPath, ours: Any, theirs: Any) -> Any:
    """Settle a clash that is no conflict: take the later time of writing, and our spelling."""
    if SPELLING in path:
        return theirs if ours is ABSENT else ours

    # LangGraph's stores move `expires_at` whenever an item is used.
    is_refreshed = path[-1] == "expires_at" and "ttl_minutes" in record.get("properties", ())
    has_order = type(ours) is type(theirs) and type(ours) in (str, int, float)
    return (
        max(ours, theirs)
        if has_order and (is_refreshed or is_time_of_writing(path[-1]))
        else ABSENT
    )


RULES = MergeRules(
    # A list in JSON may hold anything, in any order and any number of times.
    sets=(),
    moves_records=False,
    table_collection=TABLES,
    tiebreak=_tiebreak,
    is_derived=lambda path: len(path) == 2 and is_embedding(path[1]),
    # VACUUM may renumber the rows of a SQLite table that has no key.
    is_whole=lambda record: "rowid" in record.get("properties", ()),
)
