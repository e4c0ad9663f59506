"""Undos that once gave a wrong result, or damaged what stood beside it."""

import asyncio
import json

import pytest

import stillframe
from tests.sources.rdf_splicing import version

GRAPHML = """<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="a" for="edge" attr.name="amount" attr.type="int"/>
<key id="s" for="edge" attr.name="state" attr.type="string"/>
<key id="n" for="node" attr.name="name" attr.type="string"/>
<key id="l" for="node" attr.name="label" attr.type="string"/>
<!-- A comment. -->
<graph edgedefault="undirected"><node id="a"/><node id="z"/>%s</graph></graphml>
"""
TURTLE = "@prefix : <http://example.org/> .  # A comment.\n@prefix unused: <urn:unused:> .\n%s\n"
RDF_XML = """<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:e="urn:e:">
<!-- A comment. --><rdf:Description rdf:about="urn:a">%s</rdf:Description>
</rdf:RDF>
"""


def graphml_edges(first_id, second_id):
    edge = '<edge %ssource="z" target="a"><data key="a">%s</data><data key="s">%s</data></edge>'
    return GRAPHML % (edge % (first_id, "«10¦30»", "‹open¦paid›") + edge % (second_id, 20, "open"))


def rdf_list(subject, item):
    rdf = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
    cell = f'_:{item} <{rdf}first> "{item}" .\n_:{item} <{rdf}rest> <{rdf}nil> .\n'
    return f"<urn:{subject}> <urn:p> _:{item} .\n{cell}"


# In each text, `«old¦new»` is the edit that is reverted, and `‹old¦new›` is a later one.
EDITS = {
    "parallel edges": (
        "e.csv",
        "id,source,target,amount,state\ne1,a,b,«10¦30»,‹open¦paid›\ne2,a,b,20,open\n",
    ),
    "parallel edges without ids": (
        "e.csv",
        "source,target,amount,state,day\na,b,«10¦30»,‹open¦paid›,Mon\na,b,20,open,Tue\n",
    ),
    "parallel edges that only an untouched one tells apart": (
        "e.csv",
        "source,target,amount,state\na,b,«10¦30»,‹open¦paid›\na,b,20,open\n",
    ),
    "parallel edges in GraphML": ("g.graphml", graphml_edges('id="e1" ', 'id="e2" ')),
    "parallel edges in GraphML without ids": ("g.graphml", graphml_edges("", "")),
    "a blank node": ("g.ttl", TURTLE % '[] :dose «5¦500» ; :note "‹x¦y›" .'),
    "a blank node whose list grew at its start": (
        "g.ttl",
        TURTLE % "[] :dose «5¦500» ; :note '‹x¦y›' ; :q ( «¦02 »01 ) .",
    ),
    "a blank node whose list grew at its end": (
        "g.ttl",
        TURTLE % "[] :dose «5¦500» ; :note '‹x¦y›' ; :q ( 01 «¦02 ») .",
    ),
    "an object that returns beside a later one": ("g.ttl", TURTLE % ":a :p 0«, 3¦»‹¦, 1› ."),
    "a predicate that gained a later object": ("g.ttl", TURTLE % ":a :q 0«¦ ; :p 1»‹¦ ; :p 2› ."),
    "a value in Turtle": ("g.ttl", TURTLE % ":b :p 01 .\n:a   :p «1¦2»;:q '‹x¦y›'."),
    "a value in N-Triples": (
        "g.nt",
        '# A comment.\n<urn:b>  <urn:p> "«1¦2»".\n<urn:a> <urn:p> "‹x¦y›" .\n',
    ),
    "a value in RDF/XML": ("g.rdf", RDF_XML % "<e:p>«1¦2»</e:p><e:q>‹x¦y›</e:q>"),
    "a value in JSON-LD": (
        "g.jsonld",
        '{"@context": {"@vocab": "urn:e:", "x": "urn:x:"}, "@id": "x:a", "p": «1¦2», "q": ‹3¦4›}',
    ),
    "the ends of an undirected edge": (
        "g.json",
        '{"directed": false, "nodes": [{"id": "z", "v": «1¦2»}, {"id": "a", "v": ‹1¦2›}],'
        ' "links": [{"source": "z", "target": "a", "source_port": 1, "target_port": 2}]}',
    ),
    "the ends of an undirected edge that is edited": (
        "e.csv",
        "Source,Target,Type,source_port,weight,note\nz,a,Undirected,80,«1¦2»,‹x¦y›\n",
    ),
    "digits that a float lacks": (
        "g.json",
        '{"nodes": [{"id": "a", "sum": 12345678901234567.89, "far": 1e400, "v": «1¦2»,'
        ' "w": ‹1¦2›}], "links": []}',
    ),
    "digits that return": (
        "g.json",
        '{"nodes": [{"id": "a", "sum": «12345678901234567.89¦0», "w": ‹1¦2›}], "links": []}',
    ),
    "dropped columns": (
        "n.csv",
        "id«,count,phone¦»,city\na«,5,+44 20 1234¦»,‹Leeds¦York›\nb«,,¦»,Hull\n",
    ),
    "a dropped column with a cell like a formula": (
        "n.csv",
        "id«,type¦»,city\na«,@person¦»,‹Leeds¦York›\n",
    ),
    "a column that took the place of the labels": (
        "n.csv",
        "id,label«¦,name»,city\na,Ada«¦,Lovelace»,‹Leeds¦York›\n",
    ),
    "a node with both a name and a label": (
        "g.graphml",
        GRAPHML % '«<node id="b"><data key="n">Bo</data><data key="l">B</data></node>¦»'
        '<node id="c"><data key="n">‹Cy¦Di›</data></node>',
    ),
    "an edge list with its type in the middle": (
        "e.edgelist",
        "bo\tworks_with\tann\n«cy\tknows\tann\n¦»di\t‹knows¦likes›\tbo\n",
        {"options": {"columns": "source,type,target"}},
    ),
    "an edge that stood before the first comment": (
        "e.edgelist",
        "«a b 1 1\n¦»# Two.\nc d «1¦2» ‹1¦2›\n",
    ),
    "edges on both sides of a comment": (
        "e.edgelist",
        "a b «1¦2» ‹1¦2›\n«c d 1 1\n¦»# Two.\n«e f 1 1\n¦»g h 1 1\n",
    ),
    "nodes on both sides of a comment": (
        "g.graphml",
        GRAPHML % '«<node id="b"/>¦»<!-- Two. -->«<node id="c"/>¦»'
        '<node id="d"><data key="n">‹Cy¦Di›</data></node>',
    ),
    "a comment that came beside the reverted statement": (
        "g.ttl",
        TURTLE % ":a :p 1 .«¦ :b :p 2 .»‹¦ # Later.›\n:c :p 3 .",
    ),
    "a statement that stood before the comment on its line": (
        "g.ttl",
        TURTLE % ":a :p ‹1¦2› .« :b :p 2 .¦» # Stays.\n:c :p 3 .",
    ),
    "a statement whose comment was left alone on its line": (
        "g.ttl",
        TURTLE % "«:a :p 1 . ¦»# Stays.\n:b :p «1¦2» ; :q ‹1¦2› .",
    ),
    "a statement that returns after a later comment": (
        "g.ttl",
        TURTLE % ":a :p 1 . ‹¦# Later.\n›«:b :p 2 . ¦»:c :p 3 .",
    ),
    "edges that stood between equal ones, of which one was edited": (
        "g.json",
        '{"nodes": [{"id": "a"}, {"id": "b"}], "links": ['
        '{"source": "a", "target": "a", "v": ‹1¦2›},'
        '« {"source": "a", "target": "b"},¦» {"source": "a", "target": "a", "v": 1}]}',
    ),
    "a property that returns to the copy of a node in a later relationship": (
        "all.json",
        '{"type":"node","id":"0","labels":["A"],"properties":{"z":1,«"m":2,¦»"a":3}}\n'
        '{"type":"node","id":"1","labels":["B"]}\n'
        '{"type":"relationship","id":"0","label":"R","start":COPY,"end":{"id":"1","labels":["B"]}}\n'
        '‹¦{"type":"relationship","id":"1","label":"S","start":COPY,"end":COPY}\n›'.replace(
            "COPY", '{"id":"0","labels":["A"],"properties":{"z":1,«"m":2,¦»"a":3}}'
        ),
    ),
    "a blank node among others": (
        "g.ttl",
        TURTLE % ":a :takes [ :dose 1 ; :on «1¦2» ]«, [ :dose 5 ]¦» ; :p ‹1¦2› .",
    ),
    "a blank node that returns while one goes elsewhere": (
        "g.ttl",
        TURTLE % "«:a :takes _:x . _:x :dose 1 . ¦»:b :p ‹1¦2› .«¦ :c :takes _:y . _:y :dose 2 .»",
    ),
    "a list that returns while another goes": (
        "g.nt",
        f'«{rdf_list("a", "x")}¦»<urn:b> <urn:p> "‹1¦2›" .\n«¦{rdf_list("c", "y")}»',
    ),
    "a label that goes from between an old and a later one": (
        "all.json",
        '{"type":"node","id":"0","labels":[‹¦"A",›«¦"B",»"C"],"properties":{"v":1}}\n',
    ),
    "an edge that returns after a later node": (
        "g.graphml",
        GRAPHML % '‹¦<node id="b"/>›«<edge source="a" target="z"/>¦»<edge source="z" target="z"/>',
    ),
    "a line that was salvaged": (
        "memory.jsonl",
        '{"type":"entity","name":"a","entityType":"«P¦Q»","observations":["‹x¦y›"]}\n'
        '{"type":"entity","name":"torn\n'
        '{"type":"entity","name":"b","entityType":"P","observations":[]}\n',
        {"salvage": True},
    ),
}


@pytest.fixture
def repo(tmp_path):
    with stillframe.open(tmp_path / ".stillframe") as repository:
        yield repository


@pytest.fixture
def history(repo, tmp_path):
    """Snapshots the versions of a file as A, B, C, and returns the file."""

    def capture(name, *texts, **arguments):
        for snapshot, text in zip("ABC", texts, strict=False):
            (tmp_path / name).write_bytes(text.encode())
            repo.capture(tmp_path / name, name=snapshot, **arguments)
        return tmp_path / name

    return capture


def node_link(nodes, links=()):
    return json.dumps({"nodes": nodes, "links": list(links)})


def memory(observations):
    entity = {"type": "entity", "name": "a", "entityType": "P", "observations": observations}
    return json.dumps(entity) + "\n"


@pytest.mark.long
@pytest.mark.parametrize("has_later_edit", [False, True])
@pytest.mark.parametrize("case", EDITS)
def test_only_the_reverted_text_changes(repo, history, case, has_later_edit):
    name, text, *arguments = EDITS[case]
    states = [(0, 0), (1, 0), (1, has_later_edit)]
    file = history(name, *(version(text, *it) for it in states), **dict(*arguments))

    result = repo.revert("B")
    assert file.read_bytes().decode() == version(text, 0, has_later_edit)
    assert not result.losses


def test_entities_that_share_a_title_keep_their_own_edits(repo, tmp_path):
    parquet = pytest.importorskip("pyarrow.parquet")
    from pyarrow import Table

    def rows(frequency, description):
        first = {"id": "1", "title": "ADA", "frequency": frequency, "description": description}
        return [first, {"id": "2", "title": "ADA", "frequency": 20, "description": "open"}]

    folder = tmp_path / "output"
    folder.mkdir()
    links = [{"id": "r", "source": "ADA", "target": "ADA", "weight": 1.0}]
    parquet.write_table(Table.from_pylist(links), folder / "relationships.parquet")
    for name, values in zip("ABC", [(10, "open"), (30, "open"), (30, "paid")], strict=True):
        parquet.write_table(Table.from_pylist(rows(*values)), folder / "entities.parquet")
        repo.capture(folder, format="graphrag", name=name)

    repo.revert("B")
    found = parquet.read_table(folder / "entities.parquet").to_pylist()
    assert sorted(found, key=lambda it: it["id"]) == rows(10, "paid")


def test_removing_the_first_of_four_rows_with_one_id_is_one_removal(repo, history):
    file = history("n.csv", "id,v\na,1\na,2\na,3\na,4\n", "id,v\na,2\na,3\na,4\n")
    counts = repo.diff("A", "B").summary["entities"]
    assert (counts.added, counts.removed, counts.modified) == (0, 1, 0)

    file.write_text("id,v\na,5\na,3\na,4\n")
    repo.revert("B")
    assert sorted(file.read_text().split()) == ["a,1", "a,3", "a,4", "a,5", "id,v"]


def test_the_one_label_that_is_left_becomes_the_type(repo, history):
    file = history("n.csv", *(f"id,labels\na,{it}\n" for it in ("A;B", "A;B;C", "A;C")))
    repo.revert("B")
    assert file.read_text() == "id,labels\na,A\n"
    assert repo.at("head").graph.entity("a").type == "A"
    assert not repo.status()


def test_a_list_of_numbers_is_one_value(repo, history):
    texts = [node_link([{"id": "a", "v": it}]) for it in ([1, 1, 2], [0, 1, 1], [1, 1, 0])]
    file = history("g.json", *texts)
    with pytest.raises(stillframe.Conflict):
        repo.revert("B")
    assert file.read_text() == texts[-1]


def test_an_observation_that_is_back_already_is_not_doubled(repo, history):
    file = history("memory.jsonl", *(memory(list(it)) for it in ("abc", "bc", "bca")))
    repo.revert("B")
    assert file.read_text() == memory(list("bca"))


def test_an_object_goes_from_a_list_that_has_grown_since(repo, history):
    file = history("g.ttl", *(TURTLE % f":a :q 0{it} ." for it in ("", " ; :p 1", " ; :p 1, 2")))
    repo.revert("B")
    assert file.read_text() == TURTLE % ":a :q 0 ; :p 2 ."


@pytest.mark.parametrize("is_async", [False, True])
def test_an_indexed_item_gets_a_vector_for_its_merged_text(tmp_path, is_async):
    pytest.importorskip("langgraph")
    from stillframe.langgraph import StillframeStore

    def embed(texts):
        return [[float(word in text) for word in ("GB1", "XX2", "Leeds", "York")] for text in texts]

    with StillframeStore(tmp_path / "store", index={"dims": 4, "embed": embed}) as store:
        for iban, city in (("GB1", "Leeds"), ("XX2", "Leeds"), ("XX2", "York")):
            store.put(("users",), "ann", {"iban": iban, "city": city})

        store.repository.revert("head~1")
        found = (store.asearch if is_async else store.search)(("users",), query="GB1 York")
        (found,) = asyncio.run(found) if is_async else found
        assert found.value == {"iban": "GB1", "city": "York"}
        assert found.score == pytest.approx(1)


def test_reverting_twice_says_that_there_is_nothing_to_do(repo, history):
    file = history("n.csv", "id,v,w\na,1,1\n", "id,v,w\na,2,1\n", "id,v,w\na,2,2\n")
    repo.revert("B")
    log = repo.log()

    again = repo.revert("B")
    assert "nothing" in again.message.lower()
    assert (again.written, repo.log(), file.read_text()) == ((), log, "id,v,w\na,1,2\n")


@pytest.mark.parametrize("comes_back", [True, False])
def test_a_restored_node_takes_its_edges_along(repo, history, comes_back):
    def graph(has_b, value):
        nodes = [{"id": "a", "v": value}, *[{"id": "b"}] * has_b]
        return node_link(nodes, [{"source": "a", "target": "b"}] * has_b)

    file = history("g.json", graph(comes_back, 1), graph(not comes_back, 2))
    repo.restore("A", only="b")
    assert file.read_text() == graph(comes_back, 2)


def test_a_restored_subject_brings_its_blank_node(repo, history):
    text = TURTLE % "«:a :takes [ :dose 5 ] .\n¦»:b :p ‹1¦2› ."
    file = history("g.ttl", version(text, 0, 0), version(text, 1, 1))
    repo.restore("A", only="http://example.org/a")
    assert file.read_text() == version(text, 0, 1)


def test_a_triple_that_is_back_already_is_not_written_twice(repo, history):
    a, b, c = (f"<urn:{it}> <urn:p> <urn:o> .\n" for it in "abc")
    file = history("g.nt", a + b + c, b + c, b + c + a)
    repo.revert("B")
    assert file.read_text() == b + c + a


def test_under_a_key_an_edge_does_not_return_without_its_end(repo, history):
    nodes, link = [{"id": 1, "code": "a"}, {"id": 2, "code": "b"}], {"source": 1, "target": 2}
    file = history("g.json", node_link(nodes, [link]), node_link(nodes[:1]), key="code")
    with pytest.raises(stillframe.Conflict) as stopped:
        repo.revert("B", only="relationships")
    assert [it.kind for it in stopped.value.details] == ["would dangle"]

    repo.revert("B", only="relationships", on_conflict="take")
    assert file.read_text() == node_link(nodes, [link])


def test_under_a_key_what_returns_keeps_its_spelling_in_a_renumbered_file(repo, history):
    text = (
        '{"directed": false, "nodes": [{"id": A, "code": "a"}, {"id": Z, "code": "z"}],'
        ' "links": [«{"source": Z, "target": A, "source_port": 1, "sum": 1.10}¦»]}'
    )

    def numbered(is_removed, a, z):
        return version(text, is_removed, 0).replace("A", a).replace("Z", z)

    states = [(0, "1", "2"), (1, "1", "2"), (1, "2", "3")]
    file = history("g.json", *(numbered(*it) for it in states), key="code")
    repo.revert("B")
    assert file.read_text() == numbered(0, "2", "3")


def test_a_returning_row_gets_a_cell_for_a_later_column(repo, history):
    file = history("n.csv", "id,v\na,1\nb,2\n", "id,v\na,1\n", "id,v,w\na,1,x\n")
    repo.revert("B")
    assert file.read_text() == "id,v,w\na,1,x\nb,2,\n"


def test_a_comment_that_stayed_does_not_return_with_its_statement(repo, history):
    text = TURTLE % "«:a :p 1 . ¦»# Stays.\n:b :p «1¦2» ; :q ‹1¦2› ."
    file = history("g.ttl", version(text, 0, 0), version(text, 1, 0), version(text, 1, 1))
    repo.revert("B")
    assert sorted(file.read_text().split()) == sorted(version(text, 0, 1).split())


def test_a_triple_returns_after_the_last_comment(repo, history):
    a, b, c = (f"<urn:{it}> <urn:p> <urn:o> .\n" for it in "abc")
    file = history("g.nt", f"{a}# Last.\n{b}{c}", f"{a}# Last.\n")
    repo.revert("B", only="urn:c")
    assert file.read_text() == f"{a}# Last.\n{c}"


def test_a_class_in_a_named_graph_is_a_type(repo, history):
    text = TURTLE % ":g { :a a :Drug ; :p «1¦2» . :b a :Food ; :p ‹1¦2› }"
    file = history("g.trig", version(text, 0, 0), version(text, 1, 1))
    repo.revert("B", type="Drug")
    assert file.read_text() == version(text, 0, 1)


def test_a_whole_and_a_partial_restore_write_to_the_same_file(repo, tmp_path):
    for name, value in (("a", 1), ("b", 2)):
        (tmp_path / f"{name}.json").write_text(node_link([{"id": "n", "v": value}]))
        repo.capture(tmp_path / f"{name}.json", name=name)

    whole, partial = (repo.restore("a", only=it, dry_run=True) for it in ((), "n"))
    assert whole.target == partial.target
    assert len(whole.target) == 1


def test_a_returning_edge_leaves_its_id_to_the_edge_that_has_it_now(repo, history):
    start = "id,source,target\ne1,a,b\n"
    file = history("e.csv", start + "e2,b,c\n", start, start + "e2,c,d\n")
    repo.revert("B")

    ids = {row[-3:]: row[:-4] for row in file.read_text().split()[1:]}
    assert (ids["a,b"], ids["c,d"]) == ("e1", "e2")
    assert ids["b,c"] not in ("e1", "e2")


LOOK_ALIKES = [
    "id,source,target,amount,memo,year\n" + rows + "e9,c,d,0,0,0\n"
    for rows in ("e1,a,b,1,old,2\n", "e1,a,b,1,bad,2\n", "e2,a,b,7,later,2\n")
]


def test_taking_one_field_of_look_alike_edges_leaves_their_other_fields(repo, history):
    file = history("e.csv", *LOOK_ALIKES)
    (decided,) = repo.revert("B", field="memo", on_conflict="take").conflicts
    assert decided.conflict.kind == "cannot tell which record"
    assert file.read_text() == LOOK_ALIKES[2].replace("later", "old")


def test_a_look_alike_edge_that_is_taken_has_its_own_id(repo, history):
    file = history("e.csv", *LOOK_ALIKES)
    repo.revert("B", on_conflict="take")
    assert file.read_text() == LOOK_ALIKES[0]


def test_an_edge_returns_beside_a_later_one_though_no_old_id_is_left(repo, history):
    start, old, other = "id,source,target,amount\n", "e1,a,b,1\n", "e2,c,d,2\n"
    file = history("e.csv", start + old, start + other, start + other + "e3,a,b,3\n")
    repo.revert("B")
    assert file.read_text() == start + old + "e3,a,b,3\n"


def test_an_edge_that_is_taken_brings_both_its_ends(repo, history):
    a, b, c = ({"id": it} for it in "abc")
    whole = node_link([a, b, c], [{"source": "a", "target": "b"}])
    file = history("g.json", whole, node_link([a, c]), node_link([c]))
    repo.revert("B", only="relationships", on_conflict="take")
    assert file.read_text() == whole


def test_an_unedited_table_is_not_written(repo, tmp_path):
    folder = tmp_path / "tables"
    folder.mkdir()
    (folder / "edges.csv").write_text('source,target\n"b",a\n')
    for name, row in zip("ABC", ("a,1,1", "a,2,1", "a,2,2"), strict=True):
        (folder / "nodes.csv").write_text(f"id,v,w\n{row}\nb,0,0\n")
        repo.capture(folder, name=name)
    before = (folder / "edges.csv").stat()

    assert repo.revert("B").written == (str(folder / "nodes.csv"),)
    after = (folder / "edges.csv").stat()
    assert (after.st_ino, after.st_mtime_ns) == (before.st_ino, before.st_mtime_ns)
    assert (folder / "nodes.csv").read_text() == "id,v,w\na,1,2\nb,0,0\n"
