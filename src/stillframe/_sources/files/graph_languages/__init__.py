"""GEXF, GML, DOT and Pajek. Each has a reader that also notes where its records are in the text.

networkx and pydot read these too, but give no positions, and drop or refuse much that real files
hold, such as repeated edges, defaults and mixed directions. pydot takes 2 ms for each edge.
"""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from stillframe._diff.walk import ABSENT
from stillframe._merge.rules import MergeRules
from stillframe._records.field_lookup import FieldPath
from stillframe._records.record import Fields
from stillframe._sources.files.interface import FileFormat, InputFile, on_use
from stillframe._sources.files.json_stream import head_text
from stillframe._sources.files.text_input import ENCODING_OPTION

_CERTAIN = 3

_GEXF = r"(?>\s|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^>]*>)*+<(?:[\w.-]+:)?gexf[\s>/]"
_GML = r'(?>\s+|#[^\r\n]*|(?!graph\b)\w+[ \t]+(?:"[^"]*"|[-+.\d]+))*+graph\s*\['
_DOT_GAP = r"(?>\s|/\*.*?\*/|(?://|#)[^\n]*)*+"
_DOT = (
    rf'{_DOT_GAP}(?:strict\b{_DOT_GAP})?(?:di)?graph\b{_DOT_GAP}(?:"(?:[^"\\]|\\.)*+"|<[^<>]*>|[\w.-]+)?'
    rf"{_DOT_GAP}\{{"
)
_PAJEK = r"(?>\s|(?:[%#]|/\*|\*network\b|\*description\b)[^\r\n]*)*+\*vertices[ \t]+\d"


def _tiebreak(record: Fields, path: FieldPath, ours: Any, theirs: Any) -> Any:
    """Keep the present note of who wrote the file and when. igraph's is new in each second."""
    is_note = path[1:] in (("Creator",), ("meta", "lastmodifieddate"), ("meta", "creator"))
    return ours if is_note and record.keys() == {"properties"} else ABSENT


_RULES = MergeRules(renumbers_ids=True, tiebreak=_tiebreak)
_GEXF_RULES = MergeRules(
    has_typed_fields=True,
    tiebreak=_tiebreak,
    linked=on_use(f"{__name__}.gexf_declarations", "LinkedDeclarations"),
)


def _starts_with(pattern: str) -> Callable[[InputFile], int]:
    def recognises(file: InputFile) -> int:
        return _CERTAIN if re.match(pattern, head_text(file), re.DOTALL | re.IGNORECASE) else 0

    return recognises


def _format(name: str, start: str, *suffixes: str) -> FileFormat:
    return FileFormat(
        name=name,
        recognises=_starts_with(start),
        read=on_use(f"{__name__}.{name}", "read"),
        splice=on_use(f"{__name__}.{name}", "splice"),
        merge_rules=_RULES,
        suffixes=suffixes,
        options=ENCODING_OPTION,
    )


FORMATS = (
    replace(
        _format("gexf", _GEXF, ".gexf"),
        splice=on_use(f"{__name__}.gexf_splicer", "splice"),
        merge_rules=_GEXF_RULES,
        options={},
    ),
    _format("gml", _GML, ".gml"),
    _format("dot", _DOT, ".dot", ".gv"),
    _format("pajek", _PAJEK, ".net", ".paj"),
)
