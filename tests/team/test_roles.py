"""Every public method against every role and plan. A method that is not listed here fails."""

import io
import threading
from datetime import timedelta

import pytest

import stillframe
from stillframe import FeatureNotAvailable, PermissionDenied, Policy, Retention
from tests.support.inside import block_hashes, store_of
from tests.team.people import KEY, RULES, login, write_people

# A masked reader may do less than a plain one.
RANKS = ["masked", "reader", "writer", "admin"]


def edit(repo, folder):
    with repo.edit() as tx:
        tx.graph.put_entity("new")


def watch(repo, folder):
    pytest.importorskip("watchfiles")
    next(repo.watch(folder / "people.json", settle_seconds=0, stop=threading.Event()))


# For each method: the least rank, whether a plan without snapshots stops it, and a call.
CALLS = {
    "at": ("masked", False, lambda repo, folder: repo.at()),
    "author": ("masked", False, lambda repo, folder: repo.author),
    "using": ("masked", False, lambda repo, folder: repo.using(timeline="main")),
    "timelines.chosen": ("masked", False, lambda repo, folder: repo.timelines.chosen),
    "diff": ("masked", False, lambda repo, folder: repo.diff("head~1")),
    "log": ("masked", False, lambda repo, folder: repo.log()),
    "history": ("masked", False, lambda repo, folder: repo.history("acme")),
    "search": ("masked", False, lambda repo, folder: repo.search("acme")),
    "query": ("masked", False, lambda repo, folder: repo.query(sql="SELECT 1")),
    "check": (
        "reader",
        False,
        lambda repo, folder: repo.check(folder / "people.json", rules=[{"max_removed": 0}]),
    ),
    "validity": ("masked", False, lambda repo, folder: repo.validity("acme")),
    "export": ("masked", False, lambda repo, folder: repo.export("head", folder / "out.json")),
    "interrupted_restores": ("masked", False, lambda repo, folder: repo.interrupted_restores()),
    "close": ("masked", False, lambda repo, folder: repo.close()),
    "status": ("reader", False, lambda repo, folder: repo.status()),
    "subscribe": ("reader", False, lambda repo, folder: repo.subscribe(print)),
    "edit": ("writer", False, edit),
    "capture": ("writer", True, lambda repo, folder: repo.capture()),
    "watch": ("writer", True, watch),
    "verify": ("writer", False, lambda repo, folder: repo.verify()),
    "push": ("writer", True, lambda repo, folder: repo.push(folder / "remote")),
    "pull": ("admin", True, lambda repo, folder: repo.pull(folder / "remote")),
    "restore": ("admin", True, lambda repo, folder: repo.restore("v1")),
    "revert": ("admin", True, lambda repo, folder: repo.revert("v2")),
    "merge": ("admin", True, lambda repo, folder: repo.merge("v1")),
    "prune": ("admin", False, lambda repo, folder: repo.prune(Retention(keep_last=1))),
    "gc": ("admin", False, lambda repo, folder: repo.gc(grace=timedelta())),
    "forget": ("admin", False, lambda repo, folder: repo.forget(text="York")),
    "audit": ("admin", False, lambda repo, folder: repo.audit()),
    "view.prove": (
        "reader",
        False,
        lambda repo, folder: repo.at().prove("acme", collection="entities"),
    ),
    "snapshots.get": ("masked", True, lambda repo, folder: repo.snapshots.get("v1")),
    "snapshots.list": ("masked", True, lambda repo, folder: repo.snapshots.list()),
    "snapshots.for_version": ("masked", True, lambda repo, _: repo.snapshots.for_version("head")),
    "snapshots.containing": ("masked", True, lambda repo, _: repo.snapshots.containing("acme")),
    "snapshots.lineage": ("masked", True, lambda repo, folder: repo.snapshots.lineage("v2")),
    "snapshots.download": ("reader", True, lambda it, _: it.snapshots.download("v1", io.BytesIO())),
    "snapshots.create": ("writer", True, lambda repo, folder: repo.snapshots.create("v3")),
    "snapshots.upload": ("writer", True, lambda it, folder: it.snapshots.upload(folder / "v1.sf")),
    "snapshots.pin": ("writer", True, lambda repo, folder: repo.snapshots.pin("v1")),
    "snapshots.unpin": ("admin", True, lambda repo, folder: repo.snapshots.unpin("v1")),
    "snapshots.delete": ("admin", True, lambda repo, folder: repo.snapshots.delete("v1")),
    "snapshots.undelete": ("admin", True, lambda repo, folder: repo.snapshots.undelete("gone")),
    "timelines.list": ("masked", False, lambda repo, folder: repo.timelines.list()),
    "timelines.current": ("masked", False, lambda repo, folder: repo.timelines.current),
    "timelines.fork": ("writer", False, lambda repo, folder: repo.timelines.fork("other")),
    "timelines.delete": ("admin", False, lambda repo, folder: repo.timelines.delete("side")),
    "timelines.undelete": ("admin", False, lambda repo, folder: repo.timelines.undelete("side")),
    "masking.for_readers": ("masked", False, lambda repo, folder: repo.masking.for_readers()),
    "masking.at_capture": ("masked", False, lambda repo, folder: repo.masking.at_capture()),
    "masking.set_for_readers": ("admin", False, lambda it, _: it.masking.set_for_readers(RULES)),
    "tokens.create": ("admin", False, lambda repo, folder: repo.tokens.create("new")),
    "tokens.list": ("admin", False, lambda repo, folder: repo.tokens.list()),
    "tokens.revoke": ("admin", False, lambda repo, folder: repo.tokens.revoke("spare")),
    "tokens.login": (
        "masked",
        False,
        lambda repo, folder: repo.tokens.login((folder / "token").read_text()),
    ),
}
# A view's own content is covered by `at`.
_VIEW_CONTENT = {
    "counts",
    "find",
    "fingerprint",
    "graph",
    "layout",
    "local_ids",
    "memory",
    "records",
    "state",
    "version",
}


@pytest.fixture
def opened(tmp_path):
    """Opens a repository in which each of the calls can succeed."""
    location = tmp_path / ".stillframe"

    def opened(method, **settings):
        with stillframe.open(location) as repo:
            repo.capture(write_people(tmp_path / "people.json"), name="v1")
            repo.capture(write_people(tmp_path / "people.json", city="York"), name="v2")
            repo.snapshots.delete(repo.snapshots.create("gone"))
            repo.snapshots.download("v1", tmp_path / "v1.sf")
            (tmp_path / "token").write_text(repo.tokens.create("spare").token)
            if method.startswith("timelines."):
                repo.timelines.fork("side")
            if method == "timelines.undelete":
                repo.timelines.delete("side")
            if method == "pull":
                repo.push(tmp_path / "remote")
        timeline = "edited" if method == "edit" else None
        return stillframe.open(location, timeline=timeline, mask_key=KEY, **settings)

    return opened


def public_names(thing):
    return {name for name in dir(thing) if not name.startswith("_")}


def contents(repo, folder):
    query = store_of(repo).database.query
    rows = [query(f"SELECT * FROM {it}") for it in ("versions", "snapshots", "timelines")]
    rows.append(query("SELECT * FROM notes WHERE topic <> 'audit'"))
    return rows, block_hashes(repo), {it: it.read_bytes() for it in folder.glob("*.json")}


def test_every_public_method_is_listed(repo):
    parts = {name: part for name, part in vars(repo).items() if not name.startswith("_")}
    names = public_names(repo) - parts.keys()
    names |= {f"{name}.{method}" for name, part in parts.items() for method in public_names(part)}
    names |= {f"view.{method}" for method in public_names(repo.at()) - _VIEW_CONTENT}
    assert names == CALLS.keys()


@pytest.mark.long
@pytest.mark.parametrize("rank", RANKS)
@pytest.mark.parametrize("method", CALLS)
def test_a_role_may_do_exactly_its_part(opened, tmp_path, method, rank):
    least, _, call = CALLS[method]
    with opened(method) as repo:
        if rank == "masked":
            repo.masking.set_for_readers(RULES)
        user = login(repo, "reader" if rank == "masked" else rank)
        if RANKS.index(rank) >= RANKS.index(least):
            call(user, tmp_path)
            assert method == "close" or repo.audit(outcome="refused") == []
            return

        before = contents(repo, tmp_path)
        with pytest.raises(PermissionDenied):
            call(user, tmp_path)
        (refusal,) = repo.audit(outcome="refused")
        assert refusal.actor == repo.tokens.list()[-1].name
        assert contents(repo, tmp_path) == before


@pytest.mark.parametrize("method", CALLS)
def test_a_plan_without_snapshots_stops_exactly_their_methods(opened, tmp_path, method):
    _, needs_snapshots, call = CALLS[method]
    with opened(method, policy=Policy(snapshots_enabled=False)) as repo:
        if not needs_snapshots:
            call(repo, tmp_path)
            return

        before = contents(repo, tmp_path)
        with pytest.raises(FeatureNotAvailable):
            call(repo, tmp_path)
        assert contents(repo, tmp_path) == before
        assert len(repo.audit(outcome="refused")) == 1


def test_a_reader_cannot_overwrite_a_file_by_exporting(opened, tmp_path):
    with opened("export") as repo:
        before = contents(repo, tmp_path)[2]
        with pytest.raises(PermissionDenied):
            login(repo, "reader").export("v1", tmp_path / "people.json")
        assert contents(repo, tmp_path)[2] == before


def test_what_is_kept_beside_the_records_is_masked_too(repo):
    with repo.edit() as tx:
        tx.graph.put_entity("a")
        tx.set_local_id("entities", "a", "ann@example.org")
        tx.set_layout("mcp-memory", {"owner": "ann@example.org"})
    repo.masking.set_for_readers(stillframe.Masking(patterns="email"))
    reader = repo.tokens.login(repo.tokens.create("reader", role="reader").token).using(author="x")

    def beside(view):
        return repr([view.layout(), view.local_ids("entities", ["a"])])

    assert beside(repo.at()).count("ann@example.org") == 2
    assert "ann@example.org" not in beside(reader.at())
