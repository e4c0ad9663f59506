"""A revert in a table or an edge list changes only the text of what it reverts."""

import copy
import csv
import io
import random

import networkx as nx
import pytest

from stillframe._records.record import RecordChange
from stillframe._sources.files.splicing import CannotSplice
from stillframe._sources.files.tables.row_list import RowList
from tests.sources.undoing import either_way, spliced, undone, without_local_ids  # noqa: F401

pytestmark = pytest.mark.usefixtures("either_way")

EDGES = (
    "Exported on Monday\r\n\r\n"
    "id,Source,Target,Type,w:double,note\r\n"
    'e1,z,a,Undirected,12345678901234567.89,"two\r\nlines, ""quoted"""\r\n'
    'e2,z,a,Undirected,1e400,"needless"\r\n'
    "\r\n"
    "e3,b,a,Directed,1.50\r\n"
    "e4,c,a,Directed,not a number,\r\n"
    "e5,c,b,Directed,2,last"
)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"1e400": "3"}, {"needless": "later"}),
        ({'"needless"': "x"}, {"1e400": "1e401"}),
        ({"two\r\nlines": "one"}, {"1.50": "1.60"}),
        ({'e2,z,a,Undirected,1e400,"needless"\r\n': ""}, {"two": "three"}),
        ({"e3,b,a,Directed,1.50\r\n": ""}, {"last": "last\r\ne6,a,a,Directed,,"}),
        ({"\r\ne5,c,b,Directed,2,last": ""}, {"1.50": "1.60"}),
        ({"last": "last\r\ne6,a,a,Directed,,"}, {"1.50": "1.60"}),
        ({"1.50": "1.50,filled"}, None),
        ({"e2,z,a,Undirected": "e2,z,a,Directed"}, {"1e400": "1e500"}),
        ({"e2,z,a": "e2,z,y"}, {"1e400": "1e500"}),
    ],
)
def test_only_the_reverted_cells_change(tmp_path, first, second):
    undone(tmp_path, "csv", EDGES, first, second, salvage=True)


@pytest.mark.parametrize(
    ("original", "present"),
    [
        ("id,count,phone\na,5,+44 20 1234\n", "id\na\n"),
        ("id;count\na;5\n", "id\na\n"),
        ("id,type,x\na,@person,1\n", "id,x\na,1\n"),
        ("id,label\na,L\nb,\n", "id,label,name\na,L,N\nb,,\n"),
        ("id,name,label\na,N,L\n", "id,label\na,L\n"),
        ("id,n:int\na,007\n", "id,n\na,007\n"),
        ("n, id, x\n1, a, 2\n", "id, x\na, 2\n"),
        ('"id","n"\n"a",""\n"b","1"\n', '"id"\n"a"\n"b"\n'),
        ("from,to,Type\nb,a,undirected\n", "from,to\nb,a\n"),
        ("from,to\nb,a\n,\nc,a\n", "from,to,Type\nb,a,undirected\n,,\nc,a,directed\n"),
    ],
)
def test_columns_return_and_go_with_their_header(tmp_path, original, present):
    assert spliced(tmp_path, "csv", present, original, original) == original


def test_a_short_row_that_becomes_the_last_keeps_its_line_ending(tmp_path):
    assert spliced(tmp_path, "csv", "id,x\na\nb,1", "id,x\na\n") == "id,x\na\n"


def test_an_added_column_stays_while_a_later_row_uses_it(tmp_path):
    original, present = "id,x\na,1\n", "id,x,y\na,1,2\nb,3,4\n"
    wanted = "id,x,y\na,1,\nb,3,4\n"
    assert spliced(tmp_path, "csv", present, wanted, original) == wanted


def test_a_later_row_keeps_its_name_when_another_column_comes_to_hold_names(tmp_path):
    original, present = "id,name,label\na,N,L\n", "id,label\na,L\nb,B\n"
    wanted = "id,name,label\na,N,L\nb,B,\n"
    assert spliced(tmp_path, "csv", present, wanted, original) == wanted


def test_with_no_earlier_version_the_writer_spells_what_is_new(tmp_path):
    wanted = 'id,x,n:int\na,"1",5\nb,"p,q",\n'
    assert spliced(tmp_path, "csv", 'id,x\na,"1"\n', wanted) == wanted


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_the_encoding_stays(tmp_path, encoding):
    original = "id\tname\né\tà\nb\tü\n".encode(encoding)
    present = "id\tname\nb\tö\n".encode(encoding)
    options = {"encoding": encoding} if encoding == "cp1252" else {}
    assert spliced(tmp_path, "csv", present, original, original, **options) == original


def test_a_returning_edge_leaves_its_id_to_the_edge_that_has_it_now(tmp_path):
    original, present = "id,from,to\ne1,a,b\ne2,a,c\n", "id,from,to\ne2,a,c\ne1,a,d\n"
    wanted = "id,from,to\ne3,a,b\ne2,a,c\ne1,a,d\n"
    assert spliced(tmp_path, "csv", present, wanted, original, adjust=without_local_ids) == wanted


@pytest.mark.parametrize("row", range(5))
def test_among_equal_rows_the_edited_one_is_found_by_its_place(tmp_path, row):
    rows = ["a,b,1\n", "c,d,1\n", "a,b,1\n", "e,f,1\n", "a,b,2\n"]
    original = "from,to,w\n" + "".join(rows)
    for edited in ([], ["a,b,1\n"], ["a,b,2\n"], ["a,b,1\n", rows[row]]):
        present = "from,to,w\n" + "".join(rows[:row] + edited + rows[row + 1 :])
        assert spliced(tmp_path, "csv", present, original, original) == original


def test_a_row_does_not_follow_an_edge_that_is_only_parallel_to_its_old_neighbour(tmp_path):
    original = "from,to,w,s\na,b,1,x\nc,d,1,y\na,b,1,z\ne,f,1,y\n"
    present = "from,to,w,s\na,b,2,x\nc,d,1,y\n"
    wanted = present + "e,f,1,y\n"
    assert spliced(tmp_path, "csv", present, wanted, original) == wanted


FOLDER = {
    "people-header.csv": "id:ID(P),name,age:int,:LABEL\n",
    "people-1.csv": "1,Ann,030,B;A\n",
    "people-2.csv": "2,Bo,,A\n",
    "towns.csv": "id:ID(T),name\n1,Leeds\n",
    "lives.csv": ':START_ID(P),:END_ID(T),:TYPE\r\n1,1,"IN"\r\n,,\r\n2,1,IN',
}


@pytest.mark.parametrize(
    "edits",
    [
        {"people-1.csv": "1,Ann,31,C\n"},
        {
            "people-header.csv": "id:ID(P),name,:LABEL\n",
            "people-1.csv": "1,Ann,B;A\n",
            "people-2.csv": "2,Bo,A\n",
        },
        {"lives.csv": None},
        {"people-2.csv": None},
        {"people-header.csv": None, "people-1.csv": None, "people-2.csv": None},
        {"pets.csv": "id:ID(Q)\n1\n"},
        {"pets-header.csv": "id:ID(Q)\n", "pets.csv": "1\n"},
    ],
)
def test_the_tables_of_a_folder_change_return_and_go(tmp_path, edits):
    def first(files):
        return {name: text for name, text in (files | edits).items() if text is not None}

    undone(
        tmp_path,
        "neo4j-csv",
        FOLDER,
        first,
        lambda it: it | {"towns.csv": "id:ID(T),name\n1,York\n"},
    )


def test_a_node_table_returns_and_goes_beside_edges_that_imply_the_nodes(tmp_path):
    edges = {"edges.csv": "from,to\na,b\n"}
    both = edges | {"nodes.csv": "id,x\nb,\na,1\nc,\n"}
    assert spliced(tmp_path, "csv", edges, both, both) == both
    assert spliced(tmp_path, "csv", both, edges, edges) == edges


def test_a_table_with_no_header_cannot_gain_a_column(tmp_path):
    def with_property(changes):
        old, new = changes[0]
        return [RecordChange(old, new._replace(value={"properties": {"other": "1"}}))]

    with pytest.raises(CannotSplice, match="no header"):
        spliced(tmp_path, "csv", "a,1\n", "a,2\n", adjust=with_property, columns="id,x")


VALUES = ["1.50", "007", "a b", "x,y;z", 'say "hi"', "two\nlines", "é", "=1+1"]
DIALECTS = [
    {},
    {"lineterminator": "\n"},
    {"delimiter": ";"},
    {"delimiter": "\t", "lineterminator": "\n"},
    {"quoting": csv.QUOTE_ALL},
]


def as_table(table, dialect, order):
    columns, rows = table
    text = io.StringIO()
    writer = csv.DictWriter(
        text, sorted(columns, key=order.index), extrasaction="ignore", **dialect
    )
    writer.writeheader()
    writer.writerows(rows.values())
    return text.getvalue()


def random_edit(chance, row, column, fresh):
    value = chance.choice(VALUES)
    new_row = {"id": f"e{fresh}", "source": "b", "target": "a", "directed": "false"}

    def add_column(columns, rows):
        columns.append(fresh)
        for serial in range(2, 4):
            rows[serial][fresh] = value

    return chance.choice(
        [
            lambda columns, rows: rows.get(row, {}).update({column: value}),
            lambda columns, rows: rows.pop(row),
            lambda columns, rows: rows.update({fresh: new_row}),
            lambda columns, rows: columns.remove(column),
            add_column,
        ]
    )


@pytest.mark.long
def test_random_edits_are_taken_back_in_the_present_style(tmp_path):
    chance, columns = random.Random(3), ["id", "source", "target", "p", "directed", "q"]
    for _ in range(200):
        rows = {
            serial: {
                "id": f"e{serial}",
                "source": chance.choice("ab"),
                "target": chance.choice("ab"),
            }
            | {"directed": "false", "p": chance.choice(VALUES), "q": chance.choice(VALUES)}
            for serial in range(6)
        }
        one, other = chance.sample([0, 1, 4, 5], 2)
        first, second = random_edit(chance, one, "p", "x"), random_edit(chance, other, "q", "y")
        present, wanted = (copy.deepcopy((columns, rows)) for _ in range(2))
        first(*present), second(*present), second(*wanted)

        before, order = chance.choice(DIALECTS), [*columns, "x", "y"]
        after = chance.choice([before, *DIALECTS])
        # A returning column follows the one that it followed.
        later = chance.choice([order, ["q", "directed", "target", "p", "source", "id", "x", "y"]])
        texts = as_table(present, after, later), as_table(wanted, after, later)
        original = as_table((columns, rows), before, order)
        assert spliced(tmp_path, "csv", *texts, original) == texts[1]


@pytest.mark.long
def test_the_work_for_many_changes_to_parallel_edges_is_linear(tmp_path, monkeypatch):
    parsed, record = [], RowList.record
    monkeypatch.setattr(RowList, "record", lambda *it: parsed.append(1) or record(*it))
    original = "from,to,w\n" + "".join(f"a,b,{it}\n" for it in range(3000))
    present = "from,to,w\n" + "".join(f"a,b,{it}\n" for it in range(0, 3000, 2))
    assert spliced(tmp_path, "csv", present, original, original) == original
    assert len(parsed) < 10 * 3000


EDGE_LIST = (
    "# Undirected graph\nz   a 1.50  # why\n\n# the rest\n  b a 1e400\n"
    "c a\nd a {'x': (1, 2), \"y\": 1.0}"
)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"1.50": "2"}, {"why": "because"}),
        ({"z   a 1.50  # why\n": ""}, {"1e400": "3"}),
        ({"  b a 1e400\n": ""}, {"1.50": "2"}),
        ({"c a\n": "c a 4\nc a\n"}, {"1.50": "2"}),
        ({"c a": "c a {'k': 1}"}, {"1.50": "2"}),
        ({"'x': (1, 2), ": ""}, {"1.0}": "2.0, 'z': 1}"}),
        ({"(1, 2)": "3"}, {"1.0}": "2.0}"}),
    ],
)
def test_only_the_reverted_words_of_an_edge_list_change(tmp_path, first, second):
    undone(tmp_path, "edge-list", EDGE_LIST, first, second)


def test_an_edge_list_keeps_the_columns_that_an_option_names(tmp_path):
    original = "bo\tworks_with\tann\nann\tlives in\tLeeds\ncy\tknows\tbo\n"
    edits = {"lives in": "left", "cy\tknows\tbo\n": ""}
    undone(tmp_path, "edge-list", original, edits, columns="source,type,target")


def test_the_columns_of_an_edge_list_return_and_go_with_its_header(tmp_path):
    wide, narrow = "# From\tTo\tyear\tw\na\tb\t1990\t1.50\n", "# From\tTo\tw\na\tb\t1.50\n"
    assert spliced(tmp_path, "edge-list", narrow, wide, wide) == wide
    assert spliced(tmp_path, "edge-list", wide, narrow, narrow) == narrow


def test_random_edits_of_what_networkx_writes_are_taken_back(tmp_path):
    def written(edges, delimiter, data):
        graph = nx.MultiDiGraph((*ends, {"weight": weight}) for *ends, weight in edges.values())
        return "".join(f"{line}\n" for line in nx.generate_edgelist(graph, delimiter, data))

    chance = random.Random(8)
    for _ in range(60):
        original = {it: ("a", f"n{it // 2}", it + 0.5) for it in range(6)}
        one, other = chance.sample(range(6), 2)
        wanted = original | {other: (*original[other][:2], 99.0)}
        present = wanted | {one: (*original[one][:2], 77.0)}
        if chance.random() < 0.5:
            del present[one]

        before, after = (
            (chance.choice(" \t,"), chance.choice([True, ["weight"]])) for _ in range(2)
        )
        texts = written(present, *after), written(wanted, *after), written(original, *before)
        assert spliced(tmp_path, "edge-list", *texts) == texts[1]
