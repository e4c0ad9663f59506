"""Odd files that the fuzzers of `tests/faults` found, on which a read or an undo once broke."""

import pytest

import stillframe
from tests.sources.files import save
from tests.sources.undoing import spliced


def test_a_sif_line_of_unusual_blanks_is_no_node(tmp_path):
    text = "a knows b c\n\u2028\nd knows e\n"
    assert spliced(tmp_path, "sif", text.replace(" c", ""), text, text) == text


def test_graphml_data_whose_key_is_misspelled_returns(tmp_path):
    text = """<graphml><key id="d" for="node" attr.name="note" attr.type="string"/>
        <graph edgedefault="directed"><node id="a">%s</node></graph></graphml>"""
    wanted = text % '<data kye="d">Ada</data>'
    assert "Ada" in spliced(tmp_path, "graphml", text % "", wanted, wanted)


@pytest.mark.filterwarnings("error")
def test_a_gitignore_pattern_that_makes_no_sense_is_passed_over(tmp_path):
    save(tmp_path, {".gitignore": "b.[s-m]\n[[x]\n*.log\n", "a.log": "", "b.m": ""})
    with stillframe.open(":memory:") as repo:
        repo.capture(tmp_path, format="files", options={"gitignore": "true"})
        assert dict(repo.at().records.items("files")).keys() == {".gitignore", "b.m"}
