"""`--salvage` keeps only whole records, or says that it cannot. Gzip has a limit."""

import gzip

import pytest

import stillframe
from stillframe._errors import LimitExceeded, SourceError
from stillframe._limits import GZIP_BYTES_ALWAYS_ALLOWED
from tests.sources.files import read, save_file

_COUNT = 5
_RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"


def _document(start, item, end="", count=_COUNT):
    return start + "".join(item.replace("@N", str(n)) for n in range(count)) + end


GRAPHML = (
    '<graphml><key id="k" attr.name="v"/><graph>\n',
    '<node id="n@N"><data key="k">word @N</data></node>\n',
    "</graph></graphml>",
)
DOCUMENTS = {
    "g.graphml": _document(*GRAPHML),
    "g.nt": _document("", '<urn:n@N> <urn:v> "word @N" .\n'),
    "g.ttl": _document("@prefix u: <urn:> .\n", "u:n@N u:v u:word@N .\n"),
    "g.rdf": _document(
        f'<r:RDF xmlns:r="{_RDF}" xmlns:u="urn:">\n',
        '<r:Description r:about="urn:n@N"><u:v>word @N</u:v></r:Description>\n',
        "</r:RDF>",
    ),
}


@pytest.fixture(params=DOCUMENTS)
def name(request):
    if request.param != "g.graphml":
        pytest.importorskip("pyoxigraph")
    return request.param


def test_a_file_cut_anywhere_gives_whole_records_and_a_warning(tmp_path, name):
    text = DOCUMENTS[name]
    whole = read(save_file(tmp_path, text, name))

    for length in range(text.index("n3"), text.rindex("word") + 2):
        path = save_file(tmp_path, text[:length], name)
        salvaged = read(path, salvage=True)
        assert salvaged.state <= whole.state
        assert salvaged.size[0] >= 2
        if not text[:length].rstrip().endswith("."):
            assert "line" in salvaged.warnings[0]
            with pytest.raises(SourceError) as refusal:
                read(path)
            assert "salvage=True" in refusal.value.hint


def test_graphml_is_kept_up_to_damage_far_into_it(tmp_path):
    text = _document(*GRAPHML, count=2000).replace("word 1500<", "a & b<")
    salvaged = read(save_file(tmp_path, text, "g.graphml"), salvage=True)
    assert set(salvaged.entities) == {f"n{n}" for n in range(1500)}


def test_a_graphml_element_that_makes_no_sense_is_stepped_over(tmp_path):
    text = DOCUMENTS["g.graphml"].replace(' id="n1"', "")
    salvaged = read(save_file(tmp_path, text, "g.graphml"), salvage=True)

    assert set(salvaged.entities) == {"n0", "n2", "n3", "n4"}
    assert "line 3: a <node> has no id" in salvaged.warnings[0]


@pytest.mark.parametrize("damage", [b'"word 1', b'"\xff"'])
def test_a_bad_line_of_triples_costs_only_itself(tmp_path, damage):
    pytest.importorskip("pyoxigraph")
    data = DOCUMENTS["g.nt"].encode().replace(b'"word 1"', damage)
    salvaged = read(save_file(tmp_path, data, "g.nt"), salvage=True)

    assert set(salvaged.entities) == {"urn:n0", "urn:n2", "urn:n3", "urn:n4"}
    assert "line 2" in salvaged.warnings[0]


@pytest.mark.parametrize(
    ("file", "text"),
    [("g.json", '{"nodes": [{"id": 1}, {"i'), ("g.graphml", "<graphml><ke"), ("g.jsonld", '[{"@')],
)
def test_salvage_says_when_it_cannot_help(tmp_path, file, text):
    with stillframe.open(":memory:") as repo, pytest.raises(SourceError, match="cannot get past"):
        repo.capture([save_file(tmp_path, text, file)], salvage=True)


@pytest.mark.long
def test_a_gzip_file_that_expands_without_reason_is_refused_and_can_be_restored_over(tmp_path):
    good = gzip.compress(b'{"nodes": [{"id": 1}]' + b" " * 2**20 + b"}")
    path = save_file(tmp_path, good, "g.json.gz")
    blanks = gzip.compress(b" " * 2**20) * (GZIP_BYTES_ALWAYS_ALLOWED // 2**20)

    with stillframe.open(tmp_path / ".stillframe") as repo:
        first = repo.capture([path]).snapshot
        path.write_bytes(good + blanks)
        with pytest.raises(LimitExceeded, match=r"g\.json\.gz unzips to over 200 times"):
            repo.capture([path])
        assert repo.snapshots.list().total == 1

        repo.restore(first.id)
        assert path.read_bytes() == good


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('```json\n{"nodes": []}\n```', "code fence"),
        ('// Exported\n{"nodes": []}', "a comment"),
        ('{"nodes": [{"id": 1 /* one */}]}', "a comment"),
        ('{"nodes": [],\n}', "a comma comes before"),
        ('{"nodes": [{"id": 1}, ]}', "a comma comes before"),
    ],
)
def test_what_people_add_to_json_is_named(tmp_path, text, cause):
    with pytest.raises(SourceError, match=cause):
        read(save_file(tmp_path, text, "g.json"))
