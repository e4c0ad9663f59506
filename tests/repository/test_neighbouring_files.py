"""Sources and targets among files that have nothing to do with them."""

import gzip

import pytest

import stillframe
from tests.sources.files import contents, save
from tests.sources.rag_and_rdf_samples import graphrag_tables, parquet_files

TABLES = {"nodes.csv": "id,colour\na,red\nb,blue\n", "edges.csv": "source,target\na,b\n"}
BUDGET = {"budget.csv": "month,amount\n1,2\n"}


@pytest.fixture
def repo(tmp_path):
    with stillframe.open(tmp_path / ".stillframe") as repo:
        yield repo


@pytest.fixture
def tables(tmp_path):
    return save(tmp_path / "tables", TABLES)


def test_undoing_an_export_into_a_folder_leaves_it_as_it_was(repo, tables, tmp_path):
    repo.capture(tables, name="v1")
    others = {"edges.csv": "source,target\nx,y\n", "people.csv": "id\nq\n"}
    folder = save(tmp_path / "out", others | BUDGET)
    before = contents(folder)

    done = repo.export("v1", folder)
    assert contents(folder) == before | contents(tables)
    assert "people.csv" in done.warnings[0]

    assert repo.restore(done.safety).changes is None
    assert contents(folder) == before


def test_an_export_does_not_mix_two_graphrag_indexes(repo, tmp_path):
    whole = parquet_files(graphrag_tables(1))
    small = {"entities.parquet": parquet_files(graphrag_tables())["entities.parquet"]}
    repo.capture(save(tmp_path / "small", small), name="small")
    folder = save(tmp_path / "output", whole | {"stats.json": b"{}"})

    done = repo.export("small", folder)
    assert contents(folder) == small | {"stats.json": b"{}"}

    repo.restore(done.safety)
    assert contents(folder) == whole | {"stats.json": b"{}"}


@pytest.mark.parametrize("name", ["out.xlsx", "out.gexf", "-"])
def test_an_export_to_a_name_of_no_format_is_refused(repo, tables, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    repo.capture(tables / "edges.csv", name="v1")

    with pytest.raises(stillframe.InvalidInput) as refusal:
        repo.export("v1", name)
    assert refusal.value.hint
    assert not (tmp_path / name).exists()


def test_a_table_that_is_no_graph_is_neither_read_nor_removed(repo, tables):
    save(tables, BUDGET | {"logs.tar.gz": b"\x1f\x8bjunk", "new.ttl": ""})
    before = contents(tables)

    taken = repo.capture(tables, name="v1")
    assert taken.snapshot.counts["entities"] == 2
    assert "budget.csv" in taken.warnings[0]
    assert not repo.status()

    for name in TABLES:
        (tables / name).unlink()
    repo.restore("v1")
    assert contents(tables) == before


def test_a_folder_of_tables_with_other_headers_asks_for_their_columns(repo, tmp_path):
    folder = save(tmp_path / "calls", {"calls.csv": "caller,callee\na,b\n"})

    with pytest.raises(stillframe.InvalidInput, match="caller,callee"):
        repo.capture(folder)
    taken = repo.capture(folder, options={"source": "caller", "target": "callee"})
    assert (taken.snapshot.counts["relationships"], taken.warnings) == (1, ())


def test_a_member_whose_header_is_damaged_is_not_taken_for_a_stranger(repo, tables):
    repo.capture(tables, name="v1")
    repo.capture(save(tables, {"edges.csv": "source,target\nb,a\n"}), name="v2")
    save(tables, {"nodes.csv": "junk,colour\na,red\n"})

    for attempt in (repo.capture, repo.status):
        with pytest.raises(stillframe.InvalidInput, match=r"nodes\.csv"):
            attempt()

    with pytest.raises(stillframe.InvalidInput, match=r"nodes\.csv") as refusal:
        repo.revert("v2")
    assert "whole restore" in refusal.value.hint


@pytest.mark.parametrize("header", ["id", ":ID"])
def test_a_torn_gzip_is_named(repo, tmp_path, header):
    torn = gzip.compress(f"{header}\nb\n".encode())[:-12]
    tables = save(tmp_path / "in", {"nodes.csv": f"{header}\na\n", "more.csv.gz": torn})

    with pytest.raises(stillframe.InvalidInput, match=r"more\.csv\.gz is gzipped, and damaged"):
        repo.capture(tables)


def test_a_restore_names_the_files_that_drop_out_of_the_source(repo, tables):
    repo.capture(tables / "edges.csv", name="v1")
    repo.capture([tables / name for name in TABLES])

    (warning,) = repo.restore("v1").warnings
    assert warning.endswith("tables/nodes.csv.")


def test_a_folder_among_several_sources_is_said_to_be_fixed(repo, tables, tmp_path):
    more = save(tmp_path / "more", {"more.csv": "id\nc\n"})

    (warning,) = repo.capture([tables, more]).warnings
    assert "holds now" in warning


def test_an_archive_is_not_written_over_a_folder(repo, tables):
    repo.capture(tables, name="v1")

    with pytest.raises(stillframe.InvalidInput, match="tables is a folder"):
        repo.snapshots.download("v1", tables)
