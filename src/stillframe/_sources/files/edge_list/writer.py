"""Writing an edge list, with the columns that were read or else as networkx does."""

import json
import re
from itertools import chain

from stillframe._records.keys import RELATIONSHIPS
from stillframe._records.record import Fields
from stillframe._sources.files.attributes import AttributeWriter
from stillframe._sources.files.edge_list import lines
from stillframe._sources.files.edge_list.reader import CONVENTION
from stillframe._sources.files.interface import SEPARATOR_NOTE, Content, Output
from stillframe._sources.files.tables.rows import quoted_cell
from stillframe._sources.files.text_output import create_text, to_json

_is_plain_word = re.compile(r"[\w/:.-]+").fullmatch


def write(content: Content, output: Output) -> None:
    layout = content.layout
    attributes = AttributeWriter(CONVENTION, layout, output.report_loss)
    columns = lines.named_columns(content.options) or layout.get("columns")

    is_directed = has_spaces = False
    for record in content.records(RELATIONSHIPS):
        is_directed |= record.value.get("directed", True)
        has_spaces |= len(f"{record.value['source']}_{record.value['target']}".split()) > 1
    separator = "\t" if has_spaces else layout.get(SEPARATOR_NOTE, " ")

    with create_text(output, "graph.edgelist") as text:
        text.reconfigure(encoding=content.options.get("encoding", "utf-8"), errors="replace")
        if content.counts.get(RELATIONSHIPS) and not is_directed:
            text.write("# Undirected graph\n")
        if columns and layout.get("has_header"):
            text.write(f"# {separator.join(columns)}\n")

        for record in content.records(RELATIONSHIPS):
            ends = {name: spelled_word(str(record.value[name]), separator) for name in lines.ENDS}
            words = _words(ends, attributes.relationship(record.value), columns)
            text.write(separator.join(words) + "\n")


def spelled_word(id: str, separator: str) -> str:
    is_plain = separator not in id and '"' not in id and not id.startswith(lines.COMMENT_MARKS)
    return id if is_plain else quoted_cell(id)


def _words(ends: Fields, fields: Fields, columns: list[str] | None) -> list[str]:
    cells = ends | fields
    filled = columns[: len(cells)] if columns and not fields.keys() & ends.keys() else []
    if cells.keys() == set(filled) and all(map(_is_word, fields.values())):
        return [str(cells[name]) for name in filled]
    return list(map(str, chain(ends.values(), [json.loads(to_json(fields))])))


def _is_word(value: object) -> bool:
    if type(value) is str:
        return bool(_is_plain_word(value)) and not lines.is_number(value)
    return type(value) in (int, float)
