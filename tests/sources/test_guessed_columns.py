"""A table with no header keeps the columns that were guessed for it, whatever edits follow."""

import pytest

import stillframe
from stillframe._errors import SourceError
from tests.loose_files.merging import written
from tests.sources.histories import snap_each

pytest.importorskip("openpyxl")

from tests.sources.workbooks import values, workbook

NAMES = ["g.xlsx", "g.csv", "g.txt"]
# This row alone makes the others look like a graph.
LINK = ["bo", "taught", "cy"]
ADA, DI, ED = ["ada", "knows", "bo"], ["di", "met", "eve"], ["ed", "saw", "flo"]
# The number in the middle stops a table from being taken for triples.
ODD = ["gus", "7", "hal"]


def content(name, rows):
    if name.endswith(".xlsx"):
        return workbook(Sheet=rows)
    separator = "," if name.endswith(".csv") else "\t"
    return "".join(separator.join(row) + "\n" for row in rows).encode()


def rows_of(path):
    if path.suffix == ".xlsx":
        return [[*filter(None, row)] for row in values(path, "Sheet")]
    return [line.replace(",", "\t").split("\t") for line in path.read_text().splitlines()]


def history(path, *versions):
    return snap_each(path, *(content(path.name, rows) for rows in versions))


def edges(diff):
    return sorted(it.key for it in diff if it.collection == "relationships")


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("later", [[ADA, ED], [ADA, LINK, ED, ODD]], ids=["apart", "number"])
def test_a_later_edit_does_not_stop_a_revert(tmp_path, name, later):
    path = tmp_path / name
    with history(path, [ADA, DI, LINK, ED], [ADA, LINK, ED], later) as repo:
        assert len(edges(repo.diff("s1", "s2"))) == 1
        repo.revert("s1")
        assert rows_of(path) == [ADA, DI, *later[1:]]
        assert repo.capture([path]).version is None


@pytest.mark.parametrize("name", NAMES)
def test_a_revert_may_leave_rows_that_would_not_be_guessed(tmp_path, name):
    path = tmp_path / name
    with history(path, [ADA, LINK], [ADA, DI], [ADA, LINK, DI], [ADA, LINK, DI, ED]) as repo:
        repo.revert("s2")
        assert rows_of(path) == [ADA, DI, ED]
        assert not repo.status()


def test_pairs_do_not_turn_into_triples(tmp_path):
    path = tmp_path / "g.xlsx"
    first, noted = [["a", "b", "x"], ["b", "c", "y"], ["d", "e", "z"]], ["f", "g", "a"]
    with history(path, first, first[:2], [*first[:2], noted]) as repo:
        assert edges(repo.diff("s1", "s2")) == ["f -[]-> g"]
        repo.revert("s1")
    assert sorted(rows_of(path)) == [*first, noted]


def test_a_new_column_is_guessed_afresh_and_the_option_wins(tmp_path):
    path = tmp_path / "g.xlsx"
    with history(path, [["ada", "bo"], ["bo", "cy"]], [ADA, LINK]) as repo:
        assert "taken as source, type, target" in repo.capture([path]).warnings[0]
        assert not repo.capture([path], options={"columns": "source,note,target"}).warnings


@pytest.mark.parametrize("name", ["g.xlsx", "g.csv"])
def test_a_column_that_is_put_in_front_is_not_taken_for_the_sources(tmp_path, name):
    path = tmp_path / name
    with history(path, [ADA, LINK]) as repo:
        path.write_bytes(content(name, [["r0", *ADA], ["r1", *DI]]))
        with pytest.raises(SourceError, match="header"):
            repo.capture([path])


def test_a_remark_beside_a_row_keeps_the_guess(tmp_path):
    versions = [ADA, LINK, DI], [ADA, DI, [*ED, "check this"]], [ADA, DI, ED]
    with history(tmp_path / "g.xlsx", *versions) as repo:
        assert edges(repo.diff("s0", "s1")) == ["bo -[taught]-> cy", "ed -[saw]-> flo"]
        assert edges(repo.diff("s1", "s2")) == ["ed -[saw]-> flo"]


def test_a_guessed_sheet_beside_another_is_not_dropped(tmp_path):
    versions = (workbook(Nodes=[["id"], ["ada"]], Sheet=it) for it in ([ADA, LINK], [ADA]))
    with snap_each(tmp_path / "g.xlsx", *versions) as repo:
        assert edges(repo.diff("s0", "s1")) == ["bo -[taught]-> cy"]


def test_a_guess_does_not_pass_to_another_file(tmp_path):
    with history(tmp_path / "g.csv", [ADA, LINK]) as repo:
        (tmp_path / "h.csv").write_text("who,age,city\nada,36,London\n")
        with pytest.raises(SourceError, match="no header"):
            repo.capture([tmp_path / "h.csv"])


@pytest.mark.parametrize("name", ["g.xlsx", "g.txt"])
@pytest.mark.parametrize("nodes", ["abc", "123"])
def test_weighted_pairs_that_replace_triples_are_read_as_pairs(tmp_path, name, nodes):
    a, b, c = nodes
    with history(tmp_path / name, [ADA, LINK], [[a, b, "0.5"], [b, c, "2"]]) as repo:
        added = edges(it for it in repo.diff("s0", "s1") if it.old is None)
    assert added == [f"{a} -[]-> {b}", f"{b} -[]-> {c}"]


@pytest.mark.parametrize("name", ["g.xlsx", "g.csv"])
def test_a_table_that_cannot_be_triples_is_refused_after_triples(tmp_path, name):
    path, people = tmp_path / name, [["who", "age", "city"], ["ada", "36", "X"], ["bo", "4", "Y"]]
    with history(path, [ADA, LINK]) as repo:
        path.write_bytes(content(name, people))
        with pytest.raises(SourceError, match="header"):
            repo.capture([path])


@pytest.mark.parametrize("name", NAMES)
def test_triples_may_come_to_end_mostly_in_numbers(tmp_path, name):
    ages = [[who, "age", "36"] for who in ("ada", "bo", "cy")]
    with history(tmp_path / name, [ADA, LINK], [ADA, LINK, *ages]) as repo:
        assert edges(repo.diff("s0", "s1")) == [f"{who} -[age]-> 36" for who, _, _ in ages]


def test_a_large_file_keeps_its_columns(tmp_path):
    rows = [[f"n{it}", "before", f"n{it + 1}"] for it in range(14_000)]
    with history(tmp_path / "g.csv", rows, [ODD, *rows]) as repo:
        assert edges(repo.diff("s0", "s1")) == ["gus -[7]-> hal"]


@pytest.mark.parametrize("name", NAMES)
def test_loose_files_are_read_as_the_first_is(tmp_path, name):
    versions = [ADA, LINK, DI], [ADA, DI, ODD], [ED, ADA, LINK, DI]
    sides = written(tmp_path, name, *(content(name, it) for it in versions))
    removed, added = edges(stillframe.diff_files(*sides[:2]))
    assert removed == "bo -[taught]-> cy" and added.endswith("-> hal")
    stillframe.merge_file(*sides)
    assert rows_of(sides[1]) == [ED, ADA, DI, ODD]


@pytest.mark.parametrize("name", NAMES)
def test_forgetting_a_row_keeps_the_file(tmp_path, name):
    path = tmp_path / name
    with history(path, [ADA, LINK, DI]) as repo:
        repo.forget(only=["entities:cy"])
        path.unlink()
        repo.restore("s0")
    assert rows_of(path) == [ADA, DI]
