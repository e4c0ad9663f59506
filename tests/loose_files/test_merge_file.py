"""What a merged file holds, and how it is spelled."""

import asyncio
import gzip
import json
import random

import pytest

import stillframe
from stillframe import aio
from tests.loose_files.merging import MARKER, every_choice, marked, merged, written

pytest.importorskip("pyoxigraph")


def _each(template, nodes, separator=""):
    return separator.join(template.replace("ID", id) % values for id, values in nodes.items())


_KEYS = "".join(f'<key id="{it}" for="node" attr.name="{it}" attr.type="string"/>\n' for it in "pq")
_RDF = 'xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:e="http://e.org/"'
# For each file: its start, the template of a node, what is between nodes, and its end.
LAYOUTS = {
    "g.csv": ("id,p,q\n", "ID,%s,%s\n", "", ""),
    "crlf.csv": ("id,p,q\r\n", "ID,%s,%s\r\n", "", ""),
    "g.edgelist": ("# Edges\n", "ID hub {'p': '%s', 'q': '%s'}\n", "", ""),
    "g.json": (
        '{"nodes": [\n',
        ' {"id": "ID", "p": "%s", "q": "%s"}',
        ",\n",
        '\n], "links": []}\n',
    ),
    "g.cyjs": (
        '{"elements": {"nodes": [\n',
        ' {"data": {"id": "ID", "p": "%s", "q": "%s"}}',
        ",\n",
        '\n], "edges": []}}\n',
    ),
    "memory.jsonl": (
        "",
        '{"type":"entity","name":"ID","entityType":"%s","observations":["%s"]}',
        "\n",
        "",
    ),
    "apoc.json": (
        "",
        '{"type":"node","id":"ID","labels":["N"],"properties":{"id":"ID","p":"%s","q":"%s"}}\n',
        "",
        "",
    ),
    "g.graphml": (
        f'<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n{_KEYS}'
        '<graph edgedefault="directed">\n',
        ' <node id="ID"><data key="p">%s</data><data key="q">%s</data></node>\n',
        "",
        "</graph>\n</graphml>\n",
    ),
    "g.ttl": ("@prefix e: <http://e.org/> .\n", 'e:ID e:p "%s" ; e:q "%s" .\n', "", ""),
    "g.nt": ("", '<urn:ID> <urn:p> "%s" .\n<urn:ID> <urn:q> "%s" .\n', "", ""),
    "g.rdf": (
        f"<rdf:RDF {_RDF}>\n",
        ' <rdf:Description rdf:about="urn:ID"><e:p>%s</e:p><e:q>%s</e:q></rdf:Description>\n',
        "",
        "</rdf:RDF>\n",
    ),
    "g.jsonld": (
        '{"@context": {"e": "http://e.org/"}, "@graph": [\n',
        ' {"@id": "e:ID", "e:p": "%s", "e:q": "%s"}',
        ",\n",
        "\n]}\n",
    ),
}
NODES = {f"n{it}": (f"p{it}", f"q{it}") for it in range(8)}


def text_of(name, nodes):
    start, template, separator, end = LAYOUTS[name]
    return start + _each(template, nodes, separator) + end


def without(nodes, *ids):
    return {id: it for id, it in nodes.items() if id not in ids}


def lines(text):
    return sorted(it.rstrip(",") for it in text.splitlines())


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", LAYOUTS)
def test_edits_of_different_fields_all_arrive_in_their_own_spelling(name, seed, tmp_path):
    a, b, c, d, e = random.Random(seed).sample(sorted(NODES), 5)
    our_edits = {a: ("ours", NODES[a][1]), b: ("ours", "only"), "x": ("x1", "x2")}
    their_edits = {a: (NODES[a][0], "theirs"), c: ("theirs", "only"), "y": ("y1", "y2")}
    ours, theirs = without(NODES, d) | our_edits, without(NODES, e) | their_edits
    wanted = without(NODES, d, e) | our_edits | their_edits | {a: ("ours", "theirs")}

    result = merged(tmp_path, name, *(text_of(name, it) for it in (NODES, ours, theirs)))
    assert lines(result) == lines(text_of(name, wanted))


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_record_that_both_add_in_different_places_comes_once(name, tmp_path):
    new = {"x": ("x1", "x2")}
    sides = (NODES, new | NODES, NODES | new | {"n3": ("p3", "theirs")})
    result = merged(tmp_path, name, *(text_of(name, it) for it in sides))
    assert lines(result) == lines(text_of(name, sides[2]))


@pytest.mark.parametrize("name", ["g.csv", "g.json", "g.graphml", "memory.jsonl"])
def test_lines_that_merge_cleanly_hide_no_conflict(name, tmp_path):
    sides = (NODES, {"x": ("a", "q")} | NODES, NODES | {"x": ("b", "q")})
    paths = written(tmp_path, name, *(text_of(name, it) for it in sides))
    with pytest.raises(stillframe.Conflict):
        stillframe.merge_file(*paths)
    assert paths[1].read_text() == text_of(name, sides[1])


@pytest.mark.parametrize("name", LAYOUTS)
def test_markers_surround_only_the_conflicts_and_every_choice_parses(name, tmp_path):
    ours = NODES | {"n1": ("ours", "q1"), "n7": ("ours", "too")}
    theirs = without(NODES, "n7") | {"n1": ("theirs", "q1"), "n4": ("p4", "calm")}
    result = marked(tmp_path, name, *(text_of(name, it) for it in (NODES, ours, theirs)))

    assert b"calm" in MARKER.sub(b"", result)
    choices = every_choice(result)
    assert lines(choices[0].decode()) == lines(text_of(name, ours | {"n4": ("p4", "calm")}))
    assert lines(choices[-1].decode()) == lines(text_of(name, theirs))
    for choice in choices:
        (tmp_path / name).write_bytes(choice)
        assert stillframe.diff_files(tmp_path / f"base-{name}", tmp_path / name)


@pytest.mark.parametrize("name", LAYOUTS)
def test_an_empty_base_gives_the_records_of_both_sides(name, tmp_path):
    ours, theirs = without(NODES, "n0"), without(NODES, "n7")
    result = merged(tmp_path, name, "", text_of(name, ours), text_of(name, theirs))
    assert lines(result) == lines(text_of(name, NODES))


TURTLE = """\
@prefix e: <http://e.org/1/> .

# About a.
e:a e:p 1 ; e:q 1 . # Old note.

e:b e:p 1 .
"""


def test_their_comments_and_prefixes_arrive_where_lines_clash(tmp_path):
    def ours(text):
        return text.replace("e:a e:p 1", "e:a e:p 2").replace(
            ".\n\n#", ".\n@prefix o: <urn:o> .\n\n#"
        )

    theirs = TURTLE.replace("About a", "All about a").replace("Old note", "New note")
    theirs = theirs.replace("e:q 1", "e:q 3").replace("\n\n#", "\n@prefix t: <urn:t> .\n\n#")
    result = merged(tmp_path, "g.ttl", TURTLE, ours(TURTLE), theirs)
    assert lines(result) == lines(ours(theirs))
    assert "# All about a.\ne:a e:p 2 ; e:q 3 . # New note.\n" in result


def test_an_edge_that_both_add_stays_where_ours_put_it(tmp_path):
    texts = ("a,b\nc,d\n", "x,y\na,b\nc,d\n", "a,b\nc,d\nx,y\n")
    result = merged(tmp_path, "edges.csv", *(f"source,target\n{it}" for it in texts))
    assert result == f"source,target\n{texts[1]}"


def test_a_first_comment_goes_after_the_byte_order_mark(tmp_path):
    result = merged(tmp_path, "g.ttl", TURTLE, f"\ufeff{TURTLE}", f"# First.\n{TURTLE}")
    assert result == f"\ufeff# First.\n{TURTLE}"


def test_ours_keeps_its_line_ends(tmp_path):
    theirs = TURTLE.replace("About", "On") + "e:c e:p 1 .\n"
    ours = TURTLE.replace("\n", "\r\n")
    assert merged(tmp_path, "g.ttl", TURTLE, ours, theirs) == theirs.replace("\n", "\r\n")


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("name", ["g.ttl", "g.rdf", "g.jsonld"])
def test_a_moved_namespace_takes_the_other_sides_changes_along(name, order, tmp_path):
    def moved(nodes):
        return text_of(name, nodes).replace("e.org/", "e.org/2/")

    edited = without(NODES, "n2") | {"n0": ("new", "q0"), "x": ("x1", "x2")}
    sides = [moved(NODES), text_of(name, edited)][::order]
    assert merged(tmp_path, name, text_of(name, NODES), *sides) == moved(edited)


def test_a_moved_namespace_hides_no_conflict(tmp_path):
    ours = TURTLE.replace("/1/", "/2/").replace("e:b e:p 1", "e:b e:p 2")
    result = marked(tmp_path, "g.ttl", TURTLE, ours, TURTLE.replace("e:b e:p 1", "e:b e:p 3"))
    assert MARKER.findall(result) == [(b"e:b e:p 2 .\n", b"e:b e:p 3 .\n")]


def test_two_moves_of_one_namespace_conflict(tmp_path):
    sides = [TURTLE.replace("/1/", it) for it in ("/1/", "/2/", "/3/")]
    assert every_choice(marked(tmp_path, "g.ttl", *sides)) == [it.encode() for it in sides[1:]]
    assert merged(tmp_path, "g.ttl", *sides, on_conflict="take") == sides[2]


def test_prefixes_that_are_only_handed_out_anew_move_nothing(tmp_path):
    base = "@prefix a: <urn:x:> .\n@prefix b: <urn:y:> .\n\na:s b:p 1 .\n\na:t b:p 1 .\n"
    ours = "@prefix a: <urn:y:> .\n@prefix c: <urn:x:> .\n\nc:s a:p 1 .\n\nc:t a:p 1 .\n"
    result = merged(tmp_path, "g.ttl", base, ours, base + "\na:u a:p 2 .\n")
    assert result == ours + "\nc:u c:p 2 .\n"


def test_a_gzipped_file_stays_gzipped(tmp_path):
    texts = ("id,p,q\na,1,1\n", "id,p,q\na,2,1\n", "id,p,q\na,1,3\n")
    paths = written(tmp_path, "g.csv.gz", *(gzip.compress(it.encode()) for it in texts))
    asyncio.run(aio.merge_file(*paths))
    assert gzip.decompress(paths[1].read_bytes()) == b"id,p,q\na,2,3\n"


def test_a_key_matches_records_whose_ids_were_renumbered(tmp_path):
    texts = ("1,A,1,1\n2,B,1,1\n", "1,A,2,1\n2,B,1,1\n", "2,A,1,3\n1,B,1,1\n")
    result = merged(tmp_path, "g.csv", *(f"id,code,p,q\n{it}" for it in texts), key="code")
    assert result == "id,code,p,q\n1,A,2,3\n2,B,1,1\n"


def test_the_command_stops_at_a_conflict_and_takes_resolutions(shell, tmp_path):
    paths = written(tmp_path, "g.csv", *(f"id,p\na,{it}\n" for it in (1, 2, 3)))
    assert "--resolve" in shell("merge-file", *paths, "--conflicts", "c.json", status=3).err
    assert paths[1].read_text() == "id,p\na,2\n"

    shell("merge-file", *paths, "--on-conflict", "p=max", "--output", "max.csv")
    assert (tmp_path / "max.csv").read_text() == "id,p\na,3\n"

    (conflict,) = json.loads((tmp_path / "c.json").read_text())
    (tmp_path / "c.json").write_text(json.dumps([conflict | {"value": "9"}]))
    assert shell.json("merge-file", *paths, "--resolve", "c.json")["conflicts"][0]["result"] == "9"
    assert paths[1].read_text() == "id,p\na,9\n"
    assert not (tmp_path / ".stillframe").exists()


def test_bad_input_changes_nothing(shell, tmp_path):
    base, ours, theirs = written(tmp_path, "g.ttl", TURTLE, TURTLE, TURTLE + "e:c e:p")
    assert "theirs cannot be read" in shell("merge-file", base, ours, theirs, status=2).err
    assert "no such file" in shell("merge-file", base, ours, "absent.ttl", status=2).err
    assert "folder" in shell("merge-file", base, ours, tmp_path, status=2).err
    assert ours.read_text() == TURTLE
