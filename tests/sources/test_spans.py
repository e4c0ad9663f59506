"""Offsets in JSON and XML, and edits that follow the style of their neighbours."""

import json
import random
import xml.etree.ElementTree as ET

import pytest

from stillframe._sources.files.splicing import CannotSplice, TextEdit
from stillframe._sources.files.syntax.json_spans import JsonSpan, json_lines
from stillframe._sources.files.syntax.siblings import NewItem
from stillframe._sources.files.syntax.source_text import SourceText, edited
from stillframe._sources.files.syntax.xml_spans import XmlSpan, xml_encoding

JSON_STYLES = [{}, {"indent": 2}, {"indent": "\t"}, {"separators": (",", ":")}]


def rebuilt(span):
    if span.is_object:
        return {member.name: rebuilt(member.value) for member in span.members}
    return [rebuilt(item) for item in span.items] if span.is_array else span.value


@pytest.mark.parametrize("style", JSON_STYLES)
def test_json_spans_hold_the_values_that_the_parser_reads(style):
    deep = 1
    for _ in range(30):
        deep = [{"]": deep}]
    value = {'a"é': ["}\\", -1.5e300, None, {}, [], deep, float("-inf")], "": {"b": True}}
    data = b" " + json.dumps(value, ensure_ascii=False, **style).encode()

    assert rebuilt(JsonSpan.at(data, 0)) == value
    listed = JsonSpan.at(data, 0)
    listed.list_members(depth=2)
    assert (rebuilt(listed), listed.end) == (value, len(data))


@pytest.mark.parametrize("style", JSON_STYLES)
def test_json_items_come_and_go_as_the_writer_would_have_put_them(style):
    chance = random.Random(1)
    for _ in range(200):
        items = list(range(chance.randint(2, 6)))
        removed = {index for index in items if chance.random() < 0.4}
        inserted = {gap: [9] for gap in range(len(items) + 1) if chance.random() < 0.3}
        wanted = []
        for gap in range(len(items) + 1):
            wanted += inserted.get(gap, []) + [
                it for it in items[gap : gap + 1] if it not in removed
            ]

        data = json.dumps({"a": items}, **style).encode()
        siblings = JsonSpan.at(data, 0).get("a").siblings
        edits = siblings.edits(removed, {gap: [NewItem(b"9")] for gap in inserted})
        assert edited(data, edits).decode() == json.dumps({"a": wanted}, **style)


@pytest.mark.parametrize(
    "data",
    [
        b'{"a":1}\n{"b":{}}',
        b'{"a":1}{"b":{}}\n',
        b'{"a":1}\r\n{"torn":"x\r\n{"b":{}}\r\n',
        b'{"a":1}\n{"b":{}}\n{"torn":{},"x',
        b'{\n "a":1\n}\n\n{\n "b":{}\n}\n',
    ],
)
def test_json_lines_are_found_around_damage(data):
    lines = json_lines(data, 0)
    assert [json.loads(lines.text(index)) for index in range(len(lines))] == [{"a": 1}, {"b": {}}]


XML = b"""<?xml version="1.0"?><!DOCTYPE r [<!ENTITY e "]><x>"><!-- it's -->]>
<r a='>' b = "2">
  <n id="1"><n><![CDATA[</n>]]></n></n>
  <!-- <n id="no"/> -->
  <n id="2" />
  <nn>text</nn >
</r>"""


def test_xml_spans_are_the_elements_that_the_parser_reads():
    root = XmlSpan.root(XML)
    assert [child.name for child in root.children] == [child.tag for child in ET.fromstring(XML)]
    assert [child.text for child in XmlSpan.root(XML).list_children()] == [
        child.text for child in root.children
    ]
    assert [root.attribute_text(name) for name in root.attributes] == [b">", b"2"]
    assert (root.children[2].content, root.end) == (b"text", len(XML))


def test_xml_edits_keep_comments_and_follow_indentation():
    root = XmlSpan.root(XML)
    empty = root.children[1]
    edits = [
        *root.siblings.edits(removed=[0], inserted={3: [NewItem(b"<z/>")]}),
        empty.set_content(b"\n    <d/>\n  "),
        empty.set_attribute("k", b'"'),
        root.remove_attribute("b"),
        root.set_attribute("a", b"'"),
    ]
    assert edited(XML, edits, root.start).decode().splitlines() == [
        "<r a='&apos;'>",
        '  <!-- <n id="no"/> -->',
        '  <n id="2" k="&quot;">',
        "    <d/>",
        "  </n>",
        "  <nn>text</nn >",
        "  <z/>",
        "</r>",
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32", "latin-1"])
def test_edits_are_made_in_the_encoding_of_the_file(tmp_path, encoding):
    declared = f'<?xml version="1.0" encoding="{encoding}"?>'
    content = f"{declared}<é>à</é>".encode(encoding)
    (tmp_path / "file").write_bytes(content)

    text = SourceText(tmp_path / "file", xml_encoding(content))
    edits = text.file_edits([XmlSpan.root(text.data).set_content("ü!".encode())])
    assert edited(content, edits) == f"{declared}<é>ü!</é>".encode(encoding)


def test_text_that_the_encoding_cannot_hold_is_refused(tmp_path):
    (tmp_path / "file").write_bytes(b"a")
    with pytest.raises(CannotSplice, match="cannot hold"):
        SourceText(tmp_path / "file", "latin-1").file_edits([TextEdit(0, 1, "€".encode())])
