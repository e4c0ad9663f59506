"""Reverting RDF through a repository, with later edits that rule out a merge by line."""

import gzip

import pytest

import stillframe
from stillframe._sources.files.rdf.splice.document import RdfDocument
from tests.sources.files import contents, save
from tests.sources.rdf_documents import Iri, Style, printed
from tests.sources.rdf_splicing import spliced, version

TEXTS = {
    "g.ttl": "@prefix : <urn:e:> . # kept\n[] :dose «5¦500» ; :note ‹'x'¦'y'› ; :q ( 01 ) .\n",
    "g.trig": "PREFIX : <urn:e:>\n:g { :a :p 1«, [ :v 2 ]¦» ; :q ‹1¦2› }",
    "g.rdf": (
        '<r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="urn:e:">'
        "<T r:about='urn:a'>«<p><U><v>1</v></U></p>¦»<!-- kept --><q>‹1¦2›</q></T></r:RDF>"
    ),
    "g.jsonld": '{"@context":{"@vocab":"urn:e:"},"@id":"urn:a","p":«1.50¦[1.50,2]»,"q":‹1¦2›}',
}


@pytest.fixture
def repo(tmp_path):
    with stillframe.open(tmp_path / ".stillframe") as opened:
        yield opened


def revert_first_edit(repo, source, write, **settings):
    for name, sides in {"a": (0, 0), "b": (1, 0), "c": (1, 1)}.items():
        write(*sides)
        repo.capture([source], **settings)
        repo.snapshots.create(name)
    repo.revert("b")


@pytest.mark.parametrize("name", TEXTS)
def test_a_revert_leaves_the_later_edit_and_every_other_byte(repo, tmp_path, name):
    path, text = tmp_path / name, TEXTS[name]
    revert_first_edit(repo, path, lambda *sides: path.write_text(version(text, *sides)))
    assert path.read_text() == version(text, 0, 1)


def test_a_gzipped_file_is_spliced(repo, tmp_path):
    path, text = tmp_path / "g.ttl.gz", TEXTS["g.ttl"]

    def write(*sides):
        path.write_bytes(gzip.compress(version(text, *sides).encode()))

    revert_first_edit(repo, path, write)
    assert gzip.decompress(path.read_bytes()).decode() == version(text, 0, 1)


def test_in_a_folder_each_triple_returns_to_its_own_file(repo, tmp_path):
    texts = {
        "one.ttl": "<a:a> <a:p> [ <a:v> «1¦2» ] ; <a:q> ‹1¦2› .\n",
        "two.ttl": "<a:a> <a:r> «'x', ¦»‹1¦2› ; <a:p> [ <a:v> 3 ] .\n",
        "unedited.ttl": "<a:b>   <a:p> 1 . # kept\n",
    }

    def files(*sides):
        return {name: version(text, *sides).encode() for name, text in texts.items()}

    revert_first_edit(repo, tmp_path / "in", lambda *sides: save(tmp_path / "in", files(*sides)))
    assert contents(tmp_path / "in") == files(0, 1)


@pytest.mark.long
@pytest.mark.parametrize("suffix", ["ttl", "trig", "rdf", "jsonld"])
def test_only_the_statements_near_a_change_are_parsed(tmp_path, monkeypatch, suffix):
    def node(number, named):
        properties = [["p", [f"v{number}", {"id": None, "properties": [["q", [Iri("o")]]]}]]]
        return {"id": f"s{number}" if named else None, "properties": properties}

    before = [node(number, named=number % 2) for number in range(1000)]
    after = [*before[:200], *before[201:501], *before[502:700], node(5000, True), *before[700:]]
    before, after = (printed(it, suffix, Style()) for it in (before, after))
    parsed, adopt = [], RdfDocument.adopt
    monkeypatch.setattr(RdfDocument, "adopt", lambda *it: parsed.append(it) or adopt(*it))

    assert spliced(tmp_path, suffix, after, before, [before]) == before
    assert len(parsed) < 50


def test_text_that_is_aligned_as_protege_does_returns_as_it_was(repo, tmp_path):
    pizza = (
        ":Pizza a :Class ;\n"
        "       :below :Food ,\n"
        "              [ :on :base ;\n"
        "                :some :Base\n"
        "              ] .\n\n\n"
    )
    text = f"@prefix : <urn:e:> .\n\n«{pizza}¦»:Food a :Class ;\n      :rank ‹1¦2› .\n"
    path = tmp_path / "g.ttl"
    for sides in ((0, 0), (1, 0), (1, 1)):
        path.write_text(version(text, *sides))
        repo.capture([path])

    repo.revert("head~1", only=[":Pizza"])
    assert path.read_text() == version(text, 0, 1)
