"""After an erasure, the real LightRAG still answers from each version, without what was erased."""

import pytest

from stillframe._operations.capture import source_reader
from tests.erase.traces import everything_stored
from tests.lightrag.folders import knowledge, lightrag, poisoned_files, step, vectors

pytestmark = pytest.mark.long


@pytest.mark.parametrize("min_decoded_bytes", [1, 2**30], ids=["decoded", "plain"])
def test_a_text_goes_with_the_vectors_made_from_it(
    replay, repo, rag, monkeypatch, min_decoded_bytes
):
    monkeypatch.setattr(source_reader, "_MIN_DECODED_BYTES", min_decoded_bytes)
    replay("base", "bad", "asked")
    rows = [it for name in ("chunks", "entities") for it in vectors(rag, name).values()]
    made_from_it = [row["vector"] for row, _ in rows if "xyzzy" in row["content"]]

    receipt = repo.forget(text="xyzzy", with_source=True)

    stored = everything_stored(repo)
    assert receipt.ok and not receipt.dropped and poisoned_files(rag) == []
    assert b"xyzzy" not in stored and not any(it.encode() in stored for it in made_from_it)
    repo.restore("bad")
    assert poisoned_files(rag) == [] and "Mallory" in knowledge(rag)["entities"]
    if min_decoded_bytes == 1:
        (answers,) = lightrag(step(rag, "query", "Ada writes programs"))
        assert "Ada writes programs" in answers["mix"] and "xyzzy" not in str(answers)


def test_an_entity_goes_with_its_relations_and_their_rows(replay, repo, rag):
    replay("base", "bad", "good")

    receipt = repo.forget("Mallory", with_source=True)

    known = knowledge(rag)
    assert receipt.ok and not receipt.dropped and "documents:bad" in receipt.mentions
    assert len(known["vdb_entities"]) == len(known["entity_chunks"]) == len(known["entities"]) == 5
    assert (
        len(known["vdb_relationships"]) == len(known["relation_chunks"]) == len(known["relations"])
    )
    assert not any("Mallory" in it for it in known["relations"])


def test_a_document_goes_with_its_chunks_and_the_replies_about_them(replay, repo, rag):
    replay("base", "bad", "good")

    receipt = repo.forget("documents:bad", with_source=True)

    assert receipt.ok and not receipt.dropped and "entities:Mallory" in receipt.mentions
    assert not [it for it in poisoned_files(rag) if "chunks" in it or "doc" in it or "cache" in it]
