"""A revert, a merge or a partial restore keeps LanceDB in step with GraphRAG's tables."""

import sys

import pytest

import stillframe
from tests.cli.running import Shell
from tests.graphrag.folders import (
    embed,
    files_of,
    out_of_step,
    rows_of,
    search,
    store_of,
    titles,
)


def entity(**cells):
    """Return an edit of ADA's row."""
    return lambda tables: tables["entities"][0].update(cells)


@pytest.mark.long
@pytest.mark.parametrize(
    ("suffix", "release", "runs"),
    [
        ("csv", 3, (0, 0, 0)),
        ("csv", 3, (1, 2, 3)),
        ("parquet", 3, (0, 0, 0)),
        ("parquet", 2, (1, 2, 3)),
    ],
)
def test_a_revert_takes_out_a_document_and_its_vectors(snap, repo, output, suffix, release, runs):
    for count, run in enumerate(runs, 1):
        snap(*("base", "bad", "good")[:count], suffix=suffix, release=release, run=run)
    before = files_of(output)
    kept = [it for it in rows_of(output, "entities") if it["title"] in ("ENGINE", "BABBAGE")]

    repo.revert("bad", dry_run=True)
    assert files_of(output) == before
    result = repo.revert("bad")

    assert (result.losses, result.warnings) == ((), ())
    assert titles(output) == ["ADA", "ENGINE", "BABBAGE"]
    assert rows_of(output, "entities")[1:] == kept
    assert "oison" not in str([rows_of(output, "entities"), rows_of(output, "text_units")])
    assert out_of_step(output) == []
    assert not repo.status()

    store_of(output, "entities").add([{"id": "new", "vector": embed(["New"])[0]}])
    assert search(output, "entities", "New")[0]["id"] == "new"
    repo.restore(result.safety.id)
    assert files_of(output) == before


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_partial_restore_brings_back_a_row_with_its_vector(snap, repo, output, suffix):
    snap("base", "good", suffix=suffix)
    snap("base", "bad", suffix=suffix, run=1)

    assert not repo.restore("good", only="BABBAGE").warnings
    assert sorted(titles(output)) == ["ADA", "BABBAGE", "ENGINE", "MALLORY"]
    assert len({it["human_readable_id"] for it in rows_of(output, "entities")}) == 4
    assert out_of_step(output) == []


@pytest.mark.long
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_merge_brings_the_vectors_of_the_other_timeline(snap, repo, output, tmp_path, suffix):
    snap("base", suffix=suffix)
    repo.timelines.fork("other")
    with stillframe.open(tmp_path / ".stillframe", timeline="other") as other:
        snap("base", "good", suffix=suffix, run=1, on=other)
    snap("base", "bad", suffix=suffix, run=2)

    assert not repo.merge("other").warnings
    assert sorted(titles(output)) == ["ADA", "BABBAGE", "ENGINE", "MALLORY"]
    assert out_of_step(output) == []
    ids = {row["title"]: row["id"] for row in rows_of(output, "entities")}
    (unit,) = (it for it in rows_of(output, "text_units") if it["id"] == "unit-good")
    assert ids["BABBAGE"] in unit["entity_ids"]
    assert ids["ENGINE"] in unit["entity_ids"]


def test_a_text_that_was_never_embedded_is_approximate_or_embedded_anew(snap, repo, output):
    for name, text in (("one", "a\nb\nc"), ("two", "X\nb\nc"), ("three", "X\nb\nY")):
        snap("base", edit=entity(description=text), name=name, release=2)
    before = files_of(output)

    with pytest.raises(stillframe.InvalidInput, match="stored vectors have 8"):
        repo.revert("two", embed=lambda texts: [[1.0]] * len(texts))
    assert files_of(output) == before

    (warning,) = repo.revert("two").warnings
    assert "approximate" in warning
    assert "ADA" in warning
    assert out_of_step(output) == ["ADA:a\nb\nY"]

    repo.restore("three")
    assert not repo.revert("two", embed=embed).warnings
    assert out_of_step(output) == []


def test_a_vector_of_another_model_is_not_passed_off_as_exact(snap, repo):
    snap("base", "good", model=lambda texts: embed(it + "?" for it in texts))
    snap("base")
    assert "approximate" in repo.restore("good", only="BABBAGE").warnings[0]


def test_a_field_that_is_not_embedded_changes_only_its_cell(snap, repo, output):
    snap("base")
    snap("base", "good", edit=entity(type="WRONG"))
    before = files_of(output)

    repo.restore("base", field="type", only="ADA")
    assert files_of(output) == {
        path: data.replace(b"WRONG", b"THING") for path, data in before.items()
    }


def test_without_lancedb_the_tables_alone_need_lossy(snap, repo, output, monkeypatch):
    snap("base")
    snap("base", "bad")
    snap("base", "bad", "good")
    before, store = files_of(output), files_of(output / "lancedb")
    monkeypatch.setitem(sys.modules, "lancedb", None)

    with pytest.raises(stillframe.DataLoss) as refusal:
        repo.revert("bad")
    assert "lancedb is not installed" in refusal.value.losses[0]
    assert files_of(output) == before

    repo.revert("bad", lossy=True)
    assert "MALLORY" not in titles(output)
    assert files_of(output / "lancedb") == store


@pytest.mark.parametrize(
    ("how", "approximate"), [({"records_only": True}, 1), ({"key": ["description"]}, 0)]
)
def test_a_revert_with_a_key_or_without_originals(snap, repo, output, how, approximate):
    snap("base", name="first")
    repo.capture(output, **how)
    snap("base", "bad")
    snap("base", "bad", "good")

    result = repo.revert("bad")
    assert "MALLORY" not in titles(output)
    assert len(result.warnings) == len(out_of_step(output)) == approximate


def test_the_command_counts_the_files_of_the_store(snap, repo, tmp_path, monkeypatch, capsys):
    for count in (1, 2, 3):
        snap(*("base", "bad", "good")[:count])
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("STILLFRAME_REPO", raising=False)

    said = Shell(capsys)("revert", "bad", "--yes").out
    written = [it for it in said.splitlines() if it.startswith("Wrote")]
    of_store = [it for it in written if "lancedb" in it]
    assert of_store and all(" files in " in it and it.endswith(".lance") for it in of_store)
