"""Real merge commits of ontologies, each through two captured timelines."""

import pytest

import stillframe
from stillframe import Conflict
from tests.merge.test_real_merges import CLEAN
from tests.support.outside import real_data
from tests.support.timelines import captured_sides

pytestmark = pytest.mark.long


@pytest.fixture
def case(request, tmp_path):
    """A repository with the timelines main and other, main's file, and the case's own files."""
    pytest.importorskip("pyoxigraph")
    files = {it.stem: it for it in real_data(f"merges/{request.param}").iterdir()}
    texts = (files[side].read_bytes() for side in ("base", "ours", "theirs"))
    with stillframe.open(tmp_path / ".stillframe") as repo:
        file, _ = captured_sides(repo, tmp_path, *texts, files["base"].suffix)
        yield repo, file, files


@pytest.mark.parametrize("case", [*CLEAN, "brick-0f17096"], indirect=True)
def test_the_file_holds_the_graph_that_was_committed(case):
    repo, file, files = case
    done = repo.merge("other")
    assert len(done.version.parents) == 2 and not done.losses

    states = set()
    for name, path in (("written", file), ("committed", files["committed"])):
        timeline = repo.using(timeline=name)
        timeline.capture(path)
        states.add(timeline.at().state)
    assert states == {repo.at().state}


@pytest.mark.parametrize("case", ["gist-e642e7e", "gist-6a19631", "gist-0b26cca"], indirect=True)
def test_two_replacements_of_one_value_conflict_and_leave_the_file(case):
    repo, file, files = case
    with pytest.raises(Conflict) as caught:
        repo.merge("other")
    assert "both edited" in {it.kind for it in caught.value.details}
    assert file.read_bytes() == files["ours"].read_bytes()
