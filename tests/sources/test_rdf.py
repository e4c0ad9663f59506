import gzip
import json
import os
import socket
import subprocess
import sys
from datetime import date

import pytest

from stillframe._errors import InvalidInput, SourceError
from stillframe._records.record import claim_record, entity_record, relationship_record
from stillframe._sources.files.rdf.counting import count_triples
from tests.sources.files import Graph, changes, contents, read, save, summary, write, write_folder
from tests.sources.fuzzing import mutations, read_or_refuse
from tests.sources.rag_and_rdf_samples import RDF, RDF_XML
from tests.support.outside import real_data

pyoxigraph = pytest.importorskip("pyoxigraph")

XSD = "http://www.w3.org/2001/XMLSchema#"
PREFIX = "@prefix : <http://ex.org/> .\n"
ROUNDS = 5000 if os.environ.get("STILLFRAME_TORTURE") else 150


@pytest.fixture
def parse(tmp_path):
    def parse(name, text, **options):
        return read(save(tmp_path, {name: text}) / name, **options)

    return parse


def in_xml(body, prolog=""):
    return (
        f'{prolog}<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" '
        f'xmlns="http://ex.org/"><rdf:Description rdf:about="http://ex.org/a">{body}'
        "</rdf:Description></rdf:RDF>"
    )


def test_a_subject_is_one_entity_with_all_of_its_triples(parse):
    entities = parse(*RDF["turtle"]).values("entities")
    (home,) = (key for key in entities if key.startswith("_:"))

    assert entities == {
        "http://ex.org/ada": {
            "type": "http://ex.org/Person",
            "properties": {
                "http://ex.org/born": [f'"01815"^^<{XSD}integer>'],
                "http://ex.org/home": [home],
                "http://ex.org/knows": ["<http://ex.org/charles>"],
                "http://ex.org/name": ['"Ада"@ru'],
            },
        },
        "http://ex.org/charles": {"properties": {"http://ex.org/name": ['"Charles"']}},
        home: {"properties": {"http://ex.org/city": ['"London\\nW1"']}},
    }


@pytest.mark.parametrize("syntax", RDF)
@pytest.mark.parametrize(
    "saved",
    [
        str.encode,
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.rstrip().encode(),
        lambda text: (text.replace("\n", "\n\n \n", 1) + "\n").encode(),
        lambda text: gzip.compress(text.encode()),
    ],
    ids=["plain", "bom", "utf-16", "crlf", "cr", "no-newline", "empty-lines", "gzip"],
)
def test_one_graph_is_one_state_in_any_syntax_however_it_is_saved(parse, syntax, saved):
    name, text = RDF[syntax]
    result = parse(name.upper(), saved(text))

    assert (result.format, result.warnings) == (syntax, [])
    assert result.state == parse(*RDF["ntriples"]).state


@pytest.mark.parametrize(
    ("name", "syntax"),
    [
        ("a.owl", "turtle"),
        ("a.rdf", "turtle"),
        ("a.owl", "rdfxml"),
        ("a.xml", "rdfxml"),
        ("a.json", "jsonld"),
        ("a.txt", "ntriples"),
    ],
)
def test_the_content_decides_where_the_suffix_does_not(parse, name, syntax):
    assert parse(name, RDF[syntax][1]).format == syntax


def test_a_json_ld_graph_that_is_parsed_in_batches_gives_the_same_state(parse, monkeypatch):
    nodes = [{"@id": f"e:{n}", "p": [{"@id": "_:shared"}, {"p": n}]} for n in range(20)]
    text = json.dumps({"@graph": nodes, "@context": {"e": "urn:e:", "p": "e:p"}}, indent=1)
    whole = parse("a.jsonld", text).state

    monkeypatch.setattr("stillframe._sources.files.rdf.jsonld_batches.BATCH_BYTES", 300)

    assert parse("a.jsonld", text).state == whole


def test_json_ld_may_give_its_context_last(parse):
    reordered = json.dumps(dict(reversed(json.loads(RDF["jsonld"][1]).items())), indent=2)
    assert parse("a.json", reordered).state == parse(*RDF["jsonld"]).state


def test_rdf_xml_is_read_in_the_encoding_that_it_declares(parse):
    text = in_xml("<p>Café</p>", '<?xml version="1.0" encoding="windows-1252"?>')
    assert (
        parse("a.rdf", text.encode("cp1252")).state == parse("b.rdf", in_xml("<p>Café</p>")).state
    )


AWKWARD = r"""
:a :p "01"^^xsd:integer, 1, 1.00000000001e0, +1.50, "TRUE"^^xsd:boolean, "x"^^xsd:integer, "",
    " padded ", "a\r\nb\t\\u0001 \"<&>]]> \u2028 😀", "right"@ar--rtl, "<b>x"^^rdf:XMLLiteral,
    "{ }"^^rdf:JSON, <relative>, <#fragment>, <http://ex.org/a\u0020b>, ( 1 1 ) ;
    a :One, :2, [ :p :q ], "text" .
<relative> :p :a .
"""
AWKWARD_PREFIXES = (
    f"{PREFIX}@prefix xsd: <{XSD}> . @prefix rdf: <http://www.w3.org/1999/02/22-rdf-syntax-ns#> ."
)


@pytest.mark.parametrize("syntax", RDF)
@pytest.mark.parametrize("links", ["properties", "relationships"])
def test_every_syntax_writes_awkward_terms_back_exactly(parse, tmp_path, syntax, links):
    content = parse("in.ttl", AWKWARD_PREFIXES + AWKWARD, links=links)
    target = tmp_path / RDF[syntax][0]

    assert write(content.from_elsewhere(), target, syntax).losses == []
    assert read(target, links=links).values("entities") == content.values("entities")
    assert read(target, links=links).state == content.state


def test_literals_are_spelled_as_given(parse):
    old = parse("a.ttl", PREFIX + ":a :p 01, 1, 0.123456789012e0 .")
    new = parse("a.ttl", PREFIX + ":a :p 1, 0.123456789013e0 .")

    assert old.items[0].value["properties"]["http://ex.org/p"] == [
        f'"0.123456789012e0"^^<{XSD}double>',
        f'"01"^^<{XSD}integer>',
        f'"1"^^<{XSD}integer>',
    ]
    assert count_triples(changes(old, new)) == (1, 2)


def test_a_triple_said_twice_is_one_triple(parse):
    twice = parse("a.ttl", PREFIX + ":a :p 1, 1, _:x, _:x .")
    assert twice.state == parse("a.ttl", PREFIX + ":a :p 1, [] .").state


@pytest.mark.parametrize(
    ("text", "carried_by", "loss"),
    [
        (":g { :a :p 1 } _:g { :a :p _:g } :a :p 1 .", "nquads trig jsonld", "named graphs"),
        (
            ":a :p <<( _:x :p <<( :a :p '1 )>>' )>> )>> .",
            "ntriples nquads turtle trig rdfxml",
            "terms",
        ),
        (r':a :p "form\ffeed" .', "ntriples nquads turtle trig jsonld", "control characters"),
        (r":a :p <file:C:\u005Cx\u003E> .", " ".join(RDF), None),
        (":a <http://ex.org/1> 1 .", "ntriples nquads turtle trig jsonld", "not XML names"),
    ],
)
@pytest.mark.parametrize("syntax", RDF)
def test_a_syntax_carries_a_feature_or_says_that_it_cannot(
    parse, tmp_path, syntax, text, carried_by, loss
):
    content, target = parse("in.trig", PREFIX + text), tmp_path / RDF[syntax][0]
    losses = write(content.from_elsewhere(), target, syntax).losses

    if syntax in carried_by.split():
        assert (losses, read(target).state) == ([], content.state)
    else:
        assert [loss in each for each in losses] == [True]
        assert read(target).state != content.state


def test_the_writer_keeps_the_files_prefixes(parse, tmp_path):
    write(parse(*RDF["turtle"]), tmp_path / "out.ttl", "turtle")
    assert ":knows :charles" in (tmp_path / "out.ttl").read_text("utf-8")


def test_several_files_are_one_graph_and_each_gets_its_own_triples_back(tmp_path):
    files = {
        "a.ttl": ":a :p 1, 2, _:x . _:x :v 1 .",
        "b.ttl": ":a :p 2, 3 . :b :p _:x .",
        "c.ttl": "",
    }
    source = save(tmp_path / "in", {name: PREFIX + text for name, text in files.items()})
    content = read(source)
    write_folder(content, tmp_path / "out", "turtle")

    assert count_triples(changes(Graph([]), content)) == (6, 0)
    for name in files:
        assert read(tmp_path / "out" / name).state == read(source / name).state


def test_a_merged_triple_goes_to_its_subjects_file(tmp_path):
    content = read(save(tmp_path / "in", {"a.nt": "", "b.nt": '<a:b> <a:p> "1" .'}))
    content.items[0].value["properties"]["a:q"] = ['"2"']
    write_folder(content, tmp_path / "out", "ntriples")

    written = contents(tmp_path / "out")
    assert written == {"a.nt": b"", "b.nt": b'<a:b> <a:p> "1" .\n<a:b> <a:q> "2" .\n'}


def test_links_can_be_read_as_relationships(parse):
    content = parse("a.ttl", PREFIX + ":a a :T ; :knows :b ; :age 3 .", links="relationships")

    assert list(content.values("entities")) == ["http://ex.org/a", "http://ex.org/b"]
    assert list(content.values("relationships")) == [
        "http://ex.org/a -[http://ex.org/knows]-> http://ex.org/b"
    ]
    assert count_triples(changes(content, Graph([]))) == (0, 3)


def test_relative_iris_are_kept_with_a_warning_or_resolved_on_request(parse):
    kept = parse("a.ttl", "<#me> <p> 1 .")
    assert list(kept.values("entities")) == ["<#me>"]
    assert "base=IRI" in kept.warnings[0]

    resolved = parse("a.ttl", "<#me> <p> 1 .", base="http://ex.org/card")
    assert (list(resolved.values("entities")), resolved.warnings) == (["http://ex.org/card#me"], [])


def test_a_json_ld_key_that_the_context_lacks_is_not_dropped(parse):
    content = parse("a.jsonld", '{"@id": "http://ex.org/a", "age": "3"}')
    assert content.values("entities") == {"http://ex.org/a": {"properties": {"<age>": ['"3"']}}}


@pytest.mark.parametrize("options", [{"base": "here"}, {"links": "yes"}])
def test_a_bad_option_is_refused(parse, options):
    with pytest.raises(InvalidInput, match="The option"):
        parse(*RDF["turtle"], **options)


@pytest.mark.parametrize("syntax", RDF)
def test_a_property_graph_becomes_rdf_that_a_strict_store_can_query(tmp_path, syntax):
    born = {"born on": date(1815, 12, 10), "tags": ["a", 2.5], "more": {"x": None}}
    records = [
        entity_record("ada l", type="Person", name="Ada", properties=born),
        entity_record(1),
        entity_record("1"),
        relationship_record("ada l", "WROTE", 1, properties={"year": 1843}),
        claim_record("c", subject="ada l", predicate="in", object="London", confidence=0.5),
    ]
    target = tmp_path / RDF[syntax][0]
    assert write(Graph(records), target, syntax).losses == []

    store = pyoxigraph.Store()
    store.load(path=target)
    assert store.query(f"""
        PREFIX rdf: <http://www.w3.org/1999/02/22-rdf-syntax-ns#>
        PREFIX rdfs: <http://www.w3.org/2000/01/rdf-schema#>
        PREFIX p: <urn:stillframe:graph/property/>
        ASK {{
            ?ada a <urn:stillframe:graph/type/Person> ; rdfs:label "Ada" ; p:tags "a", 2.5e0 ;
                p:born%20on "1815-12-10"^^<{XSD}date> ; p:WROTE ?one .
            [] rdf:subject ?ada ; rdf:object ?one ; p:year 1843 .
            [] rdf:subject ?ada ; rdf:object "London" ; p:confidence 0.5e0 .
            ?one a rdfs:Resource . ?other a rdfs:Resource . FILTER (?one != ?other)
        }}""")


LAUGHS = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
TERM_CHAIN = {f"t{n}": f"t{n + 1}:x" for n in range(20_000)}
BAD_FILES = {
    "torn": ("a.nt", '<a:a> <a:p> "1" .\n<a:a> <a:p> "2', "a.nt, line 2"),
    "open-iri": ("a.ttl", "<a:a> <a:p> <a:b .\n<a:c> .", "lacks its `>`"),
    "latin-1": ("a.nt", '<a:a> <a:p> "é" .'.encode("latin-1"), "not UTF-8"),
    "cut-xml": ("a.rdf", RDF_XML.removesuffix("</rdf:RDF>\n"), "ends before the document"),
    "owl-xml": ("a.owl", '<Ontology xmlns="http://www.w3.org/2002/07/owl#"/>', "OWL/XML"),
    "laughs": (
        "a.rdf",
        in_xml("<p>&e9;</p>", f'<!DOCTYPE r [<!ENTITY e0 "haha">{LAUGHS}]>'),
        "ampl",
    ),
    "deep-xml": ("a.rdf", in_xml('<p rdf:parseType="Resource">' * 5000), "nested more than"),
    "deep-terms": (
        "a.ttl",
        f"<a:a> <a:p> {'<<( <a:a> <a:p> ' * 10**5}1{' )>>' * 10**5}.",
        "nested",
    ),
    "deep-json": ("a.jsonld", '{"a:p":' * 20_000 + "1" + "}" * 20_000, "nested more than"),
    "term-chain": ("a.jsonld", json.dumps({"@context": TERM_CHAIN}), "defines a term through"),
    "key-twice": ("a.jsonld", '{"a:p": 1, "a:p": 2}', "given twice"),
}


@pytest.mark.parametrize("case", BAD_FILES)
def test_a_bad_file_is_refused_with_its_cause(parse, case):
    name, text, cause = BAD_FILES[case]
    with pytest.raises(SourceError, match=cause):
        parse(name, text)


def test_angle_brackets_in_texts_and_comments_are_not_nesting(parse):
    many = "<<" * 300
    assert len(parse("a.ttl", f"# {many}\n<a:a> <a:p> '{many}', '''\n{many}''' .").items) == 1


def test_nothing_is_fetched(parse):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/x"
        for name, text in [
            ("a.jsonld", f'{{"@context": "{address}", "name": "x"}}'),
            ("a.rdf", in_xml("<p>&e;</p>", f'<!DOCTYPE r [<!ENTITY e SYSTEM "{address}">]>')),
            ("a.rdf", in_xml("<p>&e;</p>", f'<!DOCTYPE r SYSTEM "{address}">')),
        ]:
            with pytest.raises(SourceError, match="fetched"):
                parse(name, text)

        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.long
@pytest.mark.parametrize("syntax", RDF)
def test_a_damaged_file_is_refused_or_read_and_can_be_written(tmp_path, syntax):
    name, text = RDF[syntax]
    refused = 0
    for data in mutations(text.encode(), ROUNDS):
        content = read_or_refuse(save(tmp_path, {name: data}) / name)
        if content is None:
            refused += 1
        elif (
            content.format == syntax and not write(content, tmp_path / f"out-{name}", syntax).losses
        ):
            assert read(tmp_path / f"out-{name}").state == content.state, data
    assert 0 < refused < ROUNDS


def test_recognising_needs_no_extra_and_reading_names_the_one_to_install(tmp_path):
    save(tmp_path, {"a.ttl": PREFIX, "entities.parquet": "PAR1"})
    script = """
import pathlib, sys
sys.modules.update(pyoxigraph=None, pyarrow=None)
from stillframe._errors import FeatureNotAvailable
from stillframe._sources.files import interface
from stillframe._sources import registry
for name in "a.ttl", "entities.parquet":
    files = [interface.InputFile(name, pathlib.Path(name))]
    found = registry.format_of_files(files)
    try:
        list(found.read(files, interface.Reading()))
    except FeatureNotAvailable as error:
        print(error.hint)
"""
    hints = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert "[rdf]" in hints
    assert "[graphrag]" in hints


@pytest.mark.long
def test_three_releases_of_schema_org_differ_as_published():
    names = ["28.1/schemaorg-current-https.nt", "29.0/schemaorg-current-https.nt"]
    names.append("30.0/schemaorg-current-https.ttl")
    first, second, third = releases = [read(real_data(f"schemaorg/{name}")) for name in names]

    sizes = [count_triples(changes(Graph([]), each))[0] for each in releases]
    assert sizes == [16_776, 17_199, 17_949]
    assert count_triples(changes(first, second)) == (458, 35)
    assert count_triples(changes(second, third)) == (809, 59)
    assert summary(first, second, "entities") == (56, 4, 47)
    assert summary(second, third, "entities") == (280, 0, 202)
