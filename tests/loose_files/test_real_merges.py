"""Merge commits of public ontologies, checked with rdflib."""

from collections import Counter

import pytest

import stillframe
from tests.loose_files.merging import MARKER, every_choice
from tests.support.outside import real_data

pytestmark = pytest.mark.long

rdflib = pytest.importorskip("rdflib")
pytest.importorskip("pyoxigraph")

CLEAN = [
    *(f"gist-{it}" for it in ("df213a2", "b243ace", "af36226", "4e39371", "383852f")),
    *(f"gist-{it}" for it in ("90e245b", "eb36829", "366d1f5", "61aed27")),
    *(f"brick-{it}" for it in ("0f17096", "65c7fbb", "0510780")),
    *(f"obo-relations-{it}" for it in ("9cf5e01", "faaf1f8")),
]
CLASHING = ["gist-e642e7e", "gist-6a19631", "gist-0b26cca"]


def versions(case):
    folder = real_data(f"merges/{case}")
    return [next(folder.glob(f"{it}.*")) for it in ("base", "ours", "theirs", "committed")]


def triples(data):
    """The triples, with each blank node named by all that hangs on it."""
    syntax = "xml" if data.lstrip().startswith(b"<?xml") else "turtle"
    graph = rdflib.Graph().parse(data=data, format=syntax, publicID="http://example.org/")

    def named(term):
        if not isinstance(term, rdflib.BNode):
            return term
        return frozenset((p, named(o)) for p, o in graph.predicate_objects(term))

    return Counter((named(s), p, named(o)) for s, p, o in graph)


@pytest.mark.parametrize("case", CLEAN)
def test_changes_that_do_not_clash_give_the_committed_graph(case, tmp_path, git):
    *sides, committed = versions(case)
    output = tmp_path / committed.name
    assert stillframe.merge_file(*sides, output=output).warnings == ()
    assert triples(output.read_bytes()) == triples(committed.read_bytes())

    git.install()
    result, _ = git.merge(committed.name, *(it.read_bytes() for it in sides))
    assert result == output.read_bytes()


@pytest.mark.parametrize("case", CLASHING)
def test_two_replacements_of_one_value_conflict(case, tmp_path, git):
    *sides, committed = versions(case)
    output = tmp_path / committed.name
    with pytest.raises(stillframe.Conflict) as caught:
        stillframe.merge_file(*sides, output=output)
    assert not output.exists()

    git.install()
    result, _ = git.merge(committed.name, *(it.read_bytes() for it in sides), status=1)
    assert len(MARKER.findall(result)) <= len(caught.value.details)
    assert sum(it[0].count(b"\n") for it in MARKER.finditer(result)) < 30
    graphs = [triples(it) for it in every_choice(result)]
    for choice, graph in (("keep", graphs[0]), ("take", graphs[-1])):
        stillframe.merge_file(*sides, output=output, on_conflict=choice)
        assert graph == triples(output.read_bytes())


def test_two_releases_of_an_obo_file_conflict_only_in_the_header(tmp_path, git):
    *sides, committed = versions("psi-ms-cv-cd4db64")
    output = tmp_path / committed.name
    with pytest.raises(stillframe.Conflict) as caught:
        stillframe.merge_file(*sides, output=output)
    assert [it.path for it in caught.value.details] == [
        "properties['data-version']",
        "properties.date",
    ]

    git.install()
    result, said = git.merge(committed.name, *(it.read_bytes() for it in sides), status=1)
    assert "git's own merge" not in said
    assert len(MARKER.findall(result)) == 1

    stillframe.merge_file(*sides, output=output, on_conflict="keep")
    assert every_choice(result)[0] == output.read_bytes()
    base, ours, theirs = (Counter(it.read_bytes().splitlines()[4:]) for it in sides)
    assert Counter(output.read_bytes().splitlines()[4:]) == ours + theirs - base


def test_a_file_that_cannot_be_read_is_left_to_git(git):
    git.install("*.obo")
    result, said = git.merge("a.obo", b"no clause\n", b"none here\n", b"nor here\n", status=1)
    assert "git's own merge" in said
    assert MARKER.search(result)
