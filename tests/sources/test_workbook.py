"""Node and edge sheets in Excel workbooks."""

import io
import re
import zipfile
from datetime import datetime

import pytest

import stillframe
from stillframe._errors import InvalidInput, SourceError
from tests.loose_files.merging import marked, written
from tests.sources.files import read, save_file
from tests.sources.histories import snap_each
from tests.support.outside import real_data

openpyxl = pytest.importorskip("openpyxl")

from tests.sources.workbooks import values, workbook  # noqa: E402

HEADER = ["Id", "Name", "born", "score"]
ADA, BO, CY = ([n, name, datetime(1815, n, 2), n + 0.5] for n, name in enumerate("ABC", 1))
DI = [4, " D & <d>", None, True]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "g.xlsx"


def parse(tmp_path, content, **options):
    return read(save_file(tmp_path, content, "g.xlsx"), "xlsx", **options)


def reverted(path, *versions, **settings):
    with snap_each(path, *versions, **settings) as repo:
        return repo.revert("s1")


def parts(content):
    archive = zipfile.ZipFile(io.BytesIO(content))
    return {name: archive.read(name) for name in archive.namelist()}


def with_results(content, *results):
    """Give the formulas saved results, as Excel does."""
    results, stream = iter(results), io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, text in parts(content).items():
            empty = rb"<v ?/>|<v></v>"
            archive.writestr(name, re.sub(empty, lambda _: b"<v>%d</v>" % next(results), text))
    return stream.getvalue()


def test_sheets_read_as_the_same_csv_files_do(tmp_path):
    nodes = [["People in 2024"], [], [None, *HEADER], [None, *ADA], [], [None, 2.0, "B"]]
    content = workbook(Notes=[["Ask Bo"]], Nodes=nodes, Edges=[["From", "To"], [1, "2"]], Empty=[])
    graph = parse(tmp_path, content)

    texts = {"n.csv": "Id,Name,born,score\n1,A,1815-01-02,1.5\n2,B,,\n", "e.csv": "From,To\n1,2\n"}
    assert graph.state == read([save_file(tmp_path, it, name) for name, it in texts.items()]).state
    assert "not compared: 'Notes'." in graph.warnings[0]
    assert "title: 'People in 2024'" in graph.warnings[1]
    assert parse(tmp_path, content, sheets="Nodes").size == (2, 0)
    with pytest.raises(InvalidInput, match="no sheet called 'Knots'"):
        parse(tmp_path, content, sheets="Knots")


def test_a_sheet_with_no_header():
    path = real_data("more-formats/py4cytoscape/disease.net.default.xlsx")
    graph = read(path)
    assert graph.size == (4, 5)
    assert graph.relationships["10 -[red]-> 20"]["properties"] == {"column 4": "other junk"}
    assert "taken as source, type, target" in graph.warnings[0]
    assert read(path, columns="source,colour,target,note").warnings == []


def test_a_formula_is_its_result_if_one_was_saved(tmp_path):
    content = workbook(Nodes=[["id", "n"], ["a", "=1+1"]])
    assert parse(tmp_path, with_results(content, 2)).entities["a"]["properties"] == {"n": "2"}

    graph = parse(tmp_path, content)
    assert graph.entities["a"]["properties"] == {"n": "=1+1"}
    assert "no result" in graph.warnings[0]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: b"id,name\n", "cannot be read as a workbook"),
        (lambda: workbook(Budget=[["item", "cost"], ["tea", 2]]), "no sheet has a header"),
        (lambda: workbook(N=[HEADER, [None, "Total"]]), "sheet 'N', row 2: the row has no id"),
    ],
)
def test_an_error_names_its_cause(tmp_path, content, cause):
    with pytest.raises(SourceError, match=cause):
        parse(tmp_path, content())


def test_a_revert_keeps_the_other_cells_sheets_and_formatting(path):
    def version(*rows):
        def adjust(book):
            book["Nodes"]["B1"].font = book["Nodes"]["D2"].font = openpyxl.styles.Font(bold=True)
            book["Nodes"].column_dimensions["B"].width = 40

        return workbook(adjust, Nodes=[HEADER, *rows], Notes=[["Ask Bo", len(rows)]])

    bad = [1, "A", "unknown", 0]
    last = version(bad, [3, "Later", *CY[2:]], [9, "Spam"], DI)
    reverted(path, version(ADA, BO, CY), version(bad, CY, [9, "Spam"]), last)

    assert values(path, "Nodes") == [HEADER, ADA, BO, [3, "Later", *CY[2:]], DI]
    sheet = openpyxl.load_workbook(path)["Nodes"]
    assert sheet["D2"].font.bold
    assert sheet.column_dimensions["B"].width == 40
    changed = parts(path.read_bytes()).items() ^ parts(last).items()
    assert {name for name, _ in changed} == {"xl/worksheets/sheet1.xml"}


def test_rows_stay_in_place_where_formulas_refer_to_them(path):
    def version(*rows):
        cells = [[id, n, f"=B{at}*2"] for at, (id, n) in enumerate(rows, 2)]
        content = workbook(Nodes=[["id", "n", "twice"], *cells])
        return with_results(content, *(2 * n for _, n in rows))

    first, bad = [("a", 1), ("b", 2), ("c", 3)], [("x", 9), ("a", 5), ("c", 3)]
    reverted(path, version(*first), version(*bad), version(*bad, ("d", 4)))

    expected = [["a", 1, "=B3*2"], ["c", 3, "=B4*2"], ["d", 4, "=B5*2"], ["b", 2, "=B6*2"]]
    assert values(path, "Nodes")[1:] == [[None] * 3, *expected]
    assert [row[2] for row in values(path, "Nodes", data_only=True)[2:]] == [2, 6, 8, 4]


@pytest.mark.parametrize(
    ("bad", "later"),
    [
        ([["id", "m"], ["a", 7]], [["id", "m"], ["a", 8]]),
        ([["id", "m", "x"], ["a", 7, 1]], [["id", "m", "x"], ["a", 8, 1]]),
        ([["id", "m", "n", "x"], ["a", 7, 1, 2]], [["id", "m", "n", "x"], ["a", 8, 1, 2]]),
    ],
    ids=["dropped", "renamed", "added"],
)
def test_a_change_of_columns_is_reverted(path, bad, later):
    first = [["id", "m", "n"], ["a", 7, 1]]
    reverted(path, *(workbook(Nodes=rows) for rows in (first, bad, later)))
    assert [[*filter(None, row)] for row in values(path, "Nodes")] == [first[0], ["a", 8, 1]]


def test_a_column_that_came_with_the_first_rows_goes_with_them(path):
    versions = [["id"]], [["id", "x"], ["a", 1]], [["id", "x"], ["a", 1], ["b"]]
    reverted(path, *(workbook(Nodes=rows) for rows in versions))
    assert [[*filter(None, row)] for row in values(path, "Nodes")] == [["id"], ["b"]]


def test_edges_with_no_header_are_reverted(path):
    rows = [[1, "red", 2], [2, "blue", 3], [3, "red", 1], [3, "green", 4]]
    versions = rows[:3], rows[1:3], [*rows[1:], [1, "blue", 3]]
    versions = [[rows[0], *it] for it in versions]
    reverted(path, *(workbook(Sheet=it) for it in versions))
    assert values(path, "Sheet") == [rows[0], *rows, [1, "blue", 3]]


def test_a_sheet_that_is_gone_is_not_guessed_at(path):
    last = workbook(Nodes=[HEADER, BO])
    with pytest.raises(InvalidInput, match="no sheet for"):
        reverted(
            path,
            workbook(Nodes=[HEADER, ADA], More=[HEADER, CY]),
            workbook(Nodes=[HEADER, ADA]),
            last,
        )
    assert path.read_bytes() == last


def test_two_workbooks_merge(tmp_path):
    rows = [ADA, BO], [ADA, [2, "Ours", *BO[2:]]], [BO, CY]
    sides = written(tmp_path, "g.xlsx", *(workbook(Nodes=[HEADER, *it]) for it in rows))
    (warning,) = stillframe.merge_file(*sides).warnings
    assert "Only the records" in warning
    assert values(sides[1], "Nodes") == [HEADER, [2, "Ours", *BO[2:]], CY]


def test_a_workbook_gets_no_conflict_markers(tmp_path):
    versions = [workbook(Nodes=[["id", "n"], ["a", n]]) for n in range(3)]
    assert marked(tmp_path, "g.xlsx", *versions) == versions[1]


def test_nodexl_sheets_go_by_their_vertices_and_not_their_row_numbers(tmp_path):
    edges = [[None, None, "Visual"], ["Vertex 1", "Vertex 2", "Color", "ID"], ["a", "b", "red", 3]]
    vertices = [[None, "Visual"], ["Vertex", "Color", "ID"], ["a", "red", 3], ["b", None, 4]]
    graph = parse(tmp_path, workbook(Edges=edges, Vertices=vertices))
    assert (set(graph.entities), set(graph.relationships)) == ({"a", "b"}, {"a -[]-> b"})
