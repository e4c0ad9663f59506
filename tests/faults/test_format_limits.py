"""A small file cannot cost much: it is read or refused within the caps of `capping.py`."""

import io
import zipfile
from functools import partial
from pathlib import Path

import pytest

from stillframe import InvalidInput
from tests.faults.capping import capped

pytestmark = pytest.mark.long

_MANY = 100_000


def _each(pattern, count):
    return "".join(pattern.format(it) for it in range(3, count + 3))


def _workbook(rows):
    from tests.sources.workbooks import workbook

    plain, result = zipfile.ZipFile(io.BytesIO(workbook(Nodes=[["id"], ["a"]]))), io.BytesIO()
    with zipfile.ZipFile(result, "w") as archive:
        for name in plain.namelist():
            archive.writestr(
                name, plain.read(name).decode().replace("</sheetData>", f"{rows}</sheetData>")
            )
    return result.getvalue()


def _capture(name, content, repo):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    repo.capture(name)


# By a file's name: what makes its content, and the words of its refusal, if it is refused.
_FILES = {
    "braces.dot": (
        lambda: f"digraph {{ {{{_each('a{} ', 3000)}}} -> {{{_each('b{} ', 3000)}}} }}",
        "stand for",
    ),
    "chain.dot": (
        lambda: f"digraph {{ {_each('a{}->', 3000)} b [{_each('a{}=1 ', 3000)}] }}",
        "stand for",
    ),
    "defaults.dot": (lambda: f"digraph {{ {_each('node [a{0}=1] n{0};', 5000)} }}", "stand for"),
    "nested.dot": (lambda: "digraph {" + "{" * _MANY, "too deeply"),
    "nested.gml": (lambda: "graph [ node [ " + "a [ " * _MANY, "too deeply"),
    "digits.gml": (lambda: f"graph [ node [ id 1 a {'9' * _MANY}x ] ]", None),
    "nested.gexf": (lambda: "<gexf><graph><nodes><node id='a'>" + "<a>" * _MANY, "depth"),
    "networks.net": (lambda: "*Vertices 2\n*Vertices 9999999\n", "lists few"),
    "brackets.net": (lambda: '*Vertices 1\n1 "a" ' + "[ " * 2 * _MANY, None),
    "nested.cyjs": (lambda: '{"elements": {"nodes": [{"data": {"id": ' + "[" * _MANY, "deep"),
    "far.xlsx": (lambda: _workbook('<row r="2000000000"><c><v>1</v></c></row>'), "1,048,576 rows"),
    "dotted.toml": (lambda: "a." * _MANY + "a = 1", None),
    "nested.yaml": (lambda: "[" * _MANY, None),
    "aliases.yaml": (lambda: "a: &a [1]\n" + _each("a{0}: &a [*a, *a]\n", 60), None),
}


@pytest.mark.parametrize("name", _FILES)
def test_a_small_file_is_read_or_refused_quickly(name, tmp_path):
    make, words = _FILES[name]
    if name.endswith(".xlsx"):
        pytest.importorskip("openpyxl")

    kind, message = capped(partial(_capture, name, make()), tmp_path)
    assert issubclass(kind, InvalidInput) and words in message if words else kind is None


def _check_with_deep_rules(repo):
    Path("rules.toml").write_text("a." * _MANY + "a = 1")
    repo.check("head", "head", rules="rules.toml")


def test_rules_with_a_very_long_dotted_key_are_refused(tmp_path):
    assert "nested too deeply" in capped(_check_with_deep_rules, tmp_path)[1]
