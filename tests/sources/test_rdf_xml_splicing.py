"""A revert in RDF/XML changes only the text of what it reverts."""

import pytest

from tests.sources.rdf_splicing import assert_exact_undo, rdflib_view, spliced, version

RDF = 'xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"'
DOCUMENT = f"""<?xml version="1.0"?>
<!DOCTYPE rdf:RDF [ <!ENTITY e "http://e.org/"> ]>
<rdf:RDF {RDF}
    xmlns:e="&e;" xml:base="http://e.org/doc">
  <e:T rdf:about="&e;first"/>
%s
</rdf:RDF>
"""
LATER = "<e:later>‹1¦2›</e:later>"


def node(*lines, tag="e:T", attributes=""):
    body = "".join(f"\n    {line}" for line in (*lines, LATER))
    return f'  <{tag} rdf:about="&e;a"{attributes}>{body}\n  </{tag}>'


CASES = {
    "literal": node("<e:p xml:lang='EN'>«&#233; &amp;¦<![CDATA[<x>]]>»</e:p>"),
    "datatype": node('<e:p rdf:datatype="«#int¦&e;dec»">01</e:p>'),
    "resource": node('<e:p rdf:resource="«b¦#c»" />'),
    "element": node("<e:p>1</e:p>«\n    <e:p>2</e:p> <!-- two -->¦»"),
    "first element": node("«<!-- p -->\n    <e:p/>\n    ¦»<e:q>1</e:q>"),
    "attribute value": node(attributes=" e:p='«1¦2»' e:q=\"3\""),
    "attribute": node(attributes='«\n      e:p="1"¦» e:q="3"'),
    "attribute to element": node("«¦<e:p>2</e:p>\n    »<e:q/>", attributes='« e:p="1"¦»'),
    "type in tag": node(tag="«e:T¦e:U»"),
    "untyped": node(tag="«e:T¦rdf:Description»"),
    "self-closing": '  <e:T rdf:about="b"« />¦>\n    <e:p>1</e:p>\n  </e:T>»\n' + node(),
    "empty description": '  <rdf:Description rdf:ID="b"«/>¦><e:p/></rdf:Description>»\n' + node(),
    "subject": '«\n  <!-- b -->\n\n  <e:T rdf:ID="b" e:p="1"/>\n¦»\n  <!-- a -->\n\n' + node(),
    "several places": node() + '«\n  <rdf:Description rdf:about="a" e:p="1"/>¦»',
    "nested node": node('<e:p><e:U rdf:about="b"><e:v>«1¦2»</e:v></e:U></e:p>'),
    "nested description": node('<e:p« rdf:resource="b"/>¦><e:U rdf:about="b"/></e:p>»'),
    "blank": node("<e:p><e:U><e:v>«1¦2»</e:v><e:w>‹1¦2›</e:w></e:U></e:p>"),
    "whole blank": node("<e:q/>«\n    <e:p>\n      <e:U e:v='1'/>\n    </e:p>¦»"),
    "blank in attributes": node('<e:p e:v="«1¦2»" e:w="‹1¦2›"/>'),
    "parseType Resource": node('<e:p rdf:parseType="Resource">«<e:v>1</e:v>¦»<e:w/></e:p>'),
    "collection": node(
        '<e:p rdf:parseType="Collection">',
        '  <rdf:Description rdf:about="x"/>«\n      <e:U><e:v>1</e:v></e:U>¦»',
        '  <rdf:Description rdf:about="‹y¦z›"/>',
        "</e:p>",
    ),
    "XML literal": node('<e:p rdf:parseType="Literal"><b>«1¦2»</b>\n</e:p>'),
    "reified": node('<e:p rdf:ID="s">«1¦2»</e:p>'),
    "members": node("<rdf:li>a</rdf:li>«\n    <rdf:li>b</rdf:li>¦»", "<rdf:li>c</rdf:li>"),
    "inherited language": node('<e:p xml:lang="">«a¦b»</e:p>', attributes=' xml:lang="de"'),
    "inner base": node('<e:p rdf:resource="«x¦y»"/>', attributes=' xml:base="http://o.org/"'),
    "labelled": node('<e:p rdf:nodeID="n"/>') + '\n  <e:U rdf:nodeID="n" e:v="«1¦2»"/>',
    "anonymous subject": node() + "«\n  <e:Axiom>\n    <e:v>one</e:v>\n  </e:Axiom>¦»",
}


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("case", CASES)
def test_rdf_xml_is_undone_exactly(tmp_path, case, newline):
    assert_exact_undo(tmp_path, "rdf", (DOCUMENT % CASES[case]).replace("\n", newline))


def test_a_namespace_comes_and_goes_with_its_only_use(tmp_path):
    text = DOCUMENT.replace('"&e;"', '"&e;"«\n    xmlns:n="urn:n:"¦»') % node("<e:q/>«<n:p/>¦»")
    assert_exact_undo(tmp_path, "rdf", text)


@pytest.mark.long
def test_a_list_of_hundreds_of_nested_items_is_edited_in_place(tmp_path):
    items = [*map(str, range(300)), "«a¦b»", "last"]
    opening = "".join(f"<rdf:Description><rdf:first>{it}</rdf:first><rdf:rest>" for it in items)
    closing = "</rdf:rest></rdf:Description>" * len(items)
    text = DOCUMENT % node(f"<e:p>{opening}<e:End/>{closing}</e:p>")
    assert_exact_undo(tmp_path, "rdf", text, sides=(0,))


def test_a_document_that_is_one_node_is_undone_exactly(tmp_path):
    assert_exact_undo(tmp_path, "rdf", f'<e:T {RDF} xmlns:e="urn:e:">«<e:p>1</e:p>¦»{LATER}</e:T>')


@pytest.mark.parametrize("encoding", ["iso-8859-1", "utf-16"])
def test_the_encoding_stays(tmp_path, encoding):
    text = DOCUMENT.replace("?>", f' encoding="{encoding}"?>') % node("<e:é>«ü¦&#x4e2d;»</e:é>")
    assert_exact_undo(tmp_path, "rdf", text, encode=lambda it: it.encode(encoding))


def test_returning_text_is_fitted_to_a_file_with_other_names_and_no_line_breaks(tmp_path):
    earlier = DOCUMENT % '  <e:T rdf:about="b">\n    <e:p rdf:resource="&e;c"/>\n  </e:T>'
    start = f'<rdf:RDF {RDF} xmlns="http://e.org/"><T rdf:about="http://e.org/first"/>'

    result = spliced(tmp_path, "rdf", f"{start}</rdf:RDF>", earlier, [earlier])

    block = '<T rdf:about="http://e.org/b"><p rdf:resource="http://e.org/c"/></T>'
    assert result.decode() == f"{start}{block}</rdf:RDF>"
    assert rdflib_view(result, "rdf") == rdflib_view(earlier, "rdf")


def test_a_collection_that_gains_a_literal_is_written_as_nested_cells(tmp_path):
    present = version(DOCUMENT % node('<e:p rdf:parseType="Collection"><e:U/></e:p>'), 0, 0)
    cells = (
        '<e:p rdf:parseType="Resource"><rdf:first><e:U/></rdf:first>'
        '<rdf:rest rdf:parseType="Resource"><rdf:first>x</rdf:first>'
        '<rdf:rest rdf:resource="http://www.w3.org/1999/02/22-rdf-syntax-ns#nil"/></rdf:rest></e:p>'
    )
    wanted = version(DOCUMENT % node(cells), 0, 0)
    assert rdflib_view(spliced(tmp_path, "rdf", present, wanted), "rdf") == rdflib_view(
        wanted, "rdf"
    )


def test_an_earlier_version_that_is_cut_short_is_passed_over(tmp_path):
    present, wanted = (version(DOCUMENT % node("<e:p>«1¦2»</e:p>"), it, 1) for it in (1, 0))
    assert spliced(tmp_path, "rdf", present, wanted, [wanted[:-30]]).decode() == wanted


def test_without_originals_new_text_follows_the_style_of_the_file(tmp_path):
    block = (
        '  <e:U rdf:about="http://e.org/b">\n    <e:p xml:lang="en">&lt;</e:p>\n    <e:q>\n'
        "      <e:V/>\n    </e:q>\n  </e:U>"
    )
    wanted = DOCUMENT % block
    present = wanted.replace("\n" + block, "")
    assert spliced(tmp_path, "rdf", present, wanted).decode() == wanted
