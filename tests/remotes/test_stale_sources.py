"""A pull moves head and writes no source, which then lacks what was pulled."""

import pytest

import stillframe
from tests.support.timelines import head

TABLE = "id,p\na,{}\nb,{}\nc,{}\n".format


@pytest.fixture
def clones(machine, folder, tmp_path):
    """Return two clones of a table. Ann has pushed a change to `a`, which Bob has not pulled."""
    ann, bob = machine("ann"), machine("bob")
    anns, bobs = (tmp_path / name / "table.csv" for name in ("ann", "bob"))
    anns.write_text(TABLE(0, 0, 0))
    ann.capture(anns)
    ann.push(folder)
    bob.pull(folder)
    bobs.write_text(TABLE(0, 0, 0))
    bob.capture(bobs)
    anns.write_text(TABLE(1, 0, 0))
    ann.capture(anns)
    ann.push(folder)
    return ann, bob, bobs


def test_writing_out_a_pulled_head_adds_no_version(clones, folder):
    ann, bob, file = clones
    assert "table.csv was not written" in bob.pull(folder).warnings[0]
    result = bob.restore("head")
    assert file.read_text() == TABLE(1, 0, 0)
    assert head(bob).id == head(ann).id

    bob.restore(result.undo[1])
    assert file.read_text() == TABLE(0, 0, 0)
    assert bob.verify().ok


def test_a_pulled_change_stays_its_authors_after_the_merge_is_written(clones, folder):
    ann, bob, file = clones
    file.write_text(TABLE(0, 2, 0))
    bob.capture(file)
    bob.pull(folder, merge=True)
    bob.restore("head")
    bob.push(folder)
    ann.pull(folder)
    ann.restore("head")

    assert head(bob).id == head(ann).id
    assert [it.version.author for it in ann.history("a")] == ["ann", "ann"]


def test_a_merge_into_a_stale_source_does_not_undo_the_pull(clones, folder, tmp_path):
    _, bob, file = clones
    bob.timelines.fork("side")
    (tmp_path / "side.csv").write_text(TABLE(0, 0, 3))
    bob.using(timeline="side").capture(tmp_path / "side.csv")
    bob.pull(folder)
    with pytest.raises(stillframe.Conflict, match="has not been written"):
        bob.merge("side")

    bob.restore("head")
    bob.merge("side")
    assert file.read_text() == TABLE(1, 0, 3)


def test_a_capture_of_a_stale_source_warns_once(clones, folder):
    _, bob, file = clones
    bob.pull(folder)
    file.write_text(TABLE(0, 2, 0))
    assert "as undone" in bob.capture(file).warnings[0]
    file.write_text(TABLE(0, 3, 0))
    assert bob.capture(file).warnings == ()
