"""Cytoscape's simple interaction format: a source, a type and any number of targets on a line."""

from stillframe._merge.rules import MergeRules
from stillframe._sources.files.interface import FileFormat, InputFile, on_use
from stillframe._sources.files.json_stream import head_text
from stillframe._sources.files.text_input import ENCODING_OPTION


def _recognises(file: InputFile) -> int:
    # Singularity's container images have the same suffix.
    return 3 if file.suffix == ".sif" and "\0" not in head_text(file) else 0


FORMAT = FileFormat(
    name="sif",
    recognises=_recognises,
    read=on_use(f"{__name__}.reader", "read"),
    splice=on_use(f"{__name__}.splicer", "splice"),
    merge_rules=MergeRules(implies_entities=lambda extras: True),
    suffixes=(".sif",),
    is_often_a_copy=True,
    options=ENCODING_OPTION,
)
