"""A revert in JSON-LD changes only the text of what it reverts."""

import json

import pytest

from tests.sources.rdf_splicing import assert_exact_undo, spliced, version

CONTEXT = """"@context": {
    "@vocab": "http://e.org/",
    "e": "http://e.org/",
    "id": "@id",
    "link": {"@type": "@id"},
    "steps": {"@container": "@list"},
    "title": {"@container": "@language"},
    "byKey": {"@container": "@index"},
    "partOf": {"@reverse": "e:has"},
    "blob": {"@type": "@json"},
    "Scoped": {"@context": {"p": "urn:scoped:p"}}
  }"""
GRAPH = "{\n  " + CONTEXT + ',\n  "@graph": [\n    {"id": "e:first", "p": 1},\n%s\n  ]\n}\n'


def node(members):
    return f'    {{\n      "id": "e:a",\n      {members},\n      "later": ‹1¦2›\n    }}'


CASES = {
    "string": node('"p": «"\\u00e9"¦"x"»'),
    "digits": node('"p": «1.50¦1e3», "q": 1.0'),
    "value object": node('"p": {"@value": "«a¦b»", "@language": "EN"}'),
    "member": node('"p": 1«,\n      "q": [true]¦»'),
    "renamed member": node('"«p¦q»": 1'),
    "type": node('"@type": «"T"¦["T", "e:U"]»'),
    "coerced": node('"link": ["«e:b¦e:c»", "e:d"]'),
    "item": node('"p": [\n        1,«\n        2,¦»\n        3\n      ]'),
    "lone value": node('"p": «1¦[\n        0,\n        1\n      ]»'),
    "array of one": node('"p": [1«, 2¦»]'),
    "lone node": node(
        '"p": «{\n        "v": 1\n      }¦[\n        {\n          "v": 1\n        },\n'
        "        2\n      ]»"
    ),
    "empty array": node('"p": [«¦1»]'),
    "null": node('"p": «null¦1»'),
    "list": node('"p": {"@list": [1, «2, ¦»‹3¦4›]}'),
    "list container": node('"steps": [«0, ¦»1, [2, ‹3¦4›]]'),
    "emptied list": node('"steps": [«1¦»]'),
    "language": node('"title": {"en": "«a¦b»", "de": "‹c¦d›"}'),
    "language comes": node('"title": {"en": "a"«, "fr": ["b"]¦», "de": "‹c¦d›"}'),
    "index": node('"byKey": {"k": «1¦2», "l": ‹3¦4›}'),
    "reverse term": node('"partOf": [{"id": "e:b"}«, {"id": "e:c"}¦»]'),
    "reverse": node('"@reverse": {"has": {"id": "e:«b¦c»"}}'),
    "JSON literal": node('"blob": {"b": [«1¦2»], "a": null}'),
    "scoped": node('"@type": "Scoped", "p": «1¦2», "q": {"p": ‹1¦2›}'),
    "own context": node('"@context": {"p": "urn:own:p"}, "p": [1«, 2¦»]'),
    "nested": node('"p": {"id": "e:b", "v": «1¦2», "w": ‹1¦2›}'),
    "nested description": node('"p": {"id": "e:b"«, "v": 1¦»}'),
    "blank": node('"p": [{"v": «1¦2», "w": ‹1¦2›}, {"v": 3}]'),
    "whole blank": node('"p": [«{"v": {"w": 1}}, ¦»{"v": 3}]'),
    "labelled": node('"p": {"id": "_:n"}') + ',\n    {"id": "_:n", "v": «1¦2»}',
    "subject": '«    {\n      "id": "e:b",\n      "p": 1\n    },\n¦»' + node('"p": 1'),
    "last subject": node('"p": 1') + '«,\n    {"p": "anonymous"}¦»',
    "in named graph": node('"@graph": [{"id": "e:first", "p": [1«, 2¦»]}«, {"p": 1}¦»]'),
    "named graph": node('"p": 1') + '«,\n    {"id": "e:g", "@graph": [{"id": "e:a", "p": 1}]}¦»',
}


@pytest.mark.parametrize("case", CASES)
def test_json_ld_is_undone_exactly(tmp_path, case):
    text = GRAPH % CASES[case]
    assert_exact_undo(tmp_path, "jsonld", text)
    assert_exact_undo(tmp_path, "jsonld", "".join(text.split()))


def test_an_expanded_document_is_undone_exactly(tmp_path):
    text = '[{"@id": "a:a", "a:p": [{"@value": "‹1¦2›"}«, {"@id": "a:b"}¦»]}]\r\n'
    assert_exact_undo(tmp_path, "jsonld", text)


@pytest.mark.parametrize("opening, closing", [("", ""), ('"@graph": [{', "}]")])
def test_a_term_comes_and_goes_with_its_only_use(tmp_path, opening, closing):
    context = '"@context": {«"n": "urn:n:", "m": "n:m", ¦»"p": "urn:p"}'
    text = f'{{{context}, {opening}"@id": "a:a", «"m": 1, ¦»"p": ‹1¦2›{closing}}}'
    assert_exact_undo(tmp_path, "jsonld", text)


def test_a_node_returns_to_a_file_that_was_minified_since(tmp_path):
    text = GRAPH % CASES["subject"]
    present, wanted = ("".join(version(text, first, 1).split()) for first in (1, 0))
    assert spliced(tmp_path, "jsonld", present, wanted, [version(text, 0, 0)]).decode() == wanted


def test_without_originals_new_text_uses_the_context(tmp_path):
    document = json.loads(GRAPH % '{"id": "e:a", "p": 1}')
    present = json.dumps(document, indent="\t")
    document["@graph"][1] |= {"p": [1, "x"], "link": "e:b", "steps": [True, {"v": 2}]}
    document["@graph"].append({"id": "e:c", "@type": "T", "p": {"@value": "y", "@language": "en"}})
    wanted = json.dumps(document, indent="\t")

    assert spliced(tmp_path, "jsonld", present, wanted).decode() == wanted


def test_a_document_that_is_one_node_takes_a_second_subject(tmp_path):
    present = '{"@context": {"p": "a:p"}, "@id": "a:a", "p": {"@id": "a:b", "p": 1}}'
    wanted = '[{"@context": {"p": "a:p"}, "@id": "a:a"}, {"@id": "a:b", "a:p": 1}]'
    assert spliced(tmp_path, "jsonld", present, wanted).decode() == wanted
