"""The OBO flat file format of biomedical ontologies, versions 1.0 to 1.4."""

import re

from stillframe._merge.rules import MergeRules
from stillframe._sources.files.interface import FileFormat, InputFile, on_use
from stillframe._sources.files.json_stream import head_text
from stillframe._sources.files.text_input import ENCODING_OPTION

_starts_as_obo = re.compile(r"(?:\s|![^\n]*+)*+(?:format-version: *1\.\d|\[Term\]\s+id:)").match
# The tags that a stanza or the header usually has several of.
_REPEATED_TAGS = (
    *("alt_id", "subset", "synonym", "xref", "property_value", "intersection_of", "union_of"),
    *("equivalent_to", "disjoint_from", "replaced_by", "consider", "holds_over_chain"),
    *("subsetdef", "synonymtypedef", "idspace", "import", "remark"),
)


def _recognises(file: InputFile) -> int:
    return 3 if file.suffix == ".obo" else 2 * bool(_starts_as_obo(head_text(file)))


FORMAT = FileFormat(
    name="obo",
    recognises=_recognises,
    read=on_use(f"{__name__}.reader", "read"),
    splice=on_use(f"{__name__}.splicer", "splice"),
    merge_rules=MergeRules(sets=(), unrepeated=_REPEATED_TAGS),
    suffixes=(".obo",),
    is_often_a_copy=True,
    options=ENCODING_OPTION,
)
