"""Damaged tables give records or a StillframeError, and the row splitter agrees with `csv`."""

import csv
import io
import os
import random
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stillframe._errors import StillframeError
from stillframe._sources.files.tables.rows import Dialect, RowJoiner, RowSplitter
from stillframe._sources.registry import format_named
from tests.sources.files import inputs, read, save, write_folder
from tests.sources.test_csv_writing import LAYOUTS
from tests.sources.test_neo4j_csv import CELLS, MOVIES

ROUNDS = 5000 if os.environ.get("STILLFRAME_TORTURE") else 400
TYPED = (
    'id:json,a:int[],b:json,c:text,d:date,e:duration\n1,1;2,"{""$uuid"":1}",\'=,2020-01-01,P1D\n'
)
SEEDS = {
    "csv": [*LAYOUTS.values(), {"n.csv": TYPED}, {"n.csv": TYPED.replace("$", "")}],
    "neo4j-csv": [MOVIES, *({"n.csv": f":ID,{header}\na,{cell}\n"} for header, cell, _ in CELLS)],
}
PIECES = [bytes([byte]) for byte in b'",;\t\r\n\0\xff :~{}[]()\\-.019ez']
PIECES += [
    b":int",
    b":json",
    b":ID",
    b"[]",
    b"\xff\xfe",
    b"null",
    b"9" * 30,
    b"nan",
    b",id",
    b"{a}",
]

tables = st.lists(st.lists(st.text('ab,;\t"\r\n ', max_size=4), max_size=3), max_size=4)


def mutated(data, chance):
    for _ in range(chance.randint(1, 3)):
        start = chance.randint(0, len(data))
        end = start + chance.choice([0, 0, 1, 3, len(data)])
        data = data[:start] + chance.choice([b"", *PIECES]) + data[end:]
    return data


@pytest.mark.long
@pytest.mark.parametrize("format", SEEDS)
def test_damaged_tables_raise_only_stillframe_errors(tmp_path, format):
    chance = random.Random(1)
    outcomes = set()

    for number in range(ROUNDS):
        files = dict(chance.choice(SEEDS[format]))
        name = chance.choice(list(files))
        files[name] = mutated(files[name].encode(), chance)
        folder = save(tmp_path / str(number), files)

        for file in inputs(folder):
            format_named(format).recognises(file)
        try:
            graph = read(folder, format)
        except StillframeError:
            outcomes.add("refused")
            with suppress(StillframeError):
                read(folder, format, salvage=True)
            continue

        outcomes.add("read")
        written = write_folder(graph, tmp_path / str(number) / "out", format).path
        assert read(written, format).state == graph.state, files

    assert outcomes == {"read", "refused"}


@given(tables, st.sampled_from(",;\t"))
def test_rows_agree_with_the_standard_library(table, separator):
    table = [["x", *row] for row in table]
    dialect = Dialect(separator=separator)

    theirs = io.StringIO(newline="")
    csv.writer(theirs, delimiter=separator).writerows(table)
    rows = RowSplitter(io.StringIO(theirs.getvalue(), newline=""), dialect)
    assert [[cell or "" for cell in row] for row in rows] == table

    ours = "".join(map(RowJoiner(dialect).line, table))
    assert list(csv.reader(io.StringIO(ours, newline=""), delimiter=separator)) == table
