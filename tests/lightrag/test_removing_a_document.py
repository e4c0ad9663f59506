"""A revert leaves what the real LightRAG would have had, if it had never seen the document."""

import asyncio
import subprocess
import sys
from pathlib import Path

import pytest

import stillframe
from stillframe import Conflict, InvalidInput
from tests.lightrag import real_library
from tests.lightrag.folders import (
    BAD,
    QUERY,
    files_of,
    knowledge,
    lightrag,
    poisoned_files,
    put,
    step,
    store,
    vectors,
)
from tests.lightrag.real_library import embed

pytestmark = pytest.mark.long


def command(folder, *arguments):
    line = [sys.executable, "-m", "stillframe", *arguments]
    done = subprocess.run(line, cwd=folder, text=True, capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def test_lightrag_finds_only_the_good_text_after_a_revert_and_goes_on(replay, stages, rag):
    replay("base", "bad", "good")
    put(stages / "asked", rag)
    assert all("xyzzy" in it for it in answers_in(rag))

    assert "approximate" in command(rag.parent, "revert", "bad")
    assert poisoned_files(rag) == []
    assert knowledge(rag) == knowledge(stages / "clean")

    answers, _, again, *deleted = lightrag(
        step(rag, "query", QUERY),
        step(rag, "insert", {"bad": BAD}),
        step(rag, "query", "Mallory"),
        step(rag, "delete", "bad"),
        step(rag, "delete", "good"),
    )
    assert len(answers) == 5
    assert all("notes" in it and "xyzzy" not in it for it in answers.values())
    assert all("Mallory" in it for it in again.values())
    assert deleted == ["success", "success"]
    assert set(knowledge(rag)["entities"]) == {"Ada", "Babbage", "Turing"}


def answers_in(folder):
    entries = store(folder, "llm_response_cache").values()
    answers = [it["return"] for it in entries if it["cache_type"] == "query"]
    assert answers
    return answers


def test_a_diff_says_which_document_came(replay, repo):
    replay("base", "bad")
    diff = repo.diff("base", "bad")

    assert [(it.key, it.change) for it in diff if it.collection == "documents"] == [
        ("bad", "added")
    ]
    assert (diff.summary["chunks"].added, diff.summary["entity_vectors"].added) == (1, 3)
    assert diff.summary["entity_vectors"].unchanged == 1


@pytest.mark.parametrize("history", ["good", "good asked", "good renamed", "asked deleted"])
def test_nothing_of_the_document_is_left_whatever_came_later(replay, repo, rag, history):
    replay("base", "bad", *history.split())
    repo.revert("bad")

    assert poisoned_files(rag) == []
    assert not repo.status()
    assert set(knowledge(rag)["entities"]) == {"Ada", "Babbage", "Turing", "Lovelace", "Menabrea"}


@pytest.mark.parametrize("history", ["bad-2 bad-asked good-2", "bad-asked good-2", "bad-2 good-2"])
def test_answers_from_before_the_document_stay(replay, stages, repo, rag, history):
    replay("base-asked", *history.split())
    repo.revert(history.split()[0])

    assert poisoned_files(rag) == []
    assert answers_in(rag) == answers_in(stages / "base-asked")
    assert knowledge(rag) == knowledge(stages / "clean")


def test_without_cached_replies_all_that_the_document_said_goes(replay, repo, rag):
    for name in ("base", "bad", "good"):
        replay(name)
        (rag / "kv_store_llm_response_cache.json").write_text("{}")
        repo.capture(rag, name=f"bare-{name}")
    done = repo.revert("bare-base..bare-bad", on_conflict="take")

    assert poisoned_files(rag) == []
    assert any("the cache lacks" in it for it in done.warnings)


def test_untouched_entries_keep_their_bytes_and_their_vectors(replay, stages, repo, rag):
    replay("base", "bad", "good")
    repo.revert("bad")

    before, after = files_of(stages / "good"), files_of(rag)
    for name in ("kv_store_full_docs.json", "kv_store_llm_response_cache.json"):
        lines = iter(before[name].splitlines())
        assert all(line in lines for line in after[name].splitlines())
    for id, (row, vector) in vectors(rag, "chunks").items():
        old_row, old_vector = vectors(stages / "good", "chunks")[id]
        assert (row, vector.tobytes()) == (old_row, old_vector.tobytes())


def test_the_vectors_that_are_approximate_are_named(replay, repo):
    replay("base", "bad", "good")
    (warning,) = repo.revert("bad").warnings
    assert ": Ada, Lovelace, Menabrea, Ada - Babbage, Ada - Lovelace." in warning


@pytest.mark.parametrize("function", [embed, lambda texts: asyncio.run(embed(texts)).tolist()])
def test_an_embedding_function_gives_exact_vectors(replay, stages, repo, rag, function):
    replay("base", "bad", "good")
    assert repo.revert("bad", embed=function).warnings == ()
    assert knowledge(rag, with_vectors=True) == knowledge(stages / "clean", with_vectors=True)


def test_the_command_line_takes_an_embedding_function(replay, stages, rag):
    replay("base", "bad", "good")
    command(rag.parent, "revert", "bad", "--embed", f"{Path(real_library.__file__)}:embed")
    assert knowledge(rag, with_vectors=True) == knowledge(stages / "clean", with_vectors=True)


@pytest.mark.parametrize("vector", [[1.0], [0.0] * 64, [float("nan")] * 64, None])
def test_a_wrong_embedding_function_changes_nothing(replay, stages, repo, rag, vector):
    replay("base", "bad", "good")
    with pytest.raises(InvalidInput, match="embedding function"):
        repo.revert("bad", embed=lambda texts: [vector] * len(texts))
    assert files_of(rag) == files_of(stages / "good")


def test_a_summary_of_both_documents_is_a_conflict_that_take_settles(replay, stages, repo, rag):
    replay("base", "bad", "summarised")
    with pytest.raises(Conflict) as refusal:
        repo.revert("bad")
    assert {(it.key, it.path) for it in refusal.value.details} == {
        ("Ada", "properties.description"),
        ("Ada -[]- Babbage", "properties.description"),
    }
    assert files_of(rag) == files_of(stages / "summarised")

    repo.revert("bad", on_conflict="take")
    assert poisoned_files(rag) == []
    assert knowledge(rag) == knowledge(stages / "clean")


def test_a_summary_is_found_when_the_documents_chunk_is_no_longer_listed(replay, repo, rag):
    replay("base", "bad", "capped")
    plan = repo.revert("bad", on_conflict="keep", dry_run=True)
    assert any("may still say" in it for it in plan.warnings)

    repo.revert("bad", on_conflict="take")
    assert poisoned_files(rag) == []


def test_a_summary_can_be_replaced_by_a_text_of_ones_own(replay, repo, rag):
    replay("base", "bad", "summarised")
    with pytest.raises(Conflict) as refusal:
        repo.revert("bad")
    repo.revert("bad", resolve=[it.to_json() | {"value": "Mine"} for it in refusal.value.details])

    assert poisoned_files(rag) == []
    assert "Ada\nMine" in [row["content"] for row, _ in vectors(rag, "entities").values()]


@pytest.mark.parametrize("verb", ["revert batch", "restore base"])
def test_one_document_of_a_batch_is_taken_out(replay, stages, repo, rag, verb):
    replay("base", "batch")
    method, ref = verb.split()
    getattr(repo, method)(ref, only="documents:bad")

    assert poisoned_files(rag) == []
    assert knowledge(rag) == knowledge(stages / "clean")


def test_the_vector_and_the_chunk_list_follow_one_restored_entity(replay, stages, repo, rag):
    replay("base", "bad")
    repo.restore("base", only="entities:Ada")

    now, base = knowledge(rag, with_vectors=True), knowledge(stages / "base", with_vectors=True)
    (id,) = (id for id, (row, _) in base["vdb_entities"].items() if row["entity_name"] == "Ada")
    assert now["vdb_entities"][id] == base["vdb_entities"][id]
    assert now["entity_chunks"]["Ada"] == base["entity_chunks"]["Ada"]
    assert "bad" in now["full_docs"]


def test_a_revert_can_be_reverted_after_more_queries(replay, stages, repo, rag):
    replay("base", "bad", "good")
    repo.revert("bad")
    repo.snapshots.create("reverted")
    lightrag(step(rag, "query", "Turing"))
    repo.revert("reverted")
    assert knowledge(rag, with_vectors=True) == knowledge(stages / "good", with_vectors=True)


def test_two_timelines_merge_their_documents(replay, stages, repo, rag, tmp_path):
    replay("base")
    repo.timelines.fork("other")
    replay("bad")
    with stillframe.open(tmp_path / ".stillframe", timeline="other") as other:
        other.capture(stages / "clean")
    repo.merge("other")

    merged, both = knowledge(rag), knowledge(stages / "good")
    assert merged["relations"] == both["relations"]
    assert merged["entity_chunks"] == both["entity_chunks"]
    assert merged["entities"]["Babbage"] == both["entities"]["Babbage"]
    assert merged["vdb_relationships"] == both["vdb_relationships"]


def test_a_revert_of_head_alone_is_refused_rather_than_written_out_of_step(replay, repo, rag):
    replay("base", "bad", "good")
    repo.revert("bad", head_only=True)
    with pytest.raises(stillframe.DataLoss):
        repo.restore("head")


def test_a_merge_of_head_alone_is_written_later(replay, stages, repo, rag, tmp_path):
    replay("base")
    repo.timelines.fork("other")
    replay("bad")
    with stillframe.open(tmp_path / ".stillframe", timeline="other") as other:
        other.capture(stages / "clean")
    with pytest.raises(InvalidInput, match="head alone"):
        repo.merge("other", head_only=True, embed=embed)
    repo.merge("other", head_only=True)
    repo.restore("head")

    merged, both = knowledge(rag), knowledge(stages / "good")
    assert merged["vdb_relationships"] == both["vdb_relationships"]


@pytest.mark.parametrize("has_own_stores", [True, False])
def test_a_workspace_is_reverted_like_a_folder(replay, stages, repo, rag, has_own_stores):
    if has_own_stores:
        put(stages / "asked", rag)
    put(stages / "asked", rag / "other")
    replay("base", "bad", "asked", workspace="acme")
    others = {name: it for name, it in files_of(rag).items() if not name.startswith("acme/")}
    assert repo.diff("base", "bad").summary["acme/documents"].added == 1

    repo.revert("bad")
    assert poisoned_files(rag / "acme") == []
    assert knowledge(rag / "acme") == knowledge(stages / "clean")
    assert others.items() <= files_of(rag).items()
    (answers,) = lightrag(step(rag, "query", QUERY, workspace="acme"))
    assert all("notes" in it and "xyzzy" not in it for it in answers.values())

    repo.restore("bad")
    assert files_of(rag / "acme") == files_of(stages / "bad")
