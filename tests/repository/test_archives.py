import io

import pytest
import zstandard

import stillframe
from stillframe import _limits
from tests.support.graphs import entities, fill, put
from tests.support.inside import block_hashes, block_holding, flip_byte


def archive_of(repo, ref, **options):
    stream = io.BytesIO()
    repo.snapshots.download(ref, stream, **options)
    return stream.getvalue()


@pytest.mark.parametrize("compress", [True, False])
def test_create_download_upload_restore(repo, tmp_path, compress):
    with stillframe.open(":memory:") as origin:
        fill(origin, 500)
        with origin.edit() as tx:
            tx.graph.put_entity("big", properties={"data": bytes(range(256)) * 1000})
            tx.graph.put_relationship("e0000001", "TO", "big")
        snapshot = origin.snapshots.create("v1", description="One", tags=["t"])
        origin.snapshots.download("v1", tmp_path / "v1.sfa", compress=compress)
        expected = entities(origin)

    uploaded = repo.snapshots.upload(tmp_path / "v1.sfa")
    for field in ("id", "checksum", "name", "description", "tags", "counts", "size_bytes"):
        assert getattr(uploaded, field) == getattr(snapshot, field)
    assert repo.log() == []

    repo.restore("v1")
    assert entities(repo) == expected
    assert [it.id for it in repo.at().graph.neighbours("big")] == ["e0000001"]
    assert repo.verify().ok


def test_an_archive_holds_nothing_of_other_versions(repo):
    fill(repo, 100)
    put(repo, e0000050={"text": "secret"})
    put(repo, e0000050={"text": "public"})
    assert b"secret" not in archive_of(repo, "head", compress=False)


@pytest.mark.parametrize("compress", [True, False])
def test_a_cut_or_changed_archive_stores_nothing(repo, compress):
    with stillframe.open(":memory:") as origin:
        fill(origin, 100)
        good = archive_of(origin, "head", compress=compress)

    middle = len(good) // 2
    for bad in (good[:middle], good[:middle] + b"\xaa\xbb" + good[middle + 2 :], good + good, b""):
        with pytest.raises((stillframe.SnapshotCorrupted, stillframe.InvalidInput)):
            repo.snapshots.upload(io.BytesIO(bad))
    assert (repo.snapshots.list().total, block_hashes(repo)) == (0, set())


def test_an_archive_of_a_newer_format_is_refused(repo):
    with pytest.raises(stillframe.StorageError, match="has format 2"):
        repo.snapshots.upload(io.BytesIO(b"stillframe archive 2\n"))


def test_an_archive_that_expands_without_bound_is_refused(repo, monkeypatch):
    monkeypatch.setattr(_limits, "ARCHIVE_BYTES_ALWAYS_ALLOWED", 1000)
    size = 8_000_000
    bomb = b"stillframe archive 1\n" + size.to_bytes(4) + bytes(32 + size)
    with pytest.raises(stillframe.LimitExceeded):
        repo.snapshots.upload(io.BytesIO(zstandard.compress(bomb)))


def test_an_upload_cannot_take_a_live_name(repo):
    with stillframe.open(":memory:") as origin:
        put(origin, theirs={})
        origin.snapshots.create("v1")
        archive = archive_of(origin, "v1")

    repo.snapshots.create("v1")
    with pytest.raises(stillframe.Conflict):
        repo.snapshots.upload(io.BytesIO(archive))


def test_an_archive_heals_damage(repo):
    put(repo, a={"text": "needle"})
    repo.snapshots.create("v1")
    archive = archive_of(repo, "v1")
    flip_byte(repo, block_holding(repo, "needle"))
    assert not repo.verify().ok

    repo.snapshots.upload(io.BytesIO(archive))
    assert repo.verify().ok


def test_a_download_replaces_only_another_archive(repo, tmp_path):
    put(repo, a={})
    path = tmp_path / "file"
    repo.snapshots.download("head", path)
    repo.snapshots.download("head", path)

    path.write_text("my only copy of something else")
    with pytest.raises(stillframe.InvalidInput, match="not an archive"):
        repo.snapshots.download("head", path)
    assert path.read_text() == "my only copy of something else"
