"""The promises that every file format keeps, tested through the repository."""

import gzip
from contextlib import suppress

import pytest

import stillframe
from stillframe._errors import StillframeError
from stillframe._sources.registry import formats
from tests.sources.samples import SAMPLES

_TRUNCATIONS = 12


class Place:
    """A sample on disk, with a repository beside it."""

    def __init__(self, repo, folder, format):
        self.repo, self.folder, self.format = repo, folder, format
        self.sample = SAMPLES[format]
        self.main = folder / self.sample.main
        self.source = folder if self.sample.is_folder else self.main
        folder.mkdir()

    def put(self, *words):
        files = self.sample.make(*words)
        for name, content in files.items():
            (self.folder / name).write_bytes(content)
        return files

    def snap(self, name, source=None, **settings):
        self.repo.capture([source or self.source], **settings)
        return self.repo.snapshots.create(name)

    def files(self):
        return {path.name: path.read_bytes() for path in self.folder.iterdir()}

    def state_of(self, source):
        """What a repository that has never seen it reads."""
        with stillframe.open(":memory:") as other:
            other.capture([source])
            return other.snapshots.create().state


@pytest.fixture(params=list(formats()))
def place(request, tmp_path):
    if needs := SAMPLES[request.param].needs:
        pytest.importorskip(needs)
    with stillframe.open(tmp_path / ".stillframe") as repo:
        yield Place(repo, tmp_path / "source", request.param)


def totals(diff):
    counts = diff.summary.values()
    return tuple(
        sum(getattr(each, change) for each in counts) for change in ("added", "removed", "modified")
    )


def test_every_format_has_a_sample():
    assert set(SAMPLES) == set(formats())


def test_the_format_is_recognised(place):
    place.put()
    recognised = place.snap("recognised")

    assert recognised.counts["entities"] >= 2
    assert place.snap("named", format=place.format).state == recognised.state


def test_snapping_an_unchanged_source_adds_nothing(place):
    place.put()
    first = place.snap("first")
    place.put()

    again = place.snap("first")
    assert (again.id, again.version) == (first.id, first.version)


def test_status_sees_an_edit_and_stores_nothing(place):
    place.put()
    first = place.snap("first")
    assert totals(place.repo.status()) == (0, 0, 0)

    place.put("Edited")
    assert totals(place.repo.status()) == ((0, 0, 1) if place.sample.has_values else (1, 1, 0))
    assert place.repo.snapshots.create("now").version == first.version


def test_the_diff_shows_one_edit_as_one_change(place):
    place.put()
    place.snap("first")
    place.put("Edited")
    place.snap("second")

    if not place.sample.has_values:
        assert totals(place.repo.diff("first", "second")) == (1, 1, 0)
        return

    (change,) = place.repo.diff("first", "second")
    assert change.change == "modified"
    assert "Edited" in repr([field.new for field in change.fields])


def test_restore_gives_back_the_bytes(place):
    original = place.put()
    first = place.snap("first")
    place.put("Edited")
    place.snap("second")

    place.repo.restore("first")
    assert place.files() == original
    assert place.repo.snapshots.create("restored").state == first.state


@pytest.mark.parametrize("is_damaged", [False, True], ids=["edited", "damaged"])
def test_the_safety_undoes_a_restore(place, is_damaged):
    original = place.put()
    place.snap("first")
    place.put("Never snapped")
    if is_damaged:
        place.main.write_bytes(b"\x00\xff{<" + place.main.read_bytes()[:40])
    unsaved = place.files()

    restored = place.repo.restore("first")
    assert place.files() == original

    place.repo.restore(restored.safety.id)
    assert place.files() == unsaved


def test_revert_undoes_one_change_and_keeps_a_later_one(place):
    for name, words in {"first": (), "bad": ("Bad",), "later": ("Bad", "Later")}.items():
        place.put(*words)
        place.snap(name)

    # LightRAG's vector files cannot follow a change to part of its graph.
    place.repo.revert("bad", lossy=place.format == "lightrag")
    reverted = place.state_of(place.source)

    assert set(place.files()) == set(place.put(None, "Later"))
    assert reverted == place.state_of(place.source)


def test_export_to_the_same_format_gives_the_bytes(place, tmp_path):
    original = place.put()
    place.snap("first")

    copy = tmp_path / "copy"
    copy.mkdir()
    target = copy if place.sample.is_folder else copy / place.sample.main
    place.repo.export("first", target, format=place.format)
    assert {path.name: path.read_bytes() for path in copy.iterdir()} == original


def test_the_writer_gives_what_the_reader_read(place, tmp_path):
    place.put()
    first = place.snap("first")
    place.repo.export("first", tmp_path / "records.jsonl", format="stillframe")
    assert place.snap("records", tmp_path / "records.jsonl").state == first.state

    target = tmp_path / ("written" if place.sample.is_folder else f"written-{place.sample.main}")
    if formats()[place.format].write is None:
        with pytest.raises(stillframe.InvalidInput, match="only from original files"):
            place.repo.export("records", target, format=place.format)
        assert not target.exists()
        return

    place.repo.export("records", target, format=place.format, lossy=place.format == "lightrag")
    assert place.state_of(target) == first.state


def test_gzipped_files_give_the_same_records_and_come_back_zipped(place):
    place.put()
    plain = place.state_of(place.source)
    for name, content in place.files().items():
        (place.folder / name).unlink()
        (place.folder / f"{name}.gz").write_bytes(gzip.compress(content))

    zipped, main = place.files(), place.folder / f"{place.sample.main}.gz"
    assert place.snap("zipped", place.folder if place.sample.is_folder else main).state == plain

    main.write_bytes(gzip.compress(place.sample.make("Edited")[place.sample.main]))
    place.repo.restore("zipped")
    assert place.files() == zipped


def test_an_empty_file_is_refused_or_has_no_records(place):
    original = place.put()
    first = place.snap("first")
    place.main.write_bytes(b"")

    try:
        assert not any(place.snap("empty", format=place.format).counts.values())
    except StillframeError as refusal:
        assert f"{place.sample.main}: the file is empty" in str(refusal)
        assert place.repo.snapshots.create("now").version == first.version

    place.repo.restore("first")
    assert place.files() == original


@pytest.mark.long
def test_a_truncated_file_is_refused_or_shows_as_a_change(place):
    original = place.put()
    first = place.snap("first")
    whole = original[place.sample.main].rstrip()

    for length in range(1, len(whole), len(whole) // _TRUNCATIONS):
        place.main.write_bytes(whole[:length])
        with suppress(StillframeError):
            assert place.snap(f"cut at {length}", format=place.format).state != first.state

    place.repo.restore("first")
    assert place.files() == original
    assert place.repo.verify().ok


def test_a_truncated_gzip_file_is_refused(place):
    place.put()
    place.main.write_bytes(gzip.compress(place.main.read_bytes())[:-20])

    with pytest.raises(StillframeError):
        place.snap("torn", format=place.format)
