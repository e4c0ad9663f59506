"""One operation is still reading its source when another commits."""

import pytest

import stillframe
from tests.support.graphs import entities, write_graph

KEY = "a key that only these tests know"
EMAIL = "ann@example.org"


class Overlap:
    """A progress callback that does some other work, once, when a stage begins."""

    def __init__(self):
        self.stage, self.work = None, None

    def at(self, stage, work):
        self.stage, self.work = stage, work

    def __call__(self, stage, done, total):
        if stage == self.stage:
            self.stage = None
            self.work()


@pytest.fixture
def overlap():
    return Overlap()


@pytest.fixture
def slow(lasting_location, overlap):
    with stillframe.open(lasting_location, progress=overlap, mask_key=KEY) as repo:
        yield repo


@pytest.fixture
def quick(lasting_location):
    with stillframe.open(lasting_location, mask_key=KEY) as repo:
        yield repo


@pytest.fixture
def file(tmp_path):
    return tmp_path / "graph.json"


@pytest.mark.parametrize("newest", [3, 1], ids=["new content", "what head has"])
def test_an_older_reading_never_becomes_head(slow, quick, overlap, file, newest):
    write_graph(file, a={"n": 1})
    quick.capture(file)
    write_graph(file, a={"n": 2})

    overlap.at("Storing", lambda: (write_graph(file, a={"n": newest}), quick.capture(file)))
    slow.capture(file)

    assert overlap.stage is None
    assert entities(quick) == {"a": {"n": newest}}
    assert all(entities(quick, it.id) != {"a": {"n": 2}} for it in quick.log())


@pytest.mark.parametrize("mask", [None, False], ids=["as before", "unmasked on purpose"])
def test_masking_that_begins_during_a_capture_stays_on_unless_asked(
    slow, quick, overlap, file, mask
):
    write_graph(file, a={"n": 1})
    quick.capture(file)
    write_graph(file, a={"mail": EMAIL})

    overlap.at("Storing", lambda: quick.capture(file, mask=stillframe.Masking(patterns=["email"])))
    slow.capture(file, mask=mask)

    assert (quick.masking.at_capture() is None) == (mask is False)
    assert any(EMAIL in repr(entities(quick, it.id)) for it in quick.log()) == (mask is False)


def test_a_restore_stores_nothing_clear_once_masking_has_begun(slow, quick, file):
    write_graph(file, a={"n": 1})
    first = quick.capture(file).snapshot
    content = write_graph(file, a={"mail": EMAIL})

    def mask_meanwhile(plan):
        return bool(quick.capture(file, mask=stillframe.Masking(patterns=["email"])))

    with pytest.raises(stillframe.Conflict, match="masking"):
        slow.restore(first, confirm=mask_meanwhile)

    assert file.read_bytes() == content
    assert quick.masking.at_capture() is not None
    assert all(EMAIL not in repr(entities(quick, it.id)) for it in quick.log())


def test_what_a_restore_read_never_replaces_a_newer_capture(slow, quick, file):
    write_graph(file, a={"n": 1})
    first = quick.capture(file).snapshot
    write_graph(file, a={"n": 2})

    def capture_meanwhile(plan):
        write_graph(file, a={"n": 3})
        return bool(quick.capture(file))

    with pytest.raises(stillframe.Conflict):
        slow.restore(first, confirm=capture_meanwhile)
    assert entities(quick) == {"a": {"n": 3}}


def test_a_restore_goes_on_after_a_capture_of_what_it_read(slow, quick, file):
    content = write_graph(file, a={"n": 1})
    first = quick.capture(file).snapshot
    write_graph(file, a={"n": 2})

    slow.restore(first, confirm=lambda plan: bool(quick.capture(file)))

    assert file.read_bytes() == content
    assert len(quick.log()) == 3
