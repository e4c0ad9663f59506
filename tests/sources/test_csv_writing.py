"""Tables that Stillframe writes read back as the same graph, and keep the user's layout."""

import tempfile
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stillframe._records.record import entity_record, relationship_record
from stillframe._values.types import Duration, Point
from tests.sources.files import Graph, read, save, standard_rows, texts, write, write_folder

PEOPLE = [
    entity_record("ada", type="Person", name="Ada", properties={"born": 1815, "tags": ["a", "b"]}),
    entity_record("engine", properties={"note": ""}),
    relationship_record("ada", "PROGRAMMED", "engine", properties={"weight": 0.5}),
]

WORDS = ["id", "source", "target", "type", "name", "label", "labels", "directed", "undirected"]
WORDS += ["~id", "a:int", ":ID", "=1", "'=1", "-1", "a;b", "a\\", "\\;", "#", "", " ", " a "]
strings = st.sampled_from(WORDS) | st.text("ab,;\t\"'\\\r\n =@:é", max_size=4)
labels = st.sampled_from([word for word in WORDS if word and not word.endswith("\\")])
scalars = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(),
    strings,
    st.binary(max_size=3),
    st.dates(),
    st.times(),
    st.datetimes(timezones=st.none() | st.timezones()),
    st.uuids(),
    st.builds(Duration, *[st.integers(-99, 99)] * 4),
    st.builds(Point, st.just(4326), st.tuples(st.floats(), st.floats())),
)
values = scalars | st.lists(scalars, max_size=2) | st.dictionaries(strings, scalars, max_size=2)
properties = st.dictionaries(strings, values, max_size=3)
ids = strings | st.integers(0, 3) | st.lists(strings, max_size=2)
optional = st.none() | strings
entities = st.builds(
    lambda id, kind, name, properties: entity_record(id, **kind, name=name, properties=properties),
    ids,
    st.fixed_dictionaries({"type": optional})
    | st.fixed_dictionaries({"labels": st.lists(labels, max_size=3)}),
    optional,
    properties,
)
relationships = st.builds(
    relationship_record,
    ids,
    optional,
    ids,
    directed=st.booleans(),
    discriminator=st.none() | ids,
    properties=properties,
)


@given(st.lists(entities | relationships, max_size=6))
def test_any_graph_comes_back_and_no_cell_is_a_formula(records):
    with tempfile.TemporaryDirectory() as scratch:
        folder = write_folder(Graph(records), Path(scratch) / "first", "csv").path
        graph = read(folder, "csv")
        assert graph.state == Graph(records).state
        assert texts(write_folder(graph, Path(scratch) / "second", "csv").path) == texts(folder)

        for cell in (
            cell for path in folder.iterdir() for row in standard_rows(path) for cell in row
        ):
            if cell.lstrip().startswith(("=", "+", "-", "@")) or cell.startswith(("\t", "\r")):
                float(cell.partition(";")[0])


def test_a_new_folder_gets_typed_node_and_edge_tables(tmp_path):
    assert texts(write_folder(Graph(PEOPLE), tmp_path / "out", "csv").path) == {
        "nodes.csv": "id,type,name,born:int,note:string,tags:string[]\n"
        'ada,Person,Ada,1815,,a;b\nengine,,,,"",\n',
        "edges.csv": "source,target,type,weight:double\nada,engine,PROGRAMMED,0.5\n",
    }


def test_a_single_file_gets_an_edge_list_or_else_the_nodes(tmp_path):
    edges = write(Graph(PEOPLE), tmp_path / "edges" / "g.tsv", "csv").path
    nodes = write(Graph(PEOPLE[:2]), tmp_path / "nodes" / "g.csv", "csv").path

    assert texts(edges)["g.tsv"].splitlines()[1] == "ada\tengine\tPROGRAMMED\t0.5"
    assert read(nodes, "csv").state == Graph(PEOPLE[:2]).state


def test_properties_named_like_structure_stay_apart(tmp_path):
    clashing = dict.fromkeys(("id", "source", "target", "type", "name", "label"), "mine")
    graph = Graph(
        [
            entity_record("a", properties=clashing),
            entity_record("b", type="T", name="N", properties=clashing),
            relationship_record("a", None, "b", directed=False, properties=clashing),
        ]
    )

    assert read(write_folder(graph, tmp_path / "out", "csv").path, "csv").state == graph.state


def test_the_number_1_and_the_text_1_stay_two_nodes(tmp_path):
    graph = Graph([entity_record(1), entity_record("1"), relationship_record(1, None, "1")])

    assert read(write_folder(graph, tmp_path / "out", "csv").path, "csv").state == graph.state


def test_a_lone_id_is_not_taken_for_a_header(tmp_path):
    graph = Graph([entity_record("source;target")])

    assert read(write_folder(graph, tmp_path / "out", "csv").path, "csv").state == graph.state


def test_a_formula_is_written_as_text_and_read_back_unchanged(tmp_path):
    formula = '=HYPERLINK("x")'
    graph = Graph(
        [
            entity_record("@a", type="+T", name=formula, properties={"=p": formula, "q": "'=1"}),
            entity_record("b", properties={"=p": "'=1", "r": "-5"}),
        ]
    )
    path = write(graph, tmp_path / "out" / "nodes.csv", "csv").path

    assert standard_rows(path) == [
        ["~id:text", "~type:text", "~name:text", "\\=p:text", "q:string", "r:string"],
        ["'@a", "'+T", f"'{formula}", f"'{formula}", "'=1", ""],
        ["b", "", "", "''=1", "", "-5"],
    ]
    assert read(path, "csv").state == graph.state


LAYOUTS = {
    "Gephi": {
        "n.csv": "\ufeffPeople;;\r\nLabel;Id;Age\r\nAda;1;36\r\nBo;2;\r\n",
        "e.csv": "Source\tTarget\tType\tId\n1\t2\tUndirected\te7\n2\t1\tDirected\te3\n",
    },
    "several tables": {
        "a.csv": "~id,~label,n:Int\n1,x;y,5\n",
        "b.csv": "~id,~label,n:Int\n2,x,\n",
        "c.csv": "~id,~from,~to\n9,1,2\n",
        "d.csv": "~id,~from,~to\n9,2,1\n",
    },
    "quoted": {"e.csv": '"from","to","note"\n"a","b",""\n'},
    "padded": {"e.csv": 'from, to, note\na, b, " x"\n'},
    "with an index": {"e.csv": ",src,dst,\n0,a,b,\n1,b,c,x\n"},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_records_go_back_into_the_files_they_came_from(tmp_path, layout):
    graph = read(save(tmp_path, LAYOUTS[layout]), "csv")

    assert texts(write_folder(graph, tmp_path / "out", "csv").path) == LAYOUTS[layout]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_records_that_a_layout_has_no_place_for_get_new_columns(tmp_path, layout):
    graph = read(save(tmp_path, LAYOUTS[layout]), "csv")
    graph.items += [
        entity_record("new", labels=["A", "B"], name="New", properties={"Age": 3, "n": "=x"}),
        entity_record("alone", type="T"),
        relationship_record("new", "T", "new", directed=False, properties={"note": ""}),
    ]

    assert read(write_folder(graph, tmp_path / "out", "csv").path, "csv").state == graph.state


def test_missing_and_repeated_edge_ids_get_fresh_numbers(tmp_path):
    graph = read(save(tmp_path, {"e.csv": "~id,~from,~to\n7,a,b\n"}), "csv")
    graph.items += [relationship_record("b", None, "a", local_id=id) for id in ("7", None, "8")]

    (path,) = write_folder(graph, tmp_path / "out", "csv").path.iterdir()
    assert [row[0] for row in standard_rows(path)] == ["~id", "7", "9", "10", "8"]


def test_a_new_table_uses_the_columns_that_the_options_name(tmp_path):
    options = {"id": "login", "source": "caller", "target": "callee", "separator": ";"}
    folder = write_folder(replace(Graph(PEOPLE), options=options), tmp_path / "out", "csv").path

    assert texts(folder)["edges.csv"].startswith("caller;callee;type;")
    assert read(folder, "csv", **options).state == Graph(PEOPLE).state
