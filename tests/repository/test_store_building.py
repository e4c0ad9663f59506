"""The calls with which a program builds a store of its own on a repository."""

from datetime import UTC, datetime

import pytest

import stillframe
from stillframe import InvalidInput, LimitExceeded, NotFound

NOON = datetime(2026, 5, 1, 12, tzinfo=UTC)


@pytest.fixture
def repo():
    with stillframe.open(":memory:", author="ann", clock=lambda: NOON, mask_key="k" * 32) as repo:
        yield repo


def test_using_changes_the_timeline_and_author_of_the_copy_alone(repo):
    other = repo.using(timeline="side", author="bob")
    with other.edit() as tx:
        tx.graph.put_entity("a")

    assert (tx.version.timeline, tx.version.author) == ("side", "bob")
    assert (other.timelines.chosen, other.using().author) == ("side", "bob")
    assert (repo.timelines.chosen, repo.author) == (None, "ann")
    with pytest.raises(InvalidInput):
        repo.using(timeline=" ")


def test_using_keeps_the_role(repo):
    reader = repo.tokens.login(repo.tokens.create("guest").token)
    with pytest.raises(stillframe.PermissionDenied), reader.using(author="ann").edit():
        pass


def test_before_does_not_show_the_edit_and_keys_by_prefix_do(repo):
    with repo.edit() as first:
        for key in ("a", "b1", "b2", "c"):
            first.records.put("rows", key, {})
    with repo.edit() as tx:
        tx.records.delete("rows", "b1")
        tx.records.put("rows", "b3", {})
        tx.records.put("rows", "d", {})

        assert list(tx.records.keys("rows", prefix="b")) == ["b2", "b3"]
        assert list(tx.before.records.keys("rows", prefix="b")) == ["b1", "b2"]
        assert (tx.before.version, tx.started_at) == (first.version, NOON)


def test_a_masked_reader_finds_neither_a_clear_prefix_nor_a_local_id(repo):
    with repo.edit() as tx:
        for id in ("ann@example.org", "bob"):
            tx.graph.put_entity(id)
            tx.set_local_id("entities", id, "secret")
    repo.masking.set_for_readers(stillframe.Masking(patterns=["email"]))

    view = repo.tokens.login(repo.tokens.create("guest").token).at()
    assert list(view.records.keys("entities", prefix="ann")) == []
    assert list(view.records.keys("entities", prefix="bo")) == ["bob"]
    assert view.local_ids("entities") == view.local_ids("entities", ["bob"]) == {}


def test_occurrences_give_the_state_that_capturing_the_repeats_does(repo, tmp_path):
    with repo.edit() as tx:
        for occurrence in (1, 2):
            tx.graph.put_entity("a", occurrence=occurrence)
            tx.graph.put_relationship("a", None, "a", occurrence=occurrence)
        with pytest.raises(InvalidInput, match="occurrence"):
            tx.graph.put_entity("a", occurrence=0)

    file = tmp_path / "memory.jsonl"
    file.write_text('{"type":"entity","name":"a"}\n{"type":"relation","from":"a","to":"a"}\n' * 2)
    captured = repo.using(timeline="file")
    captured.capture(file)
    assert captured.at().state == tx.version.state


def test_local_ids_and_layout_are_kept_outside_the_state(repo, tmp_path):
    with repo.edit() as tx:
        for key, position in (("a", 2), ("b", 1), ("gone", 3)):
            tx.graph.put_entity(key)
            tx.set_local_id("entities", key, position)
        tx.graph.delete_entity("gone")
        tx.set_layout("mcp-memory", {"next position": 4})
        with pytest.raises(NotFound):
            tx.set_local_id("entities", "gone", 1)
        with pytest.raises(LimitExceeded):
            tx.set_local_id("entities", "a", "x" * 1_000_000)
    with repo.using(timeline="plain").edit() as plain:
        plain.graph.put_entity("a")
        plain.graph.put_entity("b")

    view = repo.at()
    assert view.state == plain.version.state
    assert view.local_ids("entities") == {"a": 2, "b": 1}
    assert view.local_ids("entities", ["b", "gone"]) == {"b": 1}
    view.layout().clear()
    assert view.layout() == {"next position": 4}
    repo.export("head", tmp_path / "memory.jsonl", format="mcp-memory")
    assert '"b"' in (tmp_path / "memory.jsonl").read_text().splitlines()[0]


def test_a_note_commits_with_its_edit_and_stays_on_its_timeline(repo):
    with repo.edit() as tx:
        tx.set_note("row", "1")
    with pytest.raises(ZeroDivisionError), repo.edit() as failed:
        failed.set_note("row", "2")
        raise ZeroDivisionError
    with pytest.raises(InvalidInput, match="ended"):
        tx.set_note("row", "3")

    with repo.edit() as tx:
        assert tx.note("row") == "1"
    with repo.using(timeline="side").edit() as tx:
        assert tx.note("row") is None


def test_a_note_cannot_reach_the_tokens(repo):
    with repo.edit() as tx:
        tx.set_note("tokens", "text")
    assert repo.tokens.list() == []


def test_notes_go_and_return_with_their_timeline(repo):
    side = repo.using(timeline="side")
    with repo.edit() as tx:
        tx.graph.put_entity("a")
    repo.timelines.fork("side")
    with side.edit() as tx:
        tx.graph.put_entity("b")
        tx.set_note("row", "1")

    repo.timelines.delete("side")
    repo.timelines.undelete("side")
    with side.edit() as tx:
        assert tx.note("row") == "1"

    repo.timelines.delete("side")
    repo.timelines.fork("side")
    with side.edit() as tx:
        assert tx.note("row") is None
