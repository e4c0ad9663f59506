"""More operations to break: those that copy history. See `operations.py`."""

from unittest.mock import patch

import stillframe
from stillframe import NotFound
from stillframe._storage.remote import key_file
from tests.erase.traces import everything_stored
from tests.faults.operations import Operation, content, read, write

_PUSHES_TO_A_REMOTE = 3


def put_step(repo, key, step):
    with repo.edit() as tx:
        tx.records.put("steps", key, {"step": step})


def steps_in(repo, ref="head"):
    return {key: it["step"] for key, it in repo.at(ref).records.items("steps")}


class Push(Operation):
    """To a folder, which is judged by pulling it. Every few pushes, the folder is a new one."""

    passphrase = None
    remotes, pushes, held = 0, 0, None

    @property
    def remote(self):
        return self.folder / f"remote-{self.remotes}"

    def prepare(self, repo):
        super().prepare(repo)
        write(repo, self.step)
        repo.snapshots.create(f"s{self.step}")
        self.pushes += 1
        if self.pushes > _PUSHES_TO_A_REMOTE and self.held is not None:
            self.remotes, self.pushes, self.held = self.remotes + 1, 1, None

    def run(self, repo):
        repo.push(self.remote)

    def took_effect(self, repo):
        with stillframe.open(":memory:") as copy:
            try:
                copy.pull(self.remote, passphrase=self.passphrase)
            except NotFound:
                assert self.held is None

            assert copy.verify().problems == ()
            if copy.snapshots.get(f"s{self.step}"):
                self.held = self.step
            if self.held is None:
                assert not copy.log()
            else:
                assert read(copy) == read(copy, f"s{self.held}") == content(self.held)
                assert read(copy, "first") == content(0)
        return self.held == self.step


class PushToRepository(Push):
    def prepare(self, repo):
        super().prepare(repo)
        stillframe.open(self.remote).close()

    def took_effect(self, repo):
        with stillframe.open(self.remote) as receiver:
            assert receiver.verify().problems == ()
        return super().took_effect(repo)


class EncryptedPush(Push):
    passphrase = "correct horse battery"

    # The real cost of a passphrase would draw nearly every kill to one moment.
    @patch.object(key_file, "COST", key_file.Cost(iterations=1, lanes=1, memory_kib=8))
    def run(self, repo):
        repo.push(self.remote, encrypt=True, passphrase=self.passphrase)

    def took_effect(self, repo):
        stored = [it.read_bytes() for it in self.remote.rglob("*") if it.is_file()]
        assert not any(b"\x28\xb5\x2f\xfd" in it[:100] for it in stored), "a plain zstd frame"
        return super().took_effect(repo)


class PushErasure(Operation):
    """`push --replace`, which makes a remote follow `forget`."""

    is_finished_by_check = True

    def prepare(self, repo):
        super().prepare(repo)
        self.key, self.remote = f"person-{self.step}-key", self.folder / "remote"
        put_step(repo, self.key, self.step)
        put_step(repo, "kept", self.step)
        repo.push(self.remote)
        repo.forget(self.key)

    def run(self, repo):
        repo.push(self.remote, replace=True)

    def _is_erased(self):
        with stillframe.open(":memory:") as copy:
            copy.pull(self.remote)
            assert copy.verify().problems == ()
            assert read(copy, "first") == content(0) and steps_in(copy)["kept"] == self.step
            return self.key.encode() not in everything_stored(copy)

    def took_effect(self, repo):
        is_erased = self._is_erased()
        self.run(repo)
        assert self._is_erased()
        return is_erased


class PullErasure(Operation):
    """`pull --replace`, which makes a clone follow `forget`."""

    is_finished_by_check = True

    def start(self, repo):
        self.remote = self.folder / "remote"
        with stillframe.open(self.folder / "origin") as origin:
            super().start(origin)
            origin.push(self.remote)
        repo.pull(self.remote)

    def prepare(self, repo):
        super().prepare(repo)
        self.key = f"person-{self.step}-key"
        with stillframe.open(self.folder / "origin") as origin:
            put_step(origin, self.key, self.step)
            put_step(origin, "kept", self.step)
            origin.push(self.remote)
            repo.pull(self.remote)
            origin.forget(self.key)
            origin.push(self.remote, replace=True)

    def run(self, repo):
        repo.pull(self.remote, replace=True)

    def took_effect(self, repo):
        is_erased = self.key not in steps_in(repo)
        self.run(repo)
        assert self.key.encode() not in everything_stored(repo)
        assert read(repo, "first") == content(0) and steps_in(repo) == {"kept": self.step}
        return is_erased


class PullAndMerge(Operation):
    """Each side has a version that the other lacks."""

    is_finished_by_check = True

    def start(self, repo):
        super().start(repo)
        repo.push(self.folder / "origin-remote")
        with stillframe.open(self.folder / "origin") as origin:
            origin.pull(self.folder / "origin-remote")

    def prepare(self, repo):
        super().prepare(repo)
        put_step(repo, "ours", self.step)
        self.ours = repo.at().version.id
        with stillframe.open(self.folder / "origin") as origin:
            put_step(origin, "theirs", self.step)
            self.theirs = origin.at().version.id
            origin.push(self.folder / "origin-remote")

    def run(self, repo):
        repo.pull(self.folder / "origin-remote", merge=True)

    def took_effect(self, repo):
        is_merged = repo.at().version.id != self.ours
        if not is_merged:
            self.run(repo)
        assert tuple(repo.at().version.parents) == (self.ours, self.theirs)
        assert steps_in(repo) == {"ours": self.step, "theirs": self.step}
        assert read(repo) == content(0)
        return is_merged


class Upload(Operation):
    def prepare(self, repo):
        super().prepare(repo)
        with stillframe.open(":memory:") as origin:
            write(origin, self.step)
            origin.snapshots.create(f"s{self.step}")
            origin.snapshots.download(f"s{self.step}", self.folder / f"{self.step}.archive")

    def run(self, repo):
        repo.snapshots.upload(self.folder / f"{self.step}.archive")

    def took_effect(self, repo):
        snapshot = repo.snapshots.get(f"s{self.step}")
        assert not snapshot or read(repo, snapshot) == content(self.step)
        assert read(repo) == content(0)
        return bool(snapshot)


class Download(Operation):
    def run(self, repo):
        repo.snapshots.download("first", self.folder / f"{self.step}.archive")

    def took_effect(self, repo):
        archive = self.folder / f"{self.step}.archive"
        if archive.exists():
            with stillframe.open(":memory:") as copy:
                assert read(copy, copy.snapshots.upload(archive)) == content(0)
        return archive.exists()


TRANSFERS = (
    Push,
    PushToRepository,
    EncryptedPush,
    PushErasure,
    PullErasure,
    PullAndMerge,
    Upload,
    Download,
)
