from datetime import UTC, datetime, timedelta

import pytest

import stillframe


@pytest.fixture
def repo():
    with stillframe.open(":memory:", author="owner") as repo:
        yield repo


def test_a_token_acts_under_its_name_and_role(repo):
    writer = repo.tokens.login(repo.tokens.create("ci", role="writer").token)

    assert writer.snapshots.create("v1").created_by == "ci"
    with pytest.raises(stillframe.PermissionDenied):
        writer.snapshots.delete("v1")
    with pytest.raises(stillframe.PermissionDenied):
        writer.tokens.create("promoted", role="admin")
    assert [it.action for it in repo.audit(actor="ci", outcome="refused")] == [
        "token-create",
        "delete",
    ]


def test_the_secret_is_shown_once_and_never_stored(tmp_path):
    with stillframe.open(tmp_path) as repo:
        issued = repo.tokens.create("a-findable-name")
        assert [it.token for it in repo.tokens.list()] == [None]
    stored = b"".join(path.read_bytes() for path in tmp_path.iterdir())

    assert b"a-findable-name" in stored
    assert issued.token[4:].encode() not in stored
    assert issued.token not in repr(issued)


def test_a_token_ends_when_it_expires():
    now = [datetime(2026, 1, 1, tzinfo=UTC)]
    with stillframe.open(":memory:", clock=lambda: now[0]) as repo:
        secret = repo.tokens.create("guest", expires_in=timedelta(hours=1)).token
        now[0] += timedelta(minutes=59)
        assert repo.tokens.login(secret).log() == []

        now[0] += timedelta(minutes=1)
        with pytest.raises(stillframe.InvalidToken, match="expired"):
            repo.tokens.login(secret)


def test_a_revoked_token_stays_dead_when_its_name_is_used_again(repo):
    old = repo.tokens.create("ci").token
    with pytest.raises(stillframe.Conflict):
        repo.tokens.create("ci")
    repo.tokens.revoke("ci")
    new = repo.tokens.create("ci").token

    assert repo.tokens.login(new).log() == []
    with pytest.raises(stillframe.InvalidToken, match="revoked"):
        repo.tokens.login(old)
    assert [(it.action, it.outcome) for it in reversed(repo.audit())] == [
        ("token-create", "done"),
        ("token-revoke", "done"),
        ("token-create", "done"),
        ("login", "refused"),
    ]


@pytest.mark.parametrize("secret", ["", "sft_wrong", "\ud800", "\0"])
def test_an_unknown_token_is_refused(repo, secret):
    with pytest.raises(stillframe.InvalidToken):
        repo.tokens.login(secret)


@pytest.mark.parametrize(
    "options", [{"role": "root"}, {"expires_in": timedelta()}, {"expires_in": timedelta.max}]
)
def test_bad_options_issue_nothing(repo, options):
    with pytest.raises(stillframe.InvalidInput):
        repo.tokens.create("ci", **options)
    assert repo.tokens.list() == []
