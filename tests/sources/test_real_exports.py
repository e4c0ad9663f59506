"""Real graphs go to every other format with an empty diff, or are refused with the loss named."""

import os

import pytest

import stillframe
from stillframe._errors import DataLoss
from tests.support.outside import real_data

pytestmark = pytest.mark.long

TARGETS = {
    "stillframe": "graph.jsonl",
    "graphml": "graph.graphml",
    "node-link": "graph.json",
    "mcp-memory": "memory.jsonl",
    "csv": "tables",
}
LOTR = "gephi-lotr/ontology.csv gephi-lotr/networks-id-{}.csv"
SOURCES = {
    "air-routes-csv/2020-02": "csv",
    "edgelist-flights/flights-airport.csv": "csv",
    LOTR.format("volume1"): "csv",
    LOTR.format("volume2"): "csv",
    LOTR.format("3books"): "csv",
    "tinkerpop/grateful-dead.xml": "graphml",
    "gephi-graphology/miserables.graphml": "graphml",
    "yed-kastle/AgeRecord.graphml": "graphml",
    "yed-kastle/weighted-graph.graphml": "graphml",
    "lightrag-stavidphan/graph_chunk_entity_relation.graphml": "graphml",
    "mcp-mindstrike/v1/memory.jsonl": "mcp-memory",
    "mcp-mindstrike/v2/memory.jsonl": "mcp-memory",
    "nodelink-d3/miserables.json": "node-link",
}
if os.environ.get("STILLFRAME_TORTURE"):
    SOURCES["air-routes-csv/2021-08"] = "csv"


def changed_collections(diff):
    summary = diff.summary.items()
    return {name for name, each in summary if each.added or each.removed or each.modified}


@pytest.mark.parametrize("source", SOURCES)
def test_a_real_graph_survives_export_or_the_loss_is_reported(tmp_path, source):
    with stillframe.open(tmp_path / ".stillframe") as repo:
        repo.capture([real_data(part) for part in source.split()], format=SOURCES[source])
        repo.snapshots.create("source")

        for format, name in TARGETS.items():
            if format == SOURCES[source]:
                continue

            target, losses = tmp_path / name, ()
            try:
                repo.export("source", target, format=format)
            except DataLoss as refusal:
                losses = refusal.losses
                assert losses
                assert not target.exists()
                repo.export("source", target, format=format, lossy=True)

            repo.capture([target])
            changed = changed_collections(repo.diff("source", "head"))
            assert bool(changed) == bool(losses), (format, losses)

            if format == "stillframe":
                assert not changed
            elif format in ("csv", "node-link"):
                assert not changed & {"entities", "relationships"}, (format, losses)
