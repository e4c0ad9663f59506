"""Texts as files really spell them, blank nodes, plain folders, and databases."""

import json
import zipfile

import pytest

import stillframe
from stillframe import frames
from tests.erase.traces import everything_stored
from tests.sql.conftest import sqlite
from tests.vectors.conftest import chroma
from tests.vectors.stores import GOOD

__all__ = ["chroma", "sqlite"]
NAME = 'Zoë "Z" O\'Neil & Co'


@pytest.fixture
def repo():
    with stillframe.open(":memory:") as repo:
        yield repo


def erased(repo, path, content, *keys, how=None, **arguments):
    """What a file is once its history and its source have been through an erasure."""
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    repo.capture(path, **(how or {}))
    receipt = repo.forget(keys, with_source=True, **arguments)
    assert receipt.ok and not receipt.dropped and not repo.status() and repo.verify().ok
    assert len({it.state for it in repo.log()}) == 1
    return path.read_bytes()


@pytest.mark.parametrize(
    ("name", "template", "spelling", "encoding"),
    [
        (
            "g.json",
            '{"nodes": [{"id": "a", "n": "Dr %s!"}], "links": []}',
            json.dumps(NAME)[1:-1],
            "utf-8",
        ),
        (
            "g.json",
            '{"nodes": [{"id": "%s"}], "links": []}',
            json.dumps(NAME.upper())[1:-1],
            "utf-8-sig",
        ),
        (
            "g.graphml",
            '<graphml><!-- Kept --><graph edgedefault="directed"><node id="%s"/></graph></graphml>',
            "Zo&#xEB; &quot;Z&quot; O&apos;Neil &amp; Co",
            "utf-16",
        ),
        ("nodes.csv", 'id,n\r\na,"%s"\r\n', NAME.replace('"', '""'), "cp1252"),
        (
            "g.ttl",
            '# Kept\n<urn:a> <urn:p> [ <urn:q> "%s"@en ] .\n',
            'Zoe\u0308 \\"Z\\" O\'Neil & Co',
            "utf-8",
        ),
        ("c.yaml", "# By %s\na: 1\n", NAME, "utf-8"),
        (
            "n.txt",
            "See https://x.example/%s\n",
            "Zo%C3%AB%20%22Z%22%20O%27Neil%20%26%20Co",
            "utf-8",
        ),
    ],
)
def test_an_escaped_text_is_replaced_in_place(repo, tmp_path, name, template, spelling, encoding):
    how = {"format": "files"} if name == "n.txt" else {}
    how |= {"options": {"encoding": encoding}} if name == "nodes.csv" else {}
    content = (template % spelling).encode(encoding)
    result = erased(repo, tmp_path / name, content, text=NAME, how=how)
    assert result == (template % "ERASED_1").encode(encoding)


def test_a_key_of_several_lines_is_found_with_any_line_ending(repo, tmp_path):
    key = "-----BEGIN-----\nMIIEvQIBADANBg\n-----END-----"
    lines = f"# {key}".replace("\n", "\r\n")
    assert erased(repo, tmp_path / "a.md", lines, text=key) == b"# ERASED_1"
    assert (
        erased(repo.using(timeline="j"), tmp_path / "a.json", json.dumps({"k": key}), text=key)
        == b'{"k": "ERASED_2"}'
    )


def test_a_text_that_is_a_number_goes_whole(repo, tmp_path):
    content = '{"nodes": [{"id": "a", "phone": 5551234, "n": 7}], "links": []}'
    assert (
        erased(repo, tmp_path / "g.json", content, text="5551234")
        == content.replace("5551234", '"ERASED_1"').encode()
    )


@pytest.mark.parametrize("links", ["properties", "relationships"])
def test_a_resource_takes_its_blank_nodes_and_the_links_to_it(repo, tmp_path, links):
    content = (
        "@prefix : <http://x.example/> .\n"
        ':ann :address [ :street "Elm Row" ; :geo [ :lat 1 ] ] .\n'
        ':bob :knows :ann , :cy ;\n    :met [ :who :ann ; :on "Monday" ] .\n'
    )
    result = erased(repo, tmp_path / "g.ttl", content, ":ann", how={"options": {"links": links}})
    assert result.split(b"\n", 1)[1].strip() == b':bob :knows :cy ;\n    :met [ :on "Monday" ] .'


def test_a_comment_that_names_an_erased_record_loses_the_name(repo, tmp_path):
    content = "digraph {\n  // ann_lee is new\n  ann_lee [x=1];\n  bob [x=2];\n}\n"
    assert b"ann_lee" not in erased(repo, tmp_path / "g.dot", content, "ann_lee")


def test_a_plain_folder_loses_the_text_from_names_texts_documents_and_archives(repo, tmp_path):
    folder, copy = tmp_path / "notes", tmp_path / "copy"
    (folder / "hushhush").mkdir(parents=True)
    (folder / "hushhush" / "a.md").write_text("Long " * 900 + "HushHush\n")
    (folder / "b.toml").write_text('# hushhush\nkey = "hushhush"  # kept\n')
    (folder / "c.txt").write_bytes(b"caf\xe9 hushhush")
    (folder / "d.bin").write_bytes(b"\0\1\2")
    with zipfile.ZipFile(folder / "e.docx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("document.xml", "<w>hushhush</w>" * 9)
    repo.capture(folder, name="first")

    with pytest.raises(stillframe.DataLoss):
        repo.forget(text="hushhush", with_source=True)
    receipt = repo.forget(text="hushhush")

    assert receipt.ok and receipt.dropped == ("e.docx, in 1 version",)
    assert b"hushhush" not in everything_stored(repo).lower()
    repo.restore("first", to=copy)
    assert {it.relative_to(copy).as_posix(): it.read_bytes() for it in copy.rglob("*.*")} == {
        "ERASED_1/a.md": b"Long " * 900 + b"ERASED_1\n",
        "b.toml": b'# ERASED_1\nkey = "ERASED_1"  # kept\n',
        "c.txt": b"caf\xe9 ERASED_1",
        "d.bin": b"\0\1\2",
    }


def test_the_copy_of_a_damaged_file_goes_if_it_names_the_record(repo, tmp_path):
    path = tmp_path / "g.json"
    path.write_text('{"nodes": [{"id": "ann-lee"}, {"id": "bob"}], "links": []}')
    repo.capture(path, name="good")
    path.write_text('{"nodes": [{"id": "ann-lee", "illness": "ra')
    repo.restore("good")

    receipt = repo.forget("ann-lee")

    assert receipt.ok and len(receipt.dropped) == 1
    assert b"illness" not in everything_stored(repo)


def test_a_row_takes_its_vector_and_leaves_other_rows_that_refer_to_it(sqlite):
    sqlite.snap(
        "first",
        """CREATE TABLE people (id TEXT PRIMARY KEY, bio TEXT, boss TEXT REFERENCES people);
        CREATE TABLE vectors (id INT PRIMARY KEY, person TEXT REFERENCES people, embedding BLOB);
        INSERT INTO people VALUES ('ann', 'has hushhush', NULL), ('bob', 'plays chess', 'ann');
        INSERT INTO vectors VALUES (1, 'ann', x'0000803f'), (2, 'bob', x'00000040');""",
    )
    plan = sqlite.repo.forget(type="people", where="id=ann", dry_run=True)
    assert len(plan.erased_records) == 2 and "foreign keys" in " ".join(plan.warnings)

    assert sqlite.repo.forget(text="hushhush", with_source=True).ok

    assert sqlite.rows("SELECT bio FROM people ORDER BY id") == [
        ("has ERASED_1",),
        ("plays chess",),
    ]
    assert sqlite.rows("SELECT person FROM vectors") == [("bob",)]
    assert sqlite.is_clean() and b"hushhush" not in everything_stored(sqlite.repo)


@pytest.mark.long
def test_a_point_loses_its_text_and_its_vector_and_still_restores(repo, chroma):
    chroma.put({1: GOOD, 2: "Wire the money to hushhush"})
    repo.capture(chroma.source, name="first")
    vector = repo.at().records.get("atoms", "memories/2")["embedding"]

    assert repo.forget(text="hushhush", with_source=True).ok

    assert vector.data not in everything_stored(repo)
    assert "hushhush" not in str(chroma.dump()) and not repo.status()
    assert chroma.search(GOOD)[0] == GOOD


def test_a_captured_variable_loses_the_digest_of_its_text(repo):
    def running(note):
        return frames.capture()

    frames.save(running("hushhush" + "x" * 100_000), repo, "run")
    assert "digest" in repr(repo.at("run").records.get("variables", "note"))

    assert repo.forget(text="hushhush").ok
    assert "digest" not in repr(repo.at("run").records.get("variables", "note"))
