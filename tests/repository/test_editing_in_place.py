"""Which way a revert or a partial restore takes to change files, and what each way leaves alone."""

import gzip
import json
from dataclasses import replace

import pytest

import stillframe
from stillframe._sources import registry
from stillframe._sources.files.splicing import CannotSplice, TextEdit
from tests.sources.samples import SAMPLES
from tests.support.graphs import entities, write_graph

FIRST = "id,n,m\na,1,1\nb,1,1\nc,1.50,1\n"
SECOND = FIRST.replace("a,1,1", "a,2,1")
# The later edit is on the same line, so only a splice can take the first one back.
THIRD = FIRST.replace("a,1,1", "a,2,3")
REVERTED = FIRST.replace("a,1,1", "a,1,3")


@pytest.fixture
def repo(tmp_path):
    with stillframe.open(tmp_path / ".stillframe", mask_key="a key for these tests") as repo:
        yield repo


def history(repo, path, *texts, encode=str.encode, **options):
    """Capture each text in turn, as v1, v2 and so on."""
    for number, text in enumerate(texts, 1):
        path.write_bytes(encode(text))
        repo.capture(path, name=f"v{number}", **options)
    return path


def use_splicer(monkeypatch, name, splice):
    formats = registry.formats() | {name: replace(registry.format_named(name), splice=splice)}
    monkeypatch.setattr(registry, "format_named", formats.__getitem__)


def refuse(request):
    raise CannotSplice("it is too odd")


def test_a_revert_takes_back_the_comments_of_its_version_but_a_selection_does_not(repo, tmp_path):
    texts = "# one\na b\nc d\ne f\n", "# two\na b\ne f\n", "# two\na b\ne f\ng h\n"
    file = history(repo, tmp_path / "g.edges", *texts)

    repo.revert("v2", only="relationships")
    assert file.read_text() == "# two\na b\nc d\ne f\ng h\n"
    repo.revert("v2")
    assert file.read_text() == "# one\na b\nc d\ne f\ng h\n"
    assert not repo.revert("v2").applied


def test_text_that_cannot_be_taken_back_is_not_passed_over_in_silence(repo, tmp_path):
    history(repo, tmp_path / "g.edges", "# one\na b\n", "# two\na b\n", "# three\na b\n")
    result = repo.revert("v2")
    assert not result.applied
    assert "the same lines were edited later" in result.warnings[0]


@pytest.mark.parametrize("name", ["nodes.csv.gz", "nodes.csv"])
def test_a_gzipped_file_is_edited_and_stays_gzipped(repo, tmp_path, name):
    file = history(
        repo, tmp_path / name, FIRST, SECOND, THIRD, encode=lambda it: gzip.compress(it.encode())
    )
    repo.revert("v2")
    assert gzip.decompress(file.read_bytes()).decode() == REVERTED


def test_a_file_is_edited_in_place_without_originals_too(repo, tmp_path):
    file = history(repo, tmp_path / "nodes.csv", FIRST, SECOND, THIRD, records_only=True)
    assert repo.revert("v2").warnings == ()
    assert file.read_text() == REVERTED
    assert not repo.status()


def test_masked_values_outside_the_change_stay_real(repo, tmp_path):
    texts = (it.replace("b,1,1", "b,ann@example.org,1") for it in (FIRST, SECOND, THIRD))
    file = history(repo, tmp_path / "nodes.csv", *texts, mask=stillframe.Masking(patterns="email"))

    repo.revert("v2", allow_masked=True, safety_file=tmp_path / "copy")
    assert file.read_text() == REVERTED.replace("b,1,1", "b,ann@example.org,1")
    assert "ann@" not in repr(entities(repo))


def test_a_changed_key_field_is_one_edit_and_a_returning_entity_takes_no_id_in_use(repo, tmp_path):
    file = tmp_path / "g.json"

    def capture(name, links, **nodes):
        write_graph(file, links, **{id: {"code": code} for id, code in nodes.items()})
        repo.capture(file, name=name, key="code")

    capture("v1", [("n1", "n2"), ("n1", "n3")], n1="LGW", n2="ATL", n3="OSL")
    capture("v2", [("n1", "n2")], n1="XXX", n2="ATL")
    capture("v3", [("n1", "n2"), ("n3", "n2")], n1="XXX", n2="ATL", n3="DOV")

    assert repo.revert("v2").warnings == ()
    graph = json.loads(file.read_text())
    ids = {it["code"]: it["id"] for it in graph["nodes"]}
    returned = ids.pop("OSL")
    assert ids == {"LGW": "n1", "ATL": "n2", "DOV": "n3"}
    assert returned not in ids.values()
    links = sorted((it["source"], it["target"]) for it in graph["links"])
    assert links == [("n1", "n2"), ("n1", returned), ("n3", "n2")]


def test_files_of_a_folder_come_and_go_and_the_others_are_not_written(repo, tmp_path):
    folder = tmp_path / "tables"
    folder.mkdir()
    (folder / "nodes.csv").write_text(FIRST)
    (folder / "old.csv").write_text("source,target\na,b\n")
    repo.capture(folder)
    (folder / "old.csv").unlink()
    (folder / "new.csv").write_text("source,target\nb,c\n")
    repo.capture(name="v2")
    (folder / "nodes.csv").write_text(THIRD)

    result = repo.revert("v2")
    assert (result.written, result.removed) == (
        (str(folder / "old.csv"),),
        (str(folder / "new.csv"),),
    )
    assert (folder / "old.csv").read_text() == "source,target\na,b\n"


@pytest.mark.parametrize("splice", [refuse, lambda request: {"nodes.csv": [TextEdit(7, 8, b"z")]}])
def test_where_a_splice_fails_the_file_is_built_anew_with_a_warning(
    repo, tmp_path, monkeypatch, splice
):
    file = history(repo, tmp_path / "nodes.csv", FIRST, SECOND, THIRD)
    use_splicer(monkeypatch, "csv", splice)

    (warning,) = repo.revert("v2").warnings
    assert "nodes.csv is written anew" in warning
    assert file.read_text().split() == REVERTED.split()
    assert sorted(it.name for it in tmp_path.iterdir()) == [".stillframe", "nodes.csv"]


def test_building_anew_needs_lossy_if_it_would_change_a_digit(repo, tmp_path, monkeypatch):
    def text(n, m):
        node = f'{{"id": "a", "n": {n}, "m": {m}, "x": 12345678901234567.89}}'
        return f'{{"nodes": [{node}], "links": []}}'

    file = history(repo, tmp_path / "g.json", text(1, 1), text(2, 1), text(2, 3))
    use_splicer(monkeypatch, "node-link", refuse)

    with pytest.raises(stillframe.DataLoss) as refusal:
        repo.revert("v2")
    assert "it is too odd" in refusal.value.losses[0]
    assert file.read_text() == text(2, 3)
    assert repo.revert("v2", lossy=True).applied


def test_only_the_changed_parquet_table_is_written(repo, tmp_path):
    pytest.importorskip("pyarrow")
    folder = tmp_path / "output"
    folder.mkdir()
    for name in ("First", "Second"):
        for file, content in SAMPLES["graphrag"].make(name).items():
            (folder / file).write_bytes(content)
        repo.capture(folder, name=name)

    result = repo.revert("Second", only="entities", lossy=True)
    assert result.written == (str(folder / "entities.parquet"),)


@pytest.mark.parametrize("only", [(), "a"])
def test_a_restore_writes_where_its_snapshot_was_taken_with_or_without_a_selection(
    repo, tmp_path, only
):
    first = history(repo, tmp_path / "a.csv", FIRST)
    first.write_text(SECOND)
    (second := tmp_path / "b.csv").write_text(THIRD)
    repo.capture(second)

    result = repo.restore("v1", only=only)
    assert result.target == (str(first),)
    assert "now follows a.csv" in result.warnings[0]
    assert (first.read_text(), second.read_text()) == (FIRST, THIRD)
