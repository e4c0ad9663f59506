"""The XML and JSON formats through capture, export, revert and restore."""

import gzip
import json

import networkx as nx
import pytest

import stillframe
from tests.sources.files import save_file
from tests.sources.test_graphml import RICH
from tests.sources.test_mcp_memory import LINES, TEXT
from tests.support.outside import real_data

FORMATS = ["stillframe", "graphml", "node-link", "mcp-memory", "apoc"]


@pytest.fixture
def repo(tmp_path):
    with stillframe.open(tmp_path / ".stillframe") as opened:
        yield opened


def state_of(repo, path):
    return repo.capture([path]).snapshot.state


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "carriers"),
    [
        ("apoc-academy/all.json", FORMATS),
        ("mcp-mindstrike/v1/memory.jsonl", FORMATS),
        ("nodelink-d3/miserables.json", FORMATS),
        ("yed-kastle/weighted-graph.graphml", FORMATS[:3]),
    ],
)
def test_an_export_has_the_same_state_or_is_refused(tmp_path, repo, name, carriers):
    original = state_of(repo, real_data(name))
    repo.snapshots.create("original")

    for format in FORMATS:
        target = tmp_path / f"{format}.gz"
        if format in carriers:
            repo.export("original", target, format=format)
            assert state_of(repo, target) == original, format
        else:
            with pytest.raises(stillframe.DataLoss):
                repo.export("original", target, format=format)
            assert not target.exists()


def test_real_memory_has_four_more_of_each_and_nothing_modified(repo):
    for version in ("v1", "v2"):
        repo.capture([real_data(f"mcp-mindstrike/{version}/memory.jsonl")])
        repo.snapshots.create(version)

    summary = repo.diff("v1", "v2").summary
    for counts in (summary["entities"], summary["relationships"]):
        assert (counts.added, counts.removed, counts.modified) == (4, 0, 0)


def test_a_format_that_would_merge_two_nodes_refuses(tmp_path, repo):
    repo.capture(
        [save_file(tmp_path, '{"nodes": [{"id": 1}, {"id": "1"}], "links": []}', "g.json")]
    )
    with pytest.raises(stillframe.DataLoss):
        repo.export("head", tmp_path / "g.graphml")


def test_restoring_over_a_torn_memory_works_and_keeps_its_bytes(tmp_path, repo):
    path = save_file(tmp_path, TEXT, "memory.jsonl")
    repo.capture([path])
    repo.snapshots.create("good")

    torn = save_file(tmp_path, TEXT + '{"type":"ent', "memory.jsonl").read_bytes()
    with pytest.raises(stillframe.SourceError, match="line 5"):
        repo.capture([path])

    safety = repo.restore("good").safety
    assert path.read_bytes() == TEXT.encode()
    repo.export(safety.id, tmp_path / "torn.jsonl")
    assert (tmp_path / "torn.jsonl").read_bytes() == torn


def test_an_entity_named_twice_is_kept_twice_with_a_warning(tmp_path, repo):
    content = TEXT + json.dumps(LINES[0] | {"observations": ["other"]})
    captured = repo.capture(
        [save_file(tmp_path, gzip.compress(content.encode()), "memory.jsonl.gz")]
    )

    assert captured.snapshot.counts["entities"] == 3
    assert any("Ada" in warning and "entit" in warning for warning in captured.warnings)


def test_a_revert_rewrites_graphml_with_all_its_structure(tmp_path, repo):
    first, second = RICH.replace("Café", "Bar"), RICH.replace("41", "42")
    expected = state_of(repo, save_file(tmp_path, second, "g.graphml"))
    for text in (RICH, first, first.replace("41", "42")):
        repo.capture([save_file(tmp_path, text, "g.graphml")])

    repo.revert("head~1")
    assert state_of(repo, tmp_path / "g.graphml") == expected


def test_networkx_opens_memory_that_was_exported_to_graphml(tmp_path, repo):
    repo.capture([real_data("mcp-mindstrike/v1/memory.jsonl")])
    repo.export("head", tmp_path / "memory.graphml")
    assert nx.read_graphml(tmp_path / "memory.graphml").number_of_edges() == 19
