"""What a plain table means, however it was saved."""

import gzip
from datetime import UTC, date, datetime

import pytest

from stillframe._errors import InvalidInput, SourceError
from stillframe._sources.files import implied_entities
from stillframe._sources.files.tables import rows
from stillframe._sources.registry import format_of_files
from tests.sources.files import inputs, read, save, save_file

CLEAN = "source,target,type,note\nada,Иван,KNOWS,since 1833\nИван,東京,LIVES_IN,\n"


@pytest.fixture
def table(tmp_path):
    def read_table(content, name="table.csv", **arguments):
        return read(save_file(tmp_path, content, name), "csv", **arguments)

    return read_table


def test_text_stays_text_unless_the_header_gives_a_type(table):
    graph = table("id,a,b,c,d:int,e:double\n007,NA,007,1e5,007,1e5\n")

    properties = {"a": "NA", "b": "007", "c": "1e5", "d": 7, "e": 100000.0}
    assert graph.entities == {"007": {"properties": properties}}


def test_an_absent_cell_differs_from_an_empty_one(table):
    graph = table('id,note\nabsent,\nempty,""\nspace, \n')

    assert {key: value["properties"] for key, value in graph.entities.items()} == {
        "absent": {},
        "empty": {"note": ""},
        "space": {"note": " "},
    }


def test_quoted_text_is_exact(table):
    graph = table('id,note\na,"one\r\n\r\n""two"", \f\u2028\0"\nb,5" disk\nc,\'=1+1\n')

    notes = [value["properties"]["note"] for value in graph.entities.values()]
    assert notes == ['one\r\n\r\n"two", \f\u2028\0', '5" disk', "'=1+1"]


def test_a_tab_separated_file_need_not_quote(table):
    graph = table('id\tnote\na\t"Hi" she said\nb\t"x\ty"\n', "nodes.tsv")

    assert graph.entities["a"]["properties"] == {"note": '"Hi" she said'}
    assert graph.entities["b"]["properties"] == {"note": "x\ty"}


def test_a_cell_may_be_long(table):
    text = "line\n" * 300_000
    assert table(f'id,note\na,"{text}"\n').entities["a"]["properties"]["note"] == text


def test_only_a_bare_edge_list_implies_nodes(table, tmp_path):
    assert table(CLEAN).entities == {key: {"properties": {}} for key in ("ada", "Иван", "東京")}

    graph = read(save(tmp_path, {"edges.csv": CLEAN, "nodes.csv": "id\nada\n"}), "csv")
    assert (list(graph.entities), len(graph.relationships)) == (["ada"], 2)


def test_implied_nodes_come_once_when_they_do_not_fit_in_memory(table, monkeypatch):
    monkeypatch.setattr(implied_entities, "_MAX_HELD_ENDS", 3)
    graph = table("from,to\n" + "".join(f"{n % 7},#{n % 5}\n" for n in range(35)))

    assert graph.counts == {"entities": 12, "relationships": 35}


def test_gephi_headers(tmp_path):
    files = {
        "nodes.csv": "Id,Label,modularity_class\n1,Ada,0\n",
        "edges.csv": "Source,Target,Type,Id,Label,Weight\n"
        "2,1,Undirected,7,met,1.0\n1,2,Directed,8,,\n",
    }
    graph = read(save(tmp_path, files), "csv")

    assert graph.entities == {"1": {"name": "Ada", "properties": {"modularity_class": "0"}}}
    assert {key: value["properties"] for key, value in graph.relationships.items()} == {
        "1 -[met]- 2": {"Weight": "1.0"},
        "1 -[]-> 2": {},
    }


def test_neptune_headers_leave_every_other_column_a_property(table):
    graph = table(
        "~id,~label,id,name,source,target,a\\:b:Int(single),tags:String[],at:Date,on:Date,ok:Bool\n"
        "v1,person;author,i,n,s,t,3,x\\;y;z,2020-01-02T03:04:05Z,2020/1/2,TRUE\n"
    )

    properties = {"id": "i", "name": "n", "source": "s", "target": "t", "a:b": 3, "ok": True}
    properties |= {"tags": ["x;y", "z"], "on": date(2020, 1, 2)}
    properties |= {"at": datetime(2020, 1, 2, 3, 4, 5, tzinfo=UTC)}
    assert graph.entities == {"v1": {"labels": ["author", "person"], "properties": properties}}


@pytest.mark.parametrize("header", ["id,source,target", "~id,~from,~to", ",source,target"])
def test_renumbered_edges_are_no_change(table, header):
    first = table(f"{header}\n0,a,b\n1,b,c\n")
    second = table(f"{header}\n1,b,c\n2,a,b\n")

    assert first.state == second.state
    assert [record.local_id for record in first.records("relationships")] == ["0", "1"]


def test_row_numbers_are_not_set_aside_in_silence(table):
    assert "row numbers" in table(",source,target\n4,a,b\n0,b,c\n").warnings[0]


def test_columns_without_a_usable_name_are_kept(table):
    graph = table("id,,dc:title,label,name\na,x,y,z,Ada\n")

    properties = {"column 2": "x", "dc:title": "y", "label": "z"}
    assert graph.entities == {"a": {"name": "Ada", "properties": properties}}


def test_options_name_other_columns(tmp_path):
    files = {
        "people.csv": "id,login,full name,kind\n1,ada,Ada,Person\n",
        "calls.csv": "caller,callee,how,type\nbob,ada,phone,long\n",
    }
    options = {"id": "login", "name": "Full Name", "node-type": "kind", "directed": "false"}
    options |= {"source": "caller", "target": "callee", "type": "how"}
    graph = read(save(tmp_path, files), "csv", **options)

    assert graph.entities == {"ada": {"name": "Ada", "type": "Person", "properties": {"id": "1"}}}
    assert graph.relationships["ada -[phone]- bob"]["properties"] == {"type": "long"}


SAVED = {
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "Excel's Unicode text": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.rstrip("\n"),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "a space after each comma": CLEAN.replace(",", ", "),
    "capitals": CLEAN.replace("source,target,type", "SOURCE,Target,Type"),
    "words": CLEAN.replace("source,target", "Source ID,Target ID"),
    "padded header": CLEAN.replace("source,target,type,note", " source ,target  ,type ,note "),
    "another order": "note,type,target,source\nsince 1833,KNOWS,Иван,ada\n,LIVES_IN,東京,Иван\n",
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n  \n,,,\n"),
    "an empty column": CLEAN.replace("\n", ",\n"),
    "trailing commas below the header": CLEAN.replace("3\n", "3,,\n"),
    "short rows": CLEAN.replace(",\n", "\n"),
    "a title": "Who knows whom,,,\n,,,\n" + CLEAN,
    "a title that is a column's name": "Name\n" + CLEAN,
    "comments": "# exported today, by hand, in haste, again\n# source, target\n" + CLEAN,
    "a header in a comment": "# " + CLEAN,
    "Excel's sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "all quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
}


@pytest.mark.parametrize("variant", SAVED)
def test_a_file_as_people_save_it_gives_the_clean_result(table, tmp_path, variant):
    assert table(SAVED[variant], "saved.csv").state == table(CLEAN).state
    assert format_of_files(inputs([tmp_path / "saved.csv"])).name == "csv"


@pytest.mark.parametrize(
    ("variant", "warning"),
    [("a title", "Who knows whom"), ("all quoted", "absent"), ("short rows", "line 3")],
)
def test_what_was_assumed_is_said(table, variant, warning):
    assert [warning in each for each in table(SAVED[variant]).warnings] == [True]
    assert table(CLEAN).warnings == []


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("source,target\nné,b\n".encode("cp1252"), {"encoding": "cp1252"}),
        ("Calls, 2020\nsource,target\nné,b\n", {"header-line": "2"}),
        ("né b\n", {"columns": "source,target", "separator": " "}),
        ("né\tb\n", {"columns": "source,target"}),
    ],
)
def test_an_option_settles_what_a_file_leaves_open(table, content, options):
    with pytest.raises(SourceError) as refusal:
        table(content)

    assert f"options={{{next(iter(options))!r}: " in refusal.value.hint
    assert list(table(content, **options).relationships) == ["né -[]-> b"]


@pytest.mark.parametrize(
    ("kind", "cell", "value"),
    [
        ("int", " 12 ", 12),
        ("int", "12.0", 12),
        ("int", "1.2E+3", 1200),
        ("int", "1,234,567", 1234567),
        ("double", "1.234", 1.234),
        ("double", "-12,5", -12.5),
        ("double", "0,125", 0.125),
        ("double", "1.234,5", 1234.5),
        ("double", "1\u00a0234,5", 1234.5),
        ("double", "\u2212３３．６", -33.6),
        ("date", "01.02.2024", date(2024, 2, 1)),
        ("date", "31/01/2024", date(2024, 1, 31)),
        ("date", "1/31/2024", date(2024, 1, 31)),
    ],
)
def test_typed_cells_as_spreadsheets_spell_them(table, kind, cell, value):
    found = table(f"id;n:{kind}\na;{cell}\n").entities["a"]["properties"]["n"]

    assert (found, type(found)) == (value, type(value))


def test_a_row_of_totals_is_pointed_out(table):
    assert "looks like a total" in table("id,n\na,1\nTotal,1\n").warnings[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the file is empty"),
        (b"PK\x03\x04\x14\x00", "workbook"),
        ("who,whom\na,b\nsource,target\n", "no header names"),
        ("```csv\nid,name\na,b\n```\n", "code fence"),
        ("id,note\na,b\nc,d,e\n", "line 3: the row has 3 cells and the header has 2"),
        ('id,note\na,"b\nb"\nc,"d\ne\n', "line 4: a quoted cell is never closed"),
        ('id,note\na,"b"c\n', "line 2: text follows the quote"),
        ("source,target,weight\na,b,1\nb,c", "line 3: the file ends in the middle of a row"),
        ("source,target,weight\na,b,1\nTotal,,1\n", "line 3: the row has no target"),
        ("id,note\n,x\n", "line 2: the row has no id"),
        ("id,x,x\na,1,2\n", "line 2: two columns give a value for 'x'"),
        ("id;n:double\na;1,250\n", "line 2: '1,250' under 'n:double' is not a number"),
        ("id,n:int\na,1.000\n", "'1.000' under 'n:int' is not a whole number"),
        ("id,n:int\na,1e999999999\n", "not a whole number"),
        ("id,d:date\na,01/02/2024\n", "not a date such as 2024-01-31"),
        ("id,j:json\na," + "[" * 5000 + "\n", "is not JSON"),
        ("from,to,type\na,b,Directed\nb,c,Directed\nc,d,Dirceted\n", "line 4: 'Dirceted'"),
        (b"id\n" + b"a\n" * 9000 + b"\xe9\n", "line 9002: the text is not valid UTF-8"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_bad_file_is_refused_with_its_cause(table, content, message):
    with pytest.raises(SourceError, match=r"^table\.csv") as refusal:
        table(content)

    assert message in str(refusal.value)


@pytest.mark.parametrize(
    "options",
    [
        {"type": "relaton"},
        {"source": "frm"},
        {"separator": "ab"},
        {"encoding": "hex"},
        {"encoding": "utf-16"},
        {"header-line": "0"},
        {"directed": "maybe"},
        {"columns": "a,b"},
    ],
    ids=str,
)
def test_a_wrong_option_is_refused(table, options):
    with pytest.raises(InvalidInput):
        table(CLEAN, **options)


def test_a_row_past_the_limit_is_refused(table, monkeypatch):
    monkeypatch.setattr(rows, "MAX_RECORD_BYTES", 50)
    with pytest.raises(SourceError, match="line 2: the row is longer than the limit"):
        table('id,note\na,"' + "line\n" * 20 + '"\n')


def test_salvage_keeps_the_good_rows_and_counts_the_rest(table):
    graph = table('id,n:int\na,1\nb,two\nc,3\nd,"4', salvage=True)

    assert list(graph.entities) == ["a", "c"]
    assert graph.warnings[0].startswith("Rows left out: 2. The first is table.csv, line 3")


def test_a_table_is_recognised_by_its_header_and_prose_is_not(tmp_path):
    table = save_file(tmp_path, CLEAN, "edges.txt")
    prose = save_file(tmp_path, "Name\nAda, and others\n", "notes.txt")

    assert format_of_files(inputs([table])).name == "csv"
    with pytest.raises(SourceError, match="not recognised"):
        format_of_files(inputs([prose]))
