"""A random marker, planted everywhere, is gone from every format, and all else is as it was."""

import gzip
import io
import random
import zipfile

import pytest

import stillframe
from tests.erase.traces import everything_stored, hashes_of, states_of, surviving
from tests.faults.scale import runs
from tests.sources.samples import SAMPLES
from tests.support.backends import new_location

pytestmark = pytest.mark.long

_ON_POSTGRES = set(SAMPLES) if runs(0, 1) else {"graphml", "csv", "turtle", "lightrag", "xlsx"}
CASES = [(name, "sqlite") for name in SAMPLES] + [
    (name, "postgres") for name in sorted(_ON_POSTGRES)
]


def marker_for(*seed):
    return "Zq" + "".join(random.Random(str(seed)).choices("bcdfghjklmnpqrstvw", k=12))


class Planted:
    """A history of one sample, with the marker in one record and in all that speaks of history."""

    def __init__(self, repo, name, folder, marker, *, is_zipped=False):
        self.repo, self.name, self.sample, self.folder = repo, name, SAMPLES[name], folder
        self.suffix = ".gz" * is_zipped
        (folder / "source").mkdir()
        self.capture(None, None, name="clean", tags=["kept"])
        self.capture(
            marker, None, name=f"with-{marker}", description=f"Has {marker}", tags=[marker]
        )
        repo.timelines.fork(f"{marker}-side")
        self.capture(marker, "Second", name="deleted")
        repo.snapshots.delete("deleted")
        self.write(marker, "Unsaved")
        repo.restore(f"with-{marker}")
        self.capture(marker, "Third", name="last", repo=repo.using(author=f"{marker} Jones"))
        repo.timelines.delete(f"{marker}-side")

    def write(self, *words):
        for name, data in self.sample.make(*words).items():
            path = self.folder / "source" / (name + self.suffix)
            path.write_bytes(gzip.compress(data) if self.suffix else data)

    def capture(self, *words, repo=None, **labels):
        self.write(*words)
        own = "" if self.sample.is_folder else self.sample.main + self.suffix
        (repo or self.repo).capture(self.folder / "source" / own, format=self.name, **labels)

    def restored(self, ref):
        """The files of a snapshot, unzipped, after checking that they hold its records."""
        copy = self.folder / f"copy-{ref}"
        copy.mkdir(exist_ok=True)
        target = copy if self.sample.is_folder else copy / (self.sample.main + self.suffix)
        self.repo.restore(ref, to=target)
        with stillframe.open(":memory:") as other:
            captured = other.capture(target, format=self.name)
            assert captured.snapshot.state == self.repo.at(ref).state
        return {it.name.removesuffix(".gz"): unpacked(it.read_bytes()) for it in copy.iterdir()}


def unpacked(data):
    if data.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            return b"".join(map(archive.read, archive.namelist()))
    return gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data


@pytest.fixture
def planting(tmp_path, clock, name, backend):
    if needs := SAMPLES[name].needs:
        pytest.importorskip(needs)
    with (
        new_location(backend, tmp_path) as location,
        stillframe.open(location, clock=clock) as repo,
    ):
        yield lambda marker, **how: Planted(repo, name, tmp_path, marker, **how)


def holders(states, marker):
    return {place for state in states for place, it in state.items() if marker in f"{place}{it}"}


@pytest.mark.parametrize("seed", range(runs(1, 5)))
@pytest.mark.parametrize(("name", "backend"), CASES)
def test_a_text_is_gone_from_everywhere_and_all_else_stays(planting, name, backend, seed):
    marker = marker_for(name, backend, seed)
    can_zip = not SAMPLES[name].is_folder and name != "xlsx"
    planted = planting(marker, is_zipped=can_zip and marker[-1] < "k")
    repo = planted.repo
    before, old_hashes, old_log = states_of(repo), hashes_of(repo), repo.log()
    clean = planted.restored("clean")

    receipt = repo.forget(text=marker)

    assert receipt.ok and marker not in repr(receipt)
    stored = everything_stored(repo)
    assert marker.lower().encode() not in stored.lower()
    assert surviving(old_hashes - hashes_of(repo), stored) == []
    assert repo.verify().problems == ()
    assert [(it.time, len(it.parents)) for it in repo.log()] == [
        (it.time, len(it.parents)) for it in old_log
    ]
    assert planted.restored("kept") == clean

    if name != "lightrag":
        for old, new in zip(before, states_of(repo), strict=True):
            assert set(map(repr, new.items())) == {
                repr(it).replace(marker, "ERASED_1") for it in old.items()
            }
    files = planted.restored("last")
    assert not any(marker.encode() in it for it in files.values())
    assert not receipt.dropped or name == "lightrag"
    if name not in ("graphrag", "lightrag"):
        made = planted.sample.make(marker, "Third").items()
        assert files == {
            it: unpacked(data).replace(marker.encode(), b"ERASED_1") for it, data in made
        }


@pytest.mark.parametrize(("name", "backend"), CASES)
def test_a_record_is_gone_with_its_relationships_and_all_else_stays(planting, name, backend):
    marker = marker_for(name, backend)
    planted = planting(marker)
    repo, before = planted.repo, states_of(planted.repo)
    places = {it for it in holders(before, marker) if it[0] in ("entities", "relationships")}
    plan = repo.forget([key for _, key in places], dry_run=True)
    assert states_of(repo) == before

    receipt = repo.forget([key for _, key in places])

    assert receipt.ok and repo.verify().problems == ()
    assert not receipt.dropped or name == "lightrag"
    planned = {*plan.erased_records, *plan.edited_records}
    changed = {
        ":".join(place)
        for old, new in zip(before, states_of(repo), strict=True)
        for place in old
        if old[place] != new.get(place)
    }
    assert changed == planned >= set(map(":".join, places))
    assert not any(marker.encode() in it for it in planted.restored("last").values())
    assert not holders(states_of(repo), marker)
    assert any(b"Third" in it for it in planted.restored("last").values()) or name == "graphrag"


@pytest.mark.parametrize(
    ("name", "field"),
    [
        *((it, "note") for it in ("graphml", "node-link", "csv", "xlsx", "gml", "dot", "apoc")),
        *[("mcp-memory", "observations"), ("lightrag", "description"), ("obo", "comment")],
    ],
)
@pytest.mark.parametrize("backend", ["sqlite"])
def test_a_field_is_gone_and_the_records_stay(planting, name, field):
    marker = marker_for(name, field)
    planted = planting(marker)
    repo = planted.repo
    planted.capture(marker, marker, name="both")
    keys = [set(repo.at(it.id).records.keys("entities")) for it in repo.log()]

    receipt = repo.forget(only="entities", field=field)

    assert receipt.ok and not receipt.dropped and "entities" not in receipt.erased
    assert [set(repo.at(it.id).records.keys("entities")) for it in repo.log()] == keys
    copies = sum(it.count(marker.encode()) for it in planted.restored("both").values())
    assert copies == (name == "obo")
