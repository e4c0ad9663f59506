"""Operations to break, each with what must be true afterwards however far it got.

A test calls `prepare`, breaks `run`, and calls `check`, as often as it likes on one repository.
`every_operation.py` lists these and the others.
"""

import json
import random
import shutil
from contextlib import nullcontext, suppress
from datetime import timedelta

import stillframe
from stillframe import Retention
from tests.erase.traces import everything_stored
from tests.support.inside import store_of

_RECORDS = 150
ONLY_THE_LAST = Retention(keep_last=1, keep_tags=["keep"], expire_versions=True)


def content(step):
    """Records, of which each step changes a few. One is large enough to be stored as chunks."""
    records = {f"k{it:03}": {"text": f"{it} at {(step + it) // 20}"} for it in range(_RECORDS)}
    noise = random.Random(step // 4).randbytes(12_000).hex()
    return records | {"large": {"text": f"{noise} {step}"}}


def write(repo, step):
    with repo.edit(f"step {step}") as tx:
        for key, value in content(step).items():
            tx.records.put("things", key, value)


def read(repo, ref="head"):
    return dict(repo.at(ref).records.items("things"))


def graph_file(step):
    nodes = [{"id": key, **value} for key, value in content(step).items()]
    return {"graph.json": json.dumps({"nodes": nodes, "links": []}).encode()}


def large_table(name, step=0):
    """About 400 KB of words, which differ by name. Each step changes every fifth record."""
    chance = random.Random(name)
    words = [chance.randbytes(4).hex() for _ in range(200)]
    rows = (
        f"{name}{it},{0 if it % 5 else step},{' '.join(chance.choices(words, k=110))}\n"
        for it in range(400)
    )
    return "".join(["id,step,text\n", *rows]).encode()


def table_files(step):
    files = {
        "nodes.csv": "id,step\n" + "".join(f"n{it},{step}\n" for it in range(40)),
        "edges.csv": f"source,target,step\nn1,n2,{step}\n",
        f"nodes-{'more' if step else 'first'}.csv": f"id,step\nother,{step}\n",
    }
    return {name: text.encode() for name, text in files.items()}


def files_in(folder):
    """Return the content of each file at any depth, but for hidden ones."""
    paths = {it.relative_to(folder).as_posix(): it for it in folder.rglob("[!.]*") if it.is_file()}
    return {name: it.read_bytes() for name, it in paths.items() if "/." not in f"/{name}"}


def put_files(folder, files):
    folder.mkdir(exist_ok=True)
    for path in list(folder.glob("[!.]*")):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def collect(repo):
    repo.prune(ONLY_THE_LAST)
    return repo.gc(grace=timedelta())


class Operation:
    # Whether `check` also runs the operation again, to see that this finishes it.
    is_finished_by_check = False
    # Whether what it overwrites is first kept in a safety snapshot.
    takes_safety = False
    # Whether it cannot run in a fork of a process that has run it.
    bars_forks = False

    def __init__(self, location, folder):
        self.location, self.folder = location, folder
        self.source = folder / "source"
        self.step = 0
        with self.open() as repo:
            self.start(repo)
            self.versions = [it.id for it in repo.log()]

    @classmethod
    def reserve(cls):
        """Return a context in which a test has the server that this needs, or skip the test."""
        return nullcontext()

    def credentials(self):
        return {}

    def requests(self):
        """Return the methods that talk to its server, as `(owner, name, lose)`.

        `lose` takes a call's arguments, breaks the connection, and returns the client's error.
        """
        return ()

    def open(self):
        return stillframe.open(self.location, credentials=self.credentials())

    def start(self, repo):
        write(repo, 0)
        repo.snapshots.create("first", tags=["keep"])

    def prepare(self, repo):
        self.step += 1

    def found(self):
        """Return what the source holds, read without Stillframe."""
        return files_in(self.source)

    def check(self, repo, *, acknowledged):
        """Return whether the operation took effect."""
        # A server may still be committing for a client that is gone.
        with store_of(repo).database.transaction():
            pass

        assert repo.verify().problems == ()
        took_effect = self.took_effect(repo)
        assert took_effect or not acknowledged

        versions = [it.id for it in repo.log()]
        assert versions[-len(self.versions) :] == self.versions
        self.versions = versions
        return took_effect

    def finish(self, repo):
        """Run the operation again, after a fault that stopped it."""
        self.run(repo)
        self.check(repo, acknowledged=True)

    def exported(self, repo, ref):
        copy = self.folder / "copy"
        put_files(copy, {})
        repo.restore(ref, to=copy)
        return files_in(copy)


class Edit(Operation):
    held = 0

    def run(self, repo):
        write(repo, self.step)

    def took_effect(self, repo):
        if repo.log(take=1)[0].message == f"step {self.step}":
            self.held = self.step
        assert read(repo) == content(self.held)
        assert read(repo, "first") == content(0)
        return self.held == self.step


class Pull(Edit):
    def start(self, repo):
        with stillframe.open(self.folder / "origin") as origin:
            super().start(origin)
            origin.push(self.folder / "remote")
        repo.pull(self.folder / "remote")

    def prepare(self, repo):
        super().prepare(repo)
        with stillframe.open(self.folder / "origin") as origin:
            write(origin, self.step)
            origin.snapshots.create(f"s{self.step}")
            origin.push(self.folder / "remote")

    def run(self, repo):
        repo.pull(self.folder / "remote")

    def took_effect(self, repo):
        has_head = super().took_effect(repo)
        assert has_head == bool(repo.snapshots.get(f"s{self.step}"))
        return has_head


class Gc(Operation):
    def prepare(self, repo):
        for _ in range(2):
            super().prepare(repo)
            write(repo, self.step)
            repo.snapshots.create(f"s{self.step}")
        repo.prune(ONLY_THE_LAST)

    def run(self, repo):
        repo.gc(grace=timedelta())

    def took_effect(self, repo):
        assert read(repo, f"s{self.step}") == content(self.step)
        assert read(repo, "first") == content(0)
        return not repo.snapshots.list(deleted=True).total


class Snap(Operation):
    files = staticmethod(graph_file)

    def start(self, repo):
        put_files(self.source, self.files(0))
        first, *others = self.files(0)
        source = self.source if others else self.source / first
        repo.capture(source, name="first", tags=["keep"])

    def prepare(self, repo):
        super().prepare(repo)
        put_files(self.source, self.files(self.step))

    def run(self, repo):
        repo.capture(name=f"s{self.step}")

    def took_effect(self, repo):
        assert files_in(self.source) == self.files(self.step)
        snapshot = repo.snapshots.get(f"s{self.step}")
        if snapshot:
            assert self.exported(repo, snapshot) == self.files(self.step)
        assert repo.log(take=1)[0].id == (snapshot.version if snapshot else self.versions[0])
        return bool(snapshot)


class Restore(Snap):
    """Over content that was never captured, which must not be lost either."""

    takes_safety = True

    def run(self, repo):
        repo.restore("first")

    def took_effect(self, repo):
        old, new, found = self.files(self.step), self.files(0), files_in(self.source)
        assert all(data in (old.get(name), new.get(name)) for name, data in found.items())
        if found != old:
            assert self.exported(repo, "safety") == old

        has_moved = repo.log(take=1)[0].id != self.versions[0]
        is_recorded = has_moved and repo.at().state == repo.at("first").state
        assert found == new or not is_recorded
        assert found in (old, new) or repo.interrupted_restores()
        self._settle(repo, old, new)
        return is_recorded

    def _settle(self, repo, old, new):
        self.is_finished_by_check = False
        for it in repo.interrupted_restores():
            (command, ref), wanted = (it.finish, new) if self.step % 2 else (it.undo, old)
            getattr(repo, command)(ref)
            assert files_in(self.source) == wanted
            assert not repo.interrupted_restores()
            self.is_finished_by_check = wanted == new


class RestoreFolder(Restore):
    files = staticmethod(table_files)


class Merge(Operation):
    """Of a timeline whose file has changed, into a file with an edit that was never captured."""

    is_finished_by_check = takes_safety = True

    def start(self, repo):
        self.ours, self.theirs = self.source / "nodes.csv", self.folder / "nodes.csv"
        put_files(self.source, {self.ours.name: self.table(0, 0)})
        repo.capture(self.ours, name="first", tags=["keep"])
        repo.timelines.fork("other")

    @staticmethod
    def table(first, last):
        rows = [first, *range(_RECORDS), last]
        return ("id,step\n" + "".join(f"n{n},{it}\n" for n, it in enumerate(rows))).encode()

    def files(self, step):
        """Return the source as it is before the merge of a step."""
        return {self.ours.name: self.table(step, step - 1)}

    def prepare(self, repo):
        super().prepare(repo)
        put_files(self.source, self.files(self.step))
        self.theirs.write_bytes(self.table(0, self.step))
        repo.using(timeline="other").capture(self.theirs, name=f"s{self.step}")

    def run(self, repo):
        repo.merge(f"s{self.step}")

    def took_effect(self, repo):
        old, new = self.table(self.step, self.step - 1), self.table(self.step, self.step)
        found, theirs = self.ours.read_bytes(), repo.snapshots.get(f"s{self.step}").version
        assert found in (old, new)
        if found == new:
            assert list(self.exported(repo, "safety").values()) == [old]

        is_recorded = theirs in repo.at().version.parents
        assert found == new or not is_recorded
        assert "merges" in store_of(repo).features.read() or not is_recorded

        # Running it again finishes it, however far it got.
        assert repo.merge(theirs).applied != is_recorded
        assert self.ours.read_bytes() == new and theirs in repo.at().version.parents
        return is_recorded


class Forget(Operation):
    """Of a record that is in two versions and a snapshot's description."""

    is_finished_by_check = True

    def prepare(self, repo):
        super().prepare(repo)
        self.key, self.secret = f"person-{self.step}-key", f"secret-{self.step}-value"
        with repo.edit(f"Put {self.key}") as tx:
            tx.records.put("people", self.key, {"text": self.secret})
        write(repo, self.step)
        repo.snapshots.create(f"s{self.step}", description=f"With {self.key}")

    def run(self, repo):
        repo.forget(self.key)

    def took_effect(self, repo):
        traces = [
            bool(repo.at().counts.get("people")),
            bool(repo.at("head~1").counts.get("people")),
            self.key in repo.log(take=2)[1].message,
            self.key in repo.snapshots.get(f"s{self.step}").description,
        ]
        assert len(set(traces)) == 1

        # Running it again finishes it, however far it got. If it had finished, the key is unknown.
        with suppress(stillframe.NotFound):
            assert repo.forget(self.key).ok
        stored = everything_stored(repo)
        assert self.key.encode() not in stored and self.secret.encode() not in stored
        assert read(repo, f"s{self.step}") == content(self.step)
        assert read(repo, "first") == content(0)
        return not any(traces)


OPERATIONS = (Edit, Snap, Restore, RestoreFolder, Merge, Gc, Pull)
