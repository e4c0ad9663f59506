"""The audit log is complete and shows tampering; the plans keep what they promise."""

import io
from datetime import timedelta

import pytest

import stillframe
from stillframe import Policy, Retention, SnapshotCorrupted
from tests.support.inside import block_holding, flip_byte, forget_cache, run_sql, store_of
from tests.team.people import BOB, fill, login


@pytest.fixture
def repo(lasting_location, clock):
    with stillframe.open(lasting_location, author="owner", clock=clock) as repo:
        fill(repo)
        yield repo


def test_it_says_who_did_what_and_can_be_filtered(repo, clock):
    start, admin = clock(), login(repo, "admin")
    login(repo, "reader").snapshots.download("v1", io.BytesIO())
    admin.restore("v1")
    admin.snapshots.delete("v1")
    admin.prune(Retention(keep_last=1))

    lines = [(it.actor, it.action) for it in repo.audit(since=start)[::-1]]
    assert [line for line in lines if line[0] != "owner"] == [
        ("reader-1", "download"),
        ("admin-0", "restore"),
        ("admin-0", "delete"),
        ("admin-0", "prune"),
    ]
    assert [it.action for it in repo.audit(until=start)] == ["create"] * 3
    assert [it.detail for it in repo.audit(actor="admin-0", action="delete")] == ["v1"]


READS = {
    "download": lambda repo: repo.snapshots.download("v1", io.BytesIO()),
    "restore": lambda repo: repo.restore("v1"),
    "view": lambda repo: list(repo.at("v1").graph.entities()),
    "look-up": lambda repo: repo.at("v1").graph.entity("acme"),
    "diff": lambda repo: list(repo.diff("v1")),
    "history": lambda repo: repo.history("acme") + repo.history(BOB),
}


@pytest.mark.parametrize("read", READS.values(), ids=READS)
def test_a_checksum_failure_is_audited_once(repo, read):
    hash = block_holding(repo, f"Bob <{BOB}>")
    flip_byte(repo, hash)
    forget_cache(repo)

    with pytest.raises(SnapshotCorrupted):
        read(repo)
    (line,) = repo.audit(outcome="damaged")
    assert line.actor == "owner" and hash.hex() in line.detail


def test_a_damaged_archive_is_audited(repo):
    archive = io.BytesIO()
    repo.snapshots.download("v1", archive, compress=False)
    with pytest.raises(SnapshotCorrupted):
        repo.snapshots.upload(io.BytesIO(archive.getvalue().replace(b"acme", b"acne")))
    assert [it.action for it in repo.audit(outcome="damaged")] == ["upload"]


def edit_body(repo, seq):
    ((body,),) = store_of(repo).database.query("SELECT body FROM audit WHERE seq = ?", (seq,))
    run_sql(repo, "UPDATE audit SET body = ? WHERE seq = ?", body.replace(b"owner", b"other"), seq)


def swap_with_another(repo, seq):
    columns = ("time", "actor", "action", "outcome", "body", "seal")
    rows = store_of(repo).database.query(
        f"SELECT seq, {', '.join(columns)} FROM audit ORDER BY seq <> ?, seq LIMIT 2", (seq,)
    )
    sql = f"UPDATE audit SET {' = ?, '.join(columns)} = ? WHERE seq = ?"
    for (own_seq, *_), (_, *other) in zip(rows, rows[::-1], strict=True):
        run_sql(repo, sql, *other, own_seq)


TAMPERING = {
    "body": edit_body,
    "column": lambda repo, seq: run_sql(repo, "UPDATE audit SET actor = 'x' WHERE seq = ?", seq),
    "removed": lambda repo, seq: run_sql(repo, "DELETE FROM audit WHERE seq = ?", seq),
    "cut off": lambda repo, seq: run_sql(repo, "DELETE FROM audit WHERE seq >= ?", seq),
    "reordered": swap_with_another,
}


@pytest.mark.parametrize("place", range(3))
@pytest.mark.parametrize("tamper", TAMPERING.values(), ids=TAMPERING)
def test_verify_catches_tampering_with_any_line_even_after_more_are_added(repo, tamper, place):
    assert repo.verify().ok
    tamper(repo, store_of(repo).database.query("SELECT seq FROM audit ORDER BY seq")[place][0])

    assert "audit" in repo.verify().problems[0]
    repo.snapshots.create("later")
    assert "audit" in repo.verify().problems[0]


@pytest.mark.parametrize(
    ("policy", "kept"),
    [
        (Policy.TEAMS, {"pinned", "recent"}),
        (Policy.ENTERPRISE, {"pinned", "old", "recent"}),
        (None, {"pinned", "old", "recent"}),
    ],
)
def test_a_plan_keeps_what_it_promises(location, clock, policy, kept):
    with stillframe.open(location, policy=policy, clock=clock) as repo:
        for name, days in [("pinned", 1), ("old", 2), ("recent", 364)]:
            with repo.edit() as tx:
                tx.graph.put_entity("a", name=name)
            repo.snapshots.create(name)
            clock.advance(days=days)
        repo.snapshots.pin("pinned")
        repo.prune()
        repo.gc(grace=timedelta())

        assert {it.name for it in repo.snapshots.list().snapshots} == kept
        assert [it.expired for it in repo.log()] == [False, "old" not in kept, False]
        assert {repo.at(name).graph.entity("a").name for name in kept} == kept
        assert repo.verify().ok
