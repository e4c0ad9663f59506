"""On each real file, two edits are made and the first is taken back.

The result must be the file with only the second edit. The edits are made on the text, with
patterns that share nothing with the splicers.
"""

import csv
import io
import json
import os
import random
import re

import pytest

from tests.sources.undoing import spliced
from tests.support.outside import real_data

pytestmark = pytest.mark.long


class Pieces:
    """A file as the texts of its records, each with the text before it. `tail` ends the file."""

    def __init__(self, text, spans):
        ends = [0, *(end for _, end in spans)]
        self.gaps = [text[before:start] for before, (start, _) in zip(ends, spans, strict=False)]
        self.records = [text[start:end] for start, end in spans]
        self.tail = text[ends[-1] :]

    def pick(self, chance, count):
        """Choose records that have others of their list on both sides, and are not neighbours."""
        usual = max(set(self.gaps[1:]), key=self.gaps.count)
        inner = [
            at for at in range(1, len(self.gaps) - 1) if self.gaps[at] == self.gaps[at + 1] == usual
        ]
        return chance.sample(inner[::2], count) if len(inner) > count else [1, 0]

    def text(self):
        pairs = zip(self.gaps, self.records, strict=True)
        return "".join(gap + record for gap, record in pairs if record is not None) + self.tail

    def delete(self, at, mark):
        self.records[at] = None

    def add(self, at, mark):
        self.records[at] += self.gaps[at] + self.renamed(self.records[at], mark)


class JsonPieces(Pieces):
    def __init__(self, text):
        spans, decode = [], json.JSONDecoder().raw_decode
        for found in re.finditer(r'\{\s*"(type|id|source|data)"\s*:', text):
            if not spans or found.start() >= spans[-1][1]:
                spans.append((found.start(), decode(text, found.start())[1]))
        super().__init__(text, spans)

    def renamed(self, record, mark):
        return re.sub(r'("(?:id|name|to|target)": ?")', rf"\g<1>{mark}", record)

    def change(self, at, mark):
        pattern = (
            r'("(?:group|value|weight|score|age|since)": ?)(?=\d)|'
            r'("(?:entityType|relationType|label|name|title)": ?")'
        )
        self.records[at] = re.sub(pattern, lambda it: it[0] + mark, self.records[at], count=1)

    def add_field(self, at, mark):
        colon = ": " if '": ' in self.records[at] else ":"
        self.records[at] = re.sub(r"\s*\}\Z", rf',"f{mark}"{colon}1.50\g<0>', self.records[at])

    def drop_field(self, at, mark):
        pattern = r',\s*"(group|value|removed|entityType|relationType|label)": ?("[^"\\]*"|\w+)'
        self.records[at] = re.sub(pattern, "", self.records[at], count=1)


class GraphmlPieces(Pieces):
    def __init__(self, text):
        found = re.finditer(r"<(node|edge) [^>]*?(/>|>.*?</\1>)", text, re.DOTALL)
        super().__init__(text, [each.span() for each in found])

    def renamed(self, record, mark):
        return re.sub(r'( (?:id|target)=")', rf"\g<1>{mark}", record)

    def change(self, at, mark):
        pattern = r'(<data key="\w+">|<y:LineStyle [^>]*?width="|<y:Geometry height=")(?![<\s])'
        self.records[at] = re.sub(pattern, lambda it: it[0] + mark, self.records[at], count=1)

    def add_field(self, at, mark):
        key = f'<key id="f{mark}" for="all" attr.name="f{mark}" attr.type="int"/>'
        self.gaps[0] = re.sub(r"(\s*)<key ", rf"\1{key}\g<0>", self.gaps[0], count=1)
        data = f'<data key="f{mark}">1</data>'
        self.records[at] = re.sub(r"(\s*)<data ", rf"\1{data}\g<0>", self.records[at], count=1)

    def drop_field(self, at, mark):
        pattern = r"\s*<data [^>]*?(/>|>.*?</data>)"
        self.records[at] = re.sub(pattern, "", self.records[at], count=1, flags=re.DOTALL)


class TablePieces(Pieces):
    def __init__(self, text):
        header, *rows = re.finditer(r"(?m)^[^#\r\n][^\r\n]*", text)
        super().__init__(text, [row.span() for row in rows])
        self.title, self.header, self.gaps[0] = (
            text[: header.start()],
            header[0],
            text[header.end() : rows[0].start()],
        )
        self.separator = "\t" if "\t" in header[0] else ","

    def text(self):
        return self.title + self.header + super().text()

    def renamed(self, record, mark):
        return mark + record

    def change(self, at, mark):
        cells = self._cells(self.records[at])
        cells[-2 if cells[-1] == "undirected" else -1] += mark
        self.records[at] = self._row(cells)

    def add_field(self, at, mark):
        self._each_row(lambda cells: [*cells[:1], f"f{mark}", *cells[1:]])

    def drop_field(self, at, mark):
        names = [name for name in self._cells(self.header) if name in DROPPED]
        index = self._cells(self.header).index(names[0]) if names else 99
        self._each_row(lambda cells: cells[:index] + cells[index + 1 :])

    def _each_row(self, edit):
        def edited(text):
            return re.sub(r"[^\r\n]+", lambda row: self._row(edit(self._cells(row[0]))), text)

        self.header = edited(self.header)
        self.records = [record and edited(record) for record in self.records]

    def _cells(self, row):
        cells = re.findall(rf'(?:^|{self.separator})("(?:[^"]|"")*"|[^{self.separator}]*)', row)
        assert len(cells) == len(next(csv.reader(io.StringIO(row), delimiter=self.separator)))
        return cells

    def _row(self, cells):
        return self.separator.join(cells)


DROPPED = (
    "elev:int",
    "dist:int",
    "Weight",
    "Label",
    "count",
    "name",
    ":TYPE",
    "relation",
    "subject_label",
)
FILES = [
    ("air-routes-csv/2020-02/nodes.csv", "csv", TablePieces),
    ("air-routes-csv/2021-08/edges.csv", "csv", TablePieces),
    ("gephi-lotr/ontology.csv", "csv", TablePieces),
    ("gephi-lotr/networks-id-volume1.csv", "csv", TablePieces),
    ("gephi-lotr/networks-id-volume2.csv", "csv", TablePieces),
    ("gephi-lotr/networks-id-3books.csv", "csv", TablePieces),
    ("edgelist-flights/flights-airport.csv", "csv", TablePieces),
    ("more-formats/kgx/graph_nodes.tsv", "csv", TablePieces),
    ("more-formats/kgx/graph_edges.tsv", "csv", TablePieces),
    ("more-formats/sssom-py/basic.tsv", "csv", TablePieces),
    ("neo4j-admin-stock/stock.csv", "neo4j-csv", TablePieces),
    ("neo4j-admin-stock/concept.csv", "neo4j-csv", TablePieces),
    ("neo4j-admin-stock/industry.csv", "neo4j-csv", TablePieces),
    ("neo4j-admin-stock/stock_concept.csv", "neo4j-csv", TablePieces),
    ("neo4j-admin-stock/stock_industry.csv", "neo4j-csv", TablePieces),
    ("tinkerpop/grateful-dead.xml", "graphml", GraphmlPieces),
    ("gephi-graphology/miserables.graphml", "graphml", GraphmlPieces),
    ("yed-kastle/AgeRecord.graphml", "graphml", GraphmlPieces),
    ("yed-kastle/weighted-graph.graphml", "graphml", GraphmlPieces),
    ("lightrag-stavidphan/graph_chunk_entity_relation.graphml", "graphml", GraphmlPieces),
    ("mcp-mindstrike/v1/memory.jsonl", "mcp-memory", JsonPieces),
    ("mcp-mindstrike/v2/memory.jsonl", "mcp-memory", JsonPieces),
    ("nodelink-d3/miserables.json", "node-link", JsonPieces),
    ("more-formats/cytoscape.js/data.json", "cytoscape", JsonPieces),
    ("apoc-academy/all.json", "apoc", JsonPieces),
    ("apoc-neo4j/all.json", "apoc", JsonPieces),
    ("apoc-neo4j/all_array.json", "apoc", JsonPieces),
    ("apoc-neo4j/all_fields.json", "apoc", JsonPieces),
    ("apoc-neo4j/all_id_as_keys.json", "apoc", JsonPieces),
]
EDITS = ("change", "delete", "add", "add_field", "drop_field")
# Longer tables are cut, since an edit of their columns changes every record.
MAX_ROWS = 10**6 if os.environ.get("STILLFRAME_TORTURE") else 3000


@pytest.mark.parametrize("first", EDITS)
@pytest.mark.parametrize(("name", "format", "kind"), FILES, ids=[it[0] for it in FILES])
def test_taking_back_the_first_of_two_edits_leaves_only_the_second(
    tmp_path, name, format, kind, first
):
    original = real_data(name).read_bytes().decode()
    if kind is TablePieces and original.count("\n") > MAX_ROWS:
        original = "".join(original.splitlines(keepends=True)[:MAX_ROWS])
    if name.endswith("graph_nodes.tsv"):
        # Its last row is short and has no line ending, so the reader takes it for torn.
        original += "\n"
    assert kind(original).text() == original

    chance = random.Random(name + first)
    one, other = kind(original).pick(chance, 2)
    # A record that returns would bring back a column that the second edit dropped.
    second = chance.choice(EDITS[:3] if kind is TablePieces or other == 0 else EDITS)
    second = "change" if other == 0 else second

    present, wanted = kind(original), kind(original)
    getattr(present, first)(one, "7")
    for pieces in (present, wanted):
        getattr(pieces, second)(other, "8")
    assert spliced(tmp_path, format, present.text(), wanted.text(), original) == wanted.text()
