"""Reverts through the repository that leave everything beside the undo as it was."""

import json

import pytest

import stillframe
from stillframe._operations.write_back import text_edits
from tests.sources.files import contents, save

GRAPHML = (
    '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">'
    '<key id="n" for="node" attr.name="name"/><key id="l" for="node" attr.name="label"/>'
    '<key id="w" for="edge" attr.name="w" attr.type="double"/><graph edgedefault="undirected">'
    '<!-- c --><node id="z"/><node id="a"/>%s'
    '<edge id="e9" source="z" target="a" sourceport="p"><data key="w">%s</data></edge>%s'
    "</graph></graphml>"
)
BOTH = '<node id="b"><data key="n">N</data><data key="l">L</data></node>'
LOOP = '<edge id="%s" source="%s" target="a"/>'
LINKS = (
    '{"directed":false,"nodes":[{"id":"z","v":%s,"big":12345678901234567.89,"far":1e400},'
    '{"id":"a","v":%s}],"links":[{"source":"z","target":"a","source_port":1}]}'
)
EDGES = {"edges": [{"source": "a", "target": "b"}, {"source": "b", "target": "a"}]}
ELEMENTS = {"edges": [{"data": {"id": "e", "source": "a", "target": "a"}}]}

# The name of a file, its three versions, and what reverting the second gives.
HISTORIES = {
    "digits and ends": (
        "g.json",
        *(LINKS % it for it in (("1.50", 1), (2, 1), (2, 3), ("1.50", 3))),
    ),
    "dropped columns": (
        "g.csv",
        "id,count,phone,type\na,5,+44 20 1234,@person\n",
        "id\na\n",
        "id\na\nb\n",
        "id,count,phone,type\na,5,+44 20 1234,@person\nb,,,\n",
    ),
    "an added name": (
        "g.csv",
        "id,label,x\na,L,1\n",
        "id,label,x,name\na,L,1,N\n",
        "id,label,x,name\na,L,2,N\n",
        "id,label,x\na,L,2\n",
    ),
    "name and label": (
        "g.graphml",
        *(
            GRAPHML % it
            for it in ((BOTH, 1, ""), ("", 1, ""), ("", "1e400", ""), (BOTH, "1e400", ""))
        ),
    ),
    "a reused id in GraphML": (
        "g.graphml",
        GRAPHML % ("", 1, LOOP % ("e1", "a")),
        GRAPHML % ("", 1, ""),
        GRAPHML % (LOOP % ("e1", "z"), 1, ""),
        GRAPHML % (LOOP % ("e1", "z"), 1, LOOP % ("e10", "a")),
    ),
    "a reused id in a table": (
        "g.csv",
        "id,from,to\n1,a,b\n2,b,c\n",
        "id,from,to\n2,b,c\n",
        "id,from,to\n2,b,c\n1,c,a\n",
        "id,from,to\n3,a,b\n2,b,c\n1,c,a\n",
    ),
    "an undirected edge that was made a loop": (
        "g.csv",
        *(
            f"Source,Target,Type,Id,Weight\nz,{end},Undirected,1,{weight}\na,b,Undirected,2,1\n"
            for end, weight in (("a", 5), ("z", 5), ("z", 7), ("a", 7))
        ),
    ),
    "a dropped list of links": (
        "g.json",
        *(
            json.dumps({"nodes": [{"id": "a", "v": v}, {"id": "b"}], **links}, indent=2)
            for v, links in ((1, EDGES), (1, {}), (2, {}), (2, EDGES))
        ),
    ),
    "a dropped list of Cytoscape's edges": (
        "g.json",
        *(
            json.dumps({"elements": {"nodes": [{"data": {"id": "a", "v": v}}], **edges}})
            for v, edges in ((1, ELEMENTS), (1, {}), (2, {}), (2, ELEMENTS))
        ),
    ),
    "parallel edges": (
        "g.csv",
        *(
            f"id,from,to,n,s\ne1,a,b,{n},{s}\ne2,a,b,20,open\n"
            for n, s in ((10, "open"), (30, "open"), (30, "paid"), (10, "paid"))
        ),
    ),
}


@pytest.fixture
def repo(tmp_path, monkeypatch):
    """A repository that never merges by line, so that each revert is a splice."""
    monkeypatch.setattr(text_edits, "merged_by_line", lambda *arguments: None)
    with stillframe.open(tmp_path / ".stillframe") as opened:
        yield opened


def revert_the_second(repo, folder, source, versions, **options):
    for number, files in enumerate(versions):
        save(folder, files)
        repo.capture([source], **options)
        repo.snapshots.create(f"v{number}")
    repo.revert("v1")
    return {name: content.decode() for name, content in contents(folder).items()}


@pytest.mark.parametrize("history", HISTORIES)
def test_nothing_beside_the_undo_changes(tmp_path, repo, history):
    name, *texts, wanted = HISTORIES[history]
    folder, versions = tmp_path / "data", [{name: text} for text in texts]
    assert revert_the_second(repo, folder, folder / name, versions) == {name: wanted}


def test_an_edge_list_keeps_its_columns(tmp_path, repo):
    lines = ["bo\tworks_with\tann\n", "ann\tknows\tcy\n", "cy\tknows\tbo\n"]
    versions = [{"g.edges": "".join(lines[at] for at in kept)} for kept in ([0, 1], [0], [0, 2])]
    folder, options = tmp_path / "data", {"columns": "source,type,target"}
    result = revert_the_second(repo, folder, folder / "g.edges", versions, options=options)
    assert result == {"g.edges": "".join(lines)}


def test_an_unedited_table_is_not_written(tmp_path, repo):
    edges = {"edges.csv": 'from,to\r\n"b",a'}
    versions = [{"nodes.csv": f"id,x,y\na,{cells}\nb,,\n"} for cells in ("1,1", "2,1", "2,3")]
    folder = save(tmp_path / "data", edges)
    before = (folder / "edges.csv").stat()

    assert revert_the_second(repo, folder, folder, versions) == edges | {
        "nodes.csv": "id,x,y\na,1,3\nb,,\n"
    }
    after = (folder / "edges.csv").stat()
    assert (after.st_ino, after.st_mtime_ns) == (before.st_ino, before.st_mtime_ns)
