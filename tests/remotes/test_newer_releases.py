"""What a newer release wrote is either carried along unchanged, or refused untouched."""

import io
from contextlib import contextmanager
from datetime import timedelta

import pytest

import stillframe
from stillframe import StorageError
from stillframe._records import roots
from stillframe._storage import snapshots, versions
from stillframe._storage.catalog import read_catalog
from stillframe._storage.sealing import seal
from tests.support.graphs import entities, put, write_graph
from tests.support.inside import store_of

LATER = {"later": {"list": [1, 2.5, None, b"\0"], "text": "a secret"}, "nothing": None}


@contextmanager
def writing_more_fields():
    """Act as a release that adds fields to every row, to a source and to the extras."""

    def seal_more(kind, facts):
        if facts.get("source"):
            facts["source"].append(["later"])
        return seal(kind, facts | LATER)

    def encode_more(facts, real=roots.encode):
        return real(facts | LATER if isinstance(facts, dict) and "format" in facts else facts)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(versions, "seal", seal_more)
        patch.setattr(snapshots, "seal", seal_more)
        patch.setattr(roots, "encode", encode_more)
        yield


@contextmanager
def knowing(*features):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("stillframe._storage.features.KNOWN_FEATURES", frozenset(features))
        yield


def use(repo, feature):
    store = store_of(repo)
    with store.database.transaction():
        store.features.add([feature])


def bodies(repo):
    query = store_of(repo).database.query
    return [sorted(query(f"SELECT body FROM {it}")) for it in ("versions", "snapshots", "takings")]


def extras_of(repo, name):
    store = store_of(repo)
    return roots.extras_of(
        store.blocks.fresh().get(store.snapshots.live_named(name).holding.extras)
    )


@pytest.fixture
def newer(machine, tmp_path):
    """A repository whose one snapshot has unknown fields everywhere."""
    write_graph(tmp_path / "graph.json", ada={"born": 1815})
    with writing_more_fields(), machine("newer") as writer:
        writer.capture(tmp_path / "graph.json", name="first")
    return machine("newer")


def test_unknown_fields_pass_through_a_remote_with_their_hashes(newer, machine, remote):
    assert all(b"a secret" in body for table in bodies(newer) for (body,) in table)
    assert newer.verify().problems == ()
    newer.push(remote)

    other = machine("other")
    other.pull(remote)
    other.gc(grace=timedelta())
    assert bodies(other) == bodies(newer)
    assert extras_of(other, "first").unknown == LATER
    assert entities(other, "first") == {"ada": {"born": 1815}}
    assert other.verify().problems == ()


def test_unknown_fields_outlast_changes_to_their_snapshot(newer):
    newer.snapshots.delete("first")
    newer.snapshots.undelete("first")
    newer.snapshots.pin("first")
    assert store_of(newer).snapshots.live_named("first").unknown == LATER


def test_unknown_fields_pass_through_an_archive(newer, machine):
    archive, other = io.BytesIO(), machine("other")
    sent = newer.snapshots.download("first", archive)
    assert other.snapshots.upload(io.BytesIO(archive.getvalue())).id == sent.id

    assert extras_of(other, "first").unknown == LATER
    catalog = read_catalog(store_of(other))
    assert [it.unknown for it in catalog.snapshots.values()] == [LATER]
    assert [it.source.unknown for it in catalog.versions.values()] == [(["later"],)]
    assert other.verify().problems == ()


def test_a_repository_is_refused_from_the_first_use_of_an_unknown_feature(lasting_location):
    with stillframe.open(lasting_location) as older, stillframe.open(lasting_location) as newer:
        version = put(older, before={})
        older.snapshots.create("first")
        database = store_of(newer).database
        assert database.query("SELECT version FROM format") == [(1,)]
        with knowing("teleport"):
            use(newer, "teleport")
            put(newer, after={})
        assert database.query("SELECT version FROM format") == [(2,)]

        before = bodies(newer), database.query("SELECT * FROM audit")
        attempts = (
            lambda: stillframe.open(lasting_location),
            lambda: put(older, refused={}),
            lambda: older.snapshots.delete("first"),
            lambda: older.at(version.id),
            lambda: older.at("first"),
            older.log,
            older.gc,
            older.verify,
        )
        for attempt in attempts:
            with pytest.raises(StorageError, match=r"lacks: 'teleport'\. Nothing was changed"):
                attempt()
        assert (bodies(newer), database.query("SELECT * FROM audit")) == before


def test_an_open_handle_notices_a_second_feature(lasting_location):
    with knowing("first"), stillframe.open(lasting_location) as older:
        use(older, "first")
        put(older, a={})
        with knowing("first", "second"), stillframe.open(lasting_location) as newer:
            use(newer, "second")
        with pytest.raises(StorageError, match=r"lacks: 'second'\."):
            put(older, b={})


def test_a_remote_requires_the_features_of_what_was_pushed(machine, remote):
    newer, older = machine("newer"), machine("older")
    put(newer, before={})
    newer.push(remote)
    older.pull(remote)
    with knowing("teleport"):
        use(newer, "teleport")
        put(newer, after={})
        newer.push(remote)

    for attempt in (older.pull, older.push):
        with pytest.raises(StorageError, match="lacks: 'teleport'"):
            attempt(remote)
    assert set(entities(older)) == {"before"}

    with knowing("teleport"):
        older.pull(remote)
        assert store_of(older).features.read() == {"teleport"}


def test_an_archive_requires_the_features_of_its_repository(machine):
    newer, older, archive = machine("newer"), machine("older"), io.BytesIO()
    put(newer, a={})
    with knowing("teleport"):
        use(newer, "teleport")
        newer.snapshots.download("head", archive, compress=False)
    assert archive.getvalue().startswith(b"stillframe archive 2\n")

    with pytest.raises(StorageError, match="lacks: 'teleport'"):
        older.snapshots.upload(io.BytesIO(archive.getvalue()))
    assert bodies(older) == [[], [], []]

    with knowing("teleport"):
        older.snapshots.upload(io.BytesIO(archive.getvalue()))
        assert store_of(older).features.read() == {"teleport"}
