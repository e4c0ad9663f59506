"""Undoing edits in real ontologies, and splicing their real histories backwards."""

import random
import re

import pytest

from tests.sources.rdf_splicing import assert_exact_undo, rdflib_view, spliced
from tests.support.outside import real_data

pytestmark = pytest.mark.long

GIST_MERGES = (
    "0b26cca 366d1f5 383852f 4e39371 61aed27 6a19631 90e245b af36226 b243ace df213a2 eb36829"
)
MERGES = [
    *(f"merges/gist-{commit}/{{}}.ttl" for commit in GIST_MERGES.split()),
    *(f"merges/brick-{commit}/{{}}.ttl" for commit in ("0510780", "0f17096", "65c7fbb")),
    *(f"merges/obo-relations-{commit}/{{}}.owl" for commit in ("9cf5e01", "faaf1f8")),
]
RELEASES = [
    ("schemaorg/28.1/schemaorg-current-https.nt", "schemaorg/29.0/schemaorg-current-https.nt"),
    ("renames-gist/v9.7.0.ttl", "renames-gist/v10.0.0.ttl"),
    ("obo-ro/2024-04-24/ro.owl", "obo-ro/2025-06-24/ro.owl"),
]
FILES = [
    "schemaorg/30.0/schemaorg-current-https.ttl",
    *(path for pair in RELEASES for path in pair),
    *(merge.format("ours") for merge in MERGES),
]

# What a user selects in an editor, as the first group, and what they type in its place.
NEW_WORD = "edited"
EDITS = {
    "nt": {
        "change a literal": (r'> "(\w+)', NEW_WORD),
        "delete a triple": (r"\n(<.*\n)", ""),
        "add a triple": (r"\n()<", '<urn:new> <urn:p> "new" .\n'),
    },
    "ttl": {
        "change a literal": (r'\n\s+\w+:\w+ "(\w+)', NEW_WORD),
        "delete a triple": (r'\n([ \t]+\w+:\w+ (?:\w+:\w+|"[^"\n]*"\S*) ;\r?\n)', ""),
        "delete a subject": (r"\n\r?\n(\w+:\w+\s(?:.+\n)*?.*\.\r?\n\r?\n)(?=\w+:)", ""),
        "add a triple": (r" ;\r?\n()[ \t]+\w+:\w+ \w+:\w+ ;", "  <urn:p> 'new', 01 ;\n"),
        "add a subject": (
            r"\.\r?\n\r?\n()\w+:\w+\s",
            "# New\n<urn:new> <urn:p> [ a <urn:T> ] .\n\n",
        ),
        "edit a blank node": (r"(?:onProperty|sh:path|sh:targetClass) \w*:(\w+)", NEW_WORD),
        "delete a list item": (r"\(\r?\n(\s+\w+:\w+\r?\n)", ""),
    },
    "owl": {
        "change a literal": (r"<rdfs:label[^>]*>(\w+)", NEW_WORD),
        "delete a triple": (r"\n( {8}<[\w:]+ rdf:resource=.*/>\n)", ""),
        "delete a subject": (r"\n( {4}<!-- http.*\n\n.*[^/]>\n(?: {8}.*\n)+ {4}</.*\n\s*\n)", ""),
        "add a triple": (r"\n() {8}<rdfs:label", "        <rdfs:seeAlso>new</rdfs:seeAlso>\n"),
        "edit a blank node": (r'<owl:(?:onProperty|annotatedSource) rdf:resource=".*/(\w+)', "x"),
        "delete an axiom": (r"\n( {4}<owl:Axiom>\n(?: {8}.*\n)+ {4}</owl:Axiom>\n)", ""),
        "delete a list item": (r'"Collection">\n( +<rdf:Description .*/>\n)', ""),
    },
}


def with_two_edits(text, suffix, chance, first_kind):
    """The text with two edits marked in it, or None if it has no place for the first."""
    places = {
        kind: [(*found.span(1), typed) for found in re.finditer(pattern, text)]
        for kind, (pattern, typed) in EDITS[suffix].items()
    }
    if not places[first_kind]:
        return None

    first = chance.choice(places[first_kind])
    # The second edit is near the first, and so is often in the same statement.
    others = [it for each in places.values() for it in each if it[1] < first[0] or first[1] < it[0]]
    second = chance.choice(sorted(others, key=lambda it: abs(it[0] - first[0]))[:4])
    second = (*second[:2], second[2].replace("new", "later").replace("New", "Later"))
    second = (*second[:2], second[2].replace("01", "02"))

    for (start, end, typed), marks in sorted([(first, "«»"), (second, "‹›")], reverse=True):
        text = f"{text[:start]}{marks[0]}{text[start:end]}¦{typed}{marks[1]}{text[end:]}"
    return text


def check_edits(folder, name, seed, kinds_per_file):
    suffix, chance = name.rpartition(".")[2], random.Random(f"{name} {seed}")
    text = re.sub("[«»‹›¦]", "'", real_data(name).read_bytes().decode())
    kinds = chance.sample(list(EDITS[suffix]), len(EDITS[suffix]))
    marked = list(filter(None, (with_two_edits(text, suffix, chance, kind) for kind in kinds)))

    assert marked
    for each in marked[:kinds_per_file]:
        assert_exact_undo(folder, suffix, each, sides=(0,), originals=1)


@pytest.mark.parametrize("name", FILES)
def test_taking_back_the_first_of_two_edits_leaves_the_second_alone(tmp_path, name):
    check_edits(tmp_path, name, seed=0, kinds_per_file=3 if "merges/" in name else 1)


@pytest.mark.parametrize(
    "old, new", [*RELEASES, *((merge.format("base"), merge.format("ours")) for merge in MERGES)]
)
def test_a_real_change_is_spliced_backwards(tmp_path, old, new):
    suffix = old.rpartition(".")[2]
    before, after = real_data(old).read_bytes(), real_data(new).read_bytes()
    expected = rdflib_view(before, suffix)

    assert (
        rdflib_view(spliced(tmp_path, suffix, after, before, [before, after]), suffix) == expected
    )
    if "merges/" in old:
        assert rdflib_view(spliced(tmp_path, suffix, after, before), suffix) == expected
