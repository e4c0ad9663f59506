"""Any sequence of operations leaves the repository as it leaves a few dicts and lists."""

import multiprocessing
import os
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import stillframe
from stillframe import Conflict, Retention, SnapshotNotFound
from tests.faults.bystanders import forked, read_every_file
from tests.faults.children import in_child
from tests.faults.operations import read
from tests.faults.scale import runs
from tests.support.backends import Clock, new_location
from tests.support.graphs import entities, write_graph

# Enough keys for several leaves, and one value that is stored as chunks.
_KEYS = st.integers(0, 119).map("k{:03}".format)
_VALUES = st.sampled_from([None, "a", "b", "long " * 3000])
_PICK = st.integers(0, 1000)


@dataclass
class Version:
    id: str
    records: dict
    expired: bool = False


def _visit(location):
    stillframe.open(location).close()


class Machine(RuleBasedStateMachine):
    def __init__(self, backend):
        super().__init__()
        self.backend, self.clock, self.cleanup = backend, Clock(), ExitStack()
        self.folder = Path(self.cleanup.enter_context(tempfile.TemporaryDirectory()))
        self.repo = None
        self._move_house()

        self.versions = []
        # Each snapshot's version by its name, oldest first.
        self.live, self.deleted = {}, {}
        self.taken = 0
        # The pinned snapshots of the captured timeline, and the newest reading of its source.
        self.pinned, self.reading = set(), None

    def teardown(self):
        with self.cleanup:
            assert self.repo.verify().problems == ()

    def _move_house(self):
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        self.location = self.cleanup.enter_context(new_location(self.backend, folder))
        self.reopen()

    def _kept(self, pick):
        kept = [it for it in self.versions if not it.expired]
        return kept[pick % len(kept)]

    def _expect(self, version, records):
        assert (version is None) == bool(self.versions and records == self.versions[-1].records)
        if version:
            self.versions.append(Version(version.id, records))

    @initialize()
    def fill(self):
        """Two snapshots, the second of which is stored as patches on the first."""
        self.edit({f"k{it:03}": "first" for it in range(100)})
        self.snapshot(0)
        self.edit({"k000": "second"})
        self.snapshot(1)

    @rule(changes=st.dictionaries(_KEYS, _VALUES, min_size=1, max_size=8))
    def edit(self, changes):
        records = dict(self.versions[-1].records) if self.versions else {}
        with self.repo.edit() as tx:
            for key, text in changes.items():
                if text is None:
                    assert tx.records.delete("things", key) == bool(records.pop(key, None))
                else:
                    records[key] = {"text": text}
                    tx.records.put("things", key, records[key])
        self._expect(tx.version, records)

    @rule(pick=_PICK)
    def snapshot(self, pick):
        self.taken += 1
        self.live[f"s{self.taken}"] = version = self._kept(pick)
        self.repo.snapshots.create(f"s{self.taken}", at=version.id)

    @rule(pick=_PICK)
    def restore(self, pick):
        choices = [*self.live.items(), (self._kept(pick).id, self._kept(pick))]
        ref, version = choices[pick % len(choices)]
        self.versions.append(Version(self.repo.restore(ref).version.id, version.records))

    @rule(pick=_PICK)
    def revert(self, pick):
        version = self._kept(pick)
        index = self.versions.index(version)
        parent = self.versions[index - 1] if index else Version("", {})
        before, after, now = parent.records, version.records, self.versions[-1].records
        changed = [key for key in before | after if before.get(key) != after.get(key)]

        if parent.expired or any(
            now.get(it) not in (before.get(it), after.get(it)) for it in changed
        ):
            with pytest.raises(SnapshotNotFound if parent.expired else Conflict):
                self.repo.revert(version.id)
            return

        records = now | {key: before.get(key) for key in changed}
        records = {key: value for key, value in records.items() if value}
        self._expect(self.repo.revert(version.id).version, records)

    @precondition(lambda self: self.live)
    @rule(pick=_PICK)
    def delete(self, pick):
        name = list(self.live)[pick % len(self.live)]
        self.repo.snapshots.delete(name)
        self.deleted[name] = self.live.pop(name)

    @precondition(lambda self: self.deleted)
    @rule(pick=_PICK)
    def undelete(self, pick):
        name = list(self.deleted)[pick % len(self.deleted)]
        self.repo.snapshots.undelete(name)
        self.live[name] = self.deleted.pop(name)

    @rule(keep=st.integers(1, 3))
    def prune(self, keep):
        self.repo.prune(Retention(max_age=timedelta(), keep_last=keep, expire_versions=True))
        for name in sorted(self.live, key=lambda name: int(name[1:]))[:-keep]:
            self.deleted[name] = self.live.pop(name)
        for version in self.versions[:-1]:
            version.expired = version.expired or version not in self.live.values()

    @rule(purging=st.booleans())
    def gc(self, purging):
        done = self.repo.gc(grace=timedelta(days=0 if purging else 7))
        assert done.snapshots_purged == (len(self.deleted) if purging else 0)
        if purging:
            self.deleted.clear()

    @rule(keep=st.integers(1, 2), purging=st.booleans())
    def prune_and_gc(self, keep, purging):
        """Only together do they remove blocks, and a few short sequences seldom have both."""
        self.prune(keep)
        self.gc(purging)
        assert self.repo.verify().problems == ()

    @rule()
    def push(self):
        self.repo.push(self.folder / "remote")

    @rule()
    def pull(self):
        """What is deleted or has expired here stays so."""
        self.push()
        assert not self.repo.pull(self.folder / "remote").timelines

    @rule()
    def start_again_from_the_remote(self):
        """A remote expires nothing, so the versions that it was sent in time come back."""
        self.push()
        self._move_house()
        self.repo.pull(self.folder / "remote")

        for version, found in zip(self.versions, reversed(self.repo.log()), strict=True):
            assert version.expired or not found.expired
            version.expired = found.expired
        deleted = self.repo.snapshots.list(deleted=True, take=1000).snapshots
        self.deleted = {
            it.name: next(v for v in self.versions if v.id == it.version) for it in deleted
        }

    @rule()
    def reopen(self):
        if self.repo:
            self.repo.close()
        self.repo = self.cleanup.enter_context(stillframe.open(self.location, clock=self.clock))

    @rule()
    def read_every_file(self):
        """Afterwards, another process opens and closes the repository."""
        read_every_file(self.folder)
        in_child(_visit, self.location)

    @precondition(lambda self: hasattr(os, "fork"))
    @rule(key=_KEYS)
    def fork(self, key):
        """The child commits through a handle of its own, after the parent has closed its."""
        records = self.versions[-1].records | {key: {"text": f"child {len(self.versions)}"}}
        parents_end, childs_end = multiprocessing.Pipe()

        def commit():
            with stillframe.open(self.location, clock=self.clock) as own:
                childs_end.send("opened")
                assert childs_end.poll(60)
                with own.edit() as tx:
                    tx.records.put("things", key, records[key])
                childs_end.send(tx.version.id)
                assert childs_end.recv() == "closed"

        with forked(commit):
            assert parents_end.poll(60) and parents_end.recv() == "opened"
            self.reopen()
            parents_end.send("closed")
            assert parents_end.poll(60)
            self.versions.append(Version(parents_end.recv(), records))

    @rule()
    def overlapping_capture(self):
        """One capture has read the source when it changes, and another capture commits."""
        source, step = self.folder / "graph.json", len(self.pinned)
        options, overtaken = {"timeline": "file", "clock": self.clock}, []

        def capture(repo, name):
            repo.capture(source, name=name)
            repo.snapshots.pin(name)
            self.pinned.add(name)

        def overtake(stage, done, total):
            if stage == "Storing" and not overtaken:
                overtaken.append(write_graph(source, newer={"step": step}))
                with stillframe.open(self.location, **options) as fast:
                    capture(fast, f"fast{step}")

        write_graph(source, older={"step": step})
        with stillframe.open(self.location, progress=overtake, **options) as slow:
            capture(slow, f"slow{step}")
        assert overtaken
        self.reading = {"newer": {"step": step}}

    @invariant()
    def has_the_newest_reading_at_head(self):
        if self.reading:
            with stillframe.open(self.location, timeline="file") as captured:
                assert entities(captured) == self.reading

    @invariant()
    def agrees_with_the_model(self):
        log = [(it.id, it.expired) for it in reversed(self.repo.log())]
        assert log == [(it.id, it.expired) for it in self.versions]
        for names, deleted in ((self.live, False), (self.deleted, True)):
            page = self.repo.snapshots.list(deleted=deleted, take=1000)
            assert {it.name for it in page.snapshots} == set(names) | (
                set() if deleted else self.pinned
            )

        for version in self.versions:
            if not version.expired:
                assert read(self.repo, version.id) == version.records
        for name, version in self.live.items():
            assert read(self.repo, name) == version.records


@pytest.mark.long
@pytest.mark.parametrize(
    ("backend", "examples"), [("sqlite", runs(10, 100)), ("postgres", runs(3, 20))]
)
def test_the_repository_behaves_like_a_plain_model(backend, examples, tmp_path):
    with new_location(backend, tmp_path):
        pass  # Skips at once if there is no server.

    run_state_machine_as_test(
        lambda: Machine(backend), settings=settings(max_examples=examples, stateful_step_count=30)
    )
