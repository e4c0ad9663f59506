"""The drivers, run by a real git."""

import gzip
import os
import subprocess

import pytest

import stillframe
from tests.loose_files.merging import MARKER, merged, written

BASE, OURS, THEIRS = (b"id,p,q\na,%d,%d\n" % it for it in ((1, 1), (2, 1), (1, 3)))


def test_installing_twice_adds_nothing_and_the_users_lines_win(git):
    path = git.folder / ".gitattributes"
    path.write_bytes(b"big.ttl merge=lfs")
    git.install()
    git.install("my data/*.csv")
    first = path.read_bytes()
    git.install()
    git.install("my data/*.csv")

    assert path.read_bytes() == first
    found = git("check-attr", "merge", "big.ttl", "a.ttl", "my data/a.csv", "package.json")
    assert [it.split()[-1] for it in found.splitlines()] == [
        "lfs",
        "stillframe",
        "stillframe",
        "unspecified",
    ]


def test_installing_outside_git_is_refused(shell, tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    assert "no working tree" in shell("git", "install", status=2).err
    assert not list(tmp_path.iterdir())


@pytest.mark.long
def test_diff_and_log_show_records_of_changed_added_and_deleted_files(git):
    git.install("*.csv")
    git.commit("-my graph.csv", BASE)
    git.commit("-my graph.csv", OURS)
    assert 'p  "1" → "2"' in git("diff", "HEAD~1").replace("1 → 2", '"1" → "2"')
    assert "\n+    p " in git("show")

    (git.folder / "-my graph.csv").rename(git.folder / "other.txt")
    (git.folder / "new.csv").write_bytes(b"id\nz\n")
    git("add", "new.csv")
    shown = git("diff", "HEAD")
    assert "\n- a" in shown
    assert "\n+ z" in shown


def test_gzipped_files_merge(git):
    git.install("*.csv.gz")
    result, _ = git.merge("-it's.csv.gz", *map(gzip.compress, (BASE, OURS, THEIRS)))
    assert gzip.decompress(result) == b"id,p,q\na,2,3\n"


def test_a_file_that_both_sides_add_is_merged(git):
    git.install("*.csv")
    result, _ = git.merge("g.csv", None, b"id,p\na,1\nb,1\n", b"id,p\nb,2\nc,1\n", status=1)
    assert MARKER.findall(result) == [(b"b,1\n", b"b,2\n")]
    assert MARKER.sub(b"", result) == b"id,p\na,1\nc,1\n"


@pytest.mark.long
def test_a_file_that_does_not_parse_is_left_to_git(git):
    git.install("*.graphml")
    texts = (b"<graphml>\n%d\n-\n-\n%d\n" % it for it in ((1, 1), (2, 1), (1, 3)))
    result, said = git.merge("g.graphml", *texts)
    assert result == b"<graphml>\n2\n-\n-\n3\n"
    assert "git's own merge" in said
    assert "\n+3\n" in git("diff", "HEAD~1")


@pytest.mark.long
def test_bases_that_conflict_lose_no_record(git):
    """Git merges several bases first, and leaves markers that a table's reader takes for rows."""
    git.install("*.csv")
    table = b"id,p\na,%d\nb,%d\nc,%d\n"
    git.commit("g.csv", table % (0, 0, 0))
    git("checkout", "-b", "other")
    git.commit("g.csv", table % (1, 0, 0))
    git("checkout", "main")
    git.commit("g.csv", table % (2, 0, 0))
    git("merge", "--no-edit", "-s", "ours", "other")
    git("checkout", "other")
    git("merge", "--no-edit", "-s", "ours", "main~1")
    git("checkout", "main")

    git("merge", "--no-edit", "other", status=1)
    assert MARKER.findall((git.folder / "g.csv").read_bytes()) == [(b"a,2\n", b"a,1\n")]


def test_markers_are_not_merged_as_rows(tmp_path):
    unresolved = b"id,p,q\n<<<<<<< HEAD\na,1,1\n=======\na,1,3\n>>>>>>> other\n"
    paths = written(tmp_path, "g.csv", BASE, OURS, unresolved)
    with pytest.raises(stillframe.SourceError, match="theirs has conflict markers"):
        stillframe.merge_file(*paths)
    assert paths[1].read_bytes() == OURS


def test_markers_that_every_version_quotes_are_content(tmp_path):
    quoting = b'z,1,"\n<<<<<<< HEAD\n1\n=======\n2\n>>>>>>> other\n"\n'
    result = merged(tmp_path, "g.csv", *(it + quoting for it in (BASE, OURS, THEIRS)))
    assert result.encode() == b"id,p,q\na,2,3\n" + quoting


@pytest.mark.long
def test_the_diff_of_an_unresolved_file_marks_only_the_conflict(git):
    git.install("*.csv")
    git.merge("g.csv", BASE, OURS, b"id,p,q\na,3,1\n", status=1)
    changed = [it[2:].strip() for it in git("diff").splitlines()[5:] if it[:2].strip()]
    assert changed == ["<<<<<<< ours", 'p "2"', "=======", 'p "3"', ">>>>>>> theirs"]
    assert "\n+<<<<<<< ours\n a,2,1\n" in git("diff", "HEAD")


@pytest.mark.long
def test_a_parquet_table_merges_by_cell(git):
    pyarrow = pytest.importorskip("pyarrow")
    parquet = pytest.importorskip("pyarrow.parquet")

    def table(p, q):
        sink = pyarrow.BufferOutputStream()
        entity = {"id": "1", "human_readable_id": 0, "title": "A", "type": "T", "description": ""}
        parquet.write_table(
            pyarrow.Table.from_pylist([entity | {"degree": p, "frequency": q}]), sink
        )
        return sink.getvalue().to_pybytes()

    git.install("*.parquet")
    result, _ = git.merge("entities.parquet", table(1, 1), table(2, 1), table(1, 3))
    found, wanted = (parquet.read_table(pyarrow.BufferReader(it)) for it in (result, table(2, 3)))
    assert found.equals(wanted)


def test_records_that_cannot_be_spliced_are_left_as_a_conflict(git):
    def graph(x, y):
        return (
            '<gexf xmlns="http://gexf.net/1.3" xmlns:viz="http://gexf.net/1.3/viz"><graph><nodes>'
            f'<node id="a"><viz:position x="{x}" y="{y}"/></node></nodes></graph></gexf>\n'
        ).encode()

    versions = graph(1, 1), graph(2, 1), graph(1, 3)
    git.install("*.gexf")
    result, said = git.merge("g.gexf", *versions, status=1)
    assert result == b"<<<<<<< ours\n%b=======\n%b>>>>>>> theirs\n" % versions[1:]
    assert "cannot be written in place" in said

    paths = [git.folder / side / "g.gexf" for side in ("base", "ours", "theirs")]
    for path, data in zip(paths, versions, strict=True):
        path.parent.mkdir()
        path.write_bytes(data)
    with pytest.raises(stillframe.DataLoss):
        stillframe.merge_file(*paths)
    assert paths[1].read_bytes() == versions[1]


def test_a_pager_that_quits_is_no_failure_of_the_driver(git):
    git.install("*.csv")
    git.commit("g.csv", BASE)
    (git.folder / "g.csv").write_bytes(OURS)

    reading_end, writing_end = os.pipe()
    os.close(reading_end)
    with open(writing_end, "wb") as closed_pipe:  # noqa: PTH123
        done = subprocess.run(
            ["git", "diff"], cwd=git.folder, stdout=closed_pipe, stderr=subprocess.PIPE
        )
    assert done.stderr == b""


@pytest.mark.long
def test_a_key_in_the_attributes_identifies_rows_that_were_renumbered(git):
    for key in ("full name", "p", "full name"):
        git.install("*.csv", "--key", key)
    attributes = (git.folder / ".gitattributes").read_bytes()
    git.install("*.csv")
    assert (git.folder / ".gitattributes").read_bytes() == attributes

    head = b"id,full name,p\n"
    base, ours, theirs = b"1,Ada,x\n2,Bob,y\n", b"2,Ada,x\n1,Bob,y\n", b"1,Ada,z\n2,Bob,y\n"
    result, _ = git.merge("g.csv", head + base, head + ours, head + theirs)

    assert result == head + b"2,Ada,z\n1,Bob,y\n"
    assert "No record differs" in git("diff", "HEAD~2", "HEAD~1")
