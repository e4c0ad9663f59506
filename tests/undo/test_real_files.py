"""Two edits to a real file, and a revert of the first, leave the file with only the second."""

import random
import re
import shutil
from typing import NamedTuple

import pytest

import stillframe
from tests.faults.scale import IS_LONG
from tests.sources.test_rdf_splicing_real_files import GIST_MERGES
from tests.support.outside import real_data

pytestmark = pytest.mark.long

_LARGE_BYTES = 400_000


def shuffled(text, header_lines=0):
    *lines, last = text.split(b"\n")
    rows = lines[header_lines:]
    random.Random(1).shuffle(rows)
    return b"\n".join([*lines[:header_lines], *rows, last])


def shuffled_rows(text):
    return shuffled(text, header_lines=1)


def minified_json(text):
    return re.sub(rb'("(?:[^"\\]|\\.)*")|\s+', lambda found: found[1] or b"", text)


def respaced_xml(text):
    """Put the records on one line or, if they are on one, each on its own."""
    starts = rb"(?=<(?:node |edge |data |rdfs:|owl:))"
    joined = re.sub(rb">\s+" + starts, b">", text)
    return joined if joined != text else re.sub(rb">" + starts, b">\n", text)


def joined_turtle(text):
    return re.sub(rb";\r?\n[ \t]+(?=\w+:\w+ )", b"; ", text)


class Sample(NamedTuple):
    """Each group of `values` ends in a value of a record. `rewrite` changes only the layout."""

    values: bytes
    rewrite: object
    beside: tuple = ()


AIRPORTS = Sample(rb"\n\d+,airport,airport,\w+,\w+,[\w -]+,[\w-]+,\d,(\d+),(\d+)", shuffled_rows)
ROUTES = Sample(rb",route,(\d+)", shuffled_rows, ("nodes.csv",))
BOOKS = Sample(rb"\n\w+,\w+,(\d+)", shuffled_rows, ("ontology.csv",))
MEMORY = Sample(rb'"entityType":"([^"]+)","observations":\["(\w+)', shuffled)
APOC = Sample(rb'"bffSince":"P(5)M1DT12H","since":(\d+)', lambda it: it.replace(b'":', b'": '))
YED = Sample(rb'<y:Geometry height="(\d+)', respaced_xml)
TRIPLES = Sample(rb'#label> "(\w+)', shuffled)
TURTLE = Sample(rb'\n\s+\w+:\w+ "(\w+)', joined_turtle)
OWL = Sample(rb"<rdfs:label[^>]*>(\w+)", respaced_xml)

FILES = {
    "air-routes-csv/2020-02/nodes.csv": AIRPORTS,
    "air-routes-csv/2021-08/edges.csv": ROUTES,
    "apoc-academy/all.json": Sample(rb'"roles":\["(\w+)', shuffled),
    **{f"apoc-neo4j/all{it}.json": APOC for it in ("", "_array", "_fields", "_id_as_keys")},
    "edgelist-flights/flights-airport.csv": Sample(rb"\n\w+,\w+,(\d+)", shuffled_rows),
    "gephi-graphology/miserables.graphml": Sample(rb'<data key="[rgb]">(\d+)', respaced_xml),
    **{f"gephi-lotr/networks-id-{it}.csv": BOOKS for it in ("volume1", "volume2", "3books")},
    "gephi-lotr/ontology.csv": Sample(rb"\n\w+\t\w+\t(\w+)\t(\d+)", shuffled_rows),
    "lightrag-stavidphan/graph_chunk_entity_relation.graphml": Sample(
        rb'<data key="d[13]">"?(\w+)', respaced_xml
    ),
    **{f"mcp-mindstrike/{it}/memory.jsonl": MEMORY for it in ("v1", "v2")},
    "more-formats/cytoscape.js/data.json": Sample(rb'"[xy]": (\d+)', minified_json),
    "more-formats/kgx/graph_edges.tsv": Sample(rb"\t(not_provided)\t(\w+)", shuffled_rows),
    "neo4j-admin-stock/stock.csv": Sample(
        rb"\n\d+,([^,\r]+),(\d+)", shuffled_rows, ("concept.csv", "industry.csv")
    ),
    "nodelink-d3/miserables.json": Sample(rb'"(?:value|group)": (\d+)', minified_json),
    "tinkerpop/grateful-dead.xml": Sample(rb'"(?:weight|performances)">(\d+)', respaced_xml),
    **{f"yed-kastle/{it}.graphml": YED for it in ("AgeRecord", "weighted-graph")},
    "schemaorg/29.0/schemaorg-current-https.nt": TRIPLES,
    "schemaorg/30.0/schemaorg-current-https.ttl": TURTLE,
    "renames-gist/v10.0.0.ttl": TURTLE,
    "merges/brick-0510780/ours.ttl": TURTLE,
    "obo-ro/2025-06-24/ro.owl": OWL,
}
# These are other releases of the files above.
if IS_LONG:
    FILES |= {
        "air-routes-csv/2020-02/edges.csv": ROUTES,
        "air-routes-csv/2021-08/nodes.csv": AIRPORTS,
        "schemaorg/28.1/schemaorg-current-https.nt": TRIPLES,
        "renames-gist/v9.7.0.ttl": TURTLE,
        **{f"merges/gist-{it}/ours.ttl": TURTLE for it in [*GIST_MERGES.split(), "e642e7e"]},
        **{f"merges/brick-{it}/ours.ttl": TURTLE for it in ("0f17096", "65c7fbb")},
        **{f"merges/obo-relations-{it}/ours.owl": OWL for it in ("9cf5e01", "faaf1f8")},
        "obo-ro/2024-04-24/ro.owl": OWL,
    }


def edited(text, *places):
    """The text with a digit typed at each place, which suits a word and a number alike."""
    for place in sorted(places, reverse=True):
        text = text[:place] + b"7" + text[place:]
    return text


def versions(text, sample, variant, chance):
    """Return the file after the first edit, after both, and with only the second."""
    matches = re.finditer(sample.values, text)
    places = [it.end(group + 1) for it in matches for group in range(len(it.groups()))]
    if variant == "apart":
        first, second = chance.sample(places, 2)
    else:
        # Where a line has two values, these are on one line.
        start = 2 * chance.randrange(len(places) // 2)
        first, second = places[start : start + 2]

    rewrite = sample.rewrite if variant == "rewritten" else bytes
    assert variant != "rewritten" or rewrite(text) != text
    return edited(text, first), rewrite(edited(text, first, second)), rewrite(edited(text, second))


@pytest.mark.parametrize("name", FILES)
def test_reverting_the_first_of_two_edits_leaves_only_the_second(tmp_path, name):
    original, sample = real_data(name), FILES[name]
    paths = [shutil.copyfile(original.parent / it, tmp_path / it) for it in sample.beside]
    file, text = tmp_path / original.name, original.read_bytes()
    is_large = len(text) > _LARGE_BYTES and not IS_LONG

    def capture(content):
        file.write_bytes(content)
        repo.capture([file, *paths])

    with stillframe.open(tmp_path / ".stillframe") as repo:
        for variant in ["rewritten"] if is_large else ["apart", "adjacent", "rewritten"]:
            first, both, expected = versions(text, sample, variant, random.Random(name))
            for content in (text, first, both):
                capture(content)

            result = repo.revert("head~1")
            is_exact = file.read_bytes() == expected
            assert is_exact, f"the edits were {variant}; {result.warnings}"
            assert result.written == (str(file),)
