"""Real merge commits of ontologies, against what their authors committed."""

import pytest

from stillframe import Conflict
from tests.merge.states import Blocks, rdf_state, reverted
from tests.support.outside import real_data

pytestmark = pytest.mark.long

CLEAN = [
    *("gist-df213a2", "gist-b243ace", "gist-af36226", "gist-4e39371", "gist-383852f"),
    *("gist-90e245b", "gist-eb36829", "gist-366d1f5", "gist-61aed27"),
    *("brick-65c7fbb", "brick-0510780"),
    *("obo-relations-9cf5e01", "obo-relations-faaf1f8"),
]


def sides(name):
    blocks = Blocks()
    return {file.stem: rdf_state(blocks, file) for file in real_data(f"merges/{name}").iterdir()}


@pytest.mark.parametrize("name", CLEAN)
def test_the_result_is_the_graph_that_was_committed_from_either_side(name):
    states = sides(name)
    for ours, theirs in (("ours", "theirs"), ("theirs", "ours")):
        result = reverted(states[theirs], states["base"], states[ours])
        assert result.state == states["committed"].holding.state


@pytest.mark.parametrize("name", ["gist-e642e7e", "gist-6a19631", "gist-0b26cca"])
def test_two_replacements_of_one_value_conflict(name):
    states = sides(name)
    with pytest.raises(Conflict) as caught:
        reverted(states["theirs"], states["base"], states["ours"])
    assert "both edited" in {it.kind for it in caught.value.details}
