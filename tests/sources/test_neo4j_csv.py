"""neo4j-admin's import files."""

from datetime import UTC, date, datetime, time, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest

from stillframe._errors import SourceError
from stillframe._records.record import entity_record, relationship_record
from stillframe._sources.registry import format_of_files, format_of_folder
from stillframe._values.encoding import encode
from stillframe._values.types import Duration, Point, PreciseTime, Vector
from tests.sources.files import Graph, inputs, read, save, standard_rows, texts, write_folder

FORMAT = "neo4j-csv"
LONDON = ZoneInfo("Europe/London")
MOVIES = {
    "actors.csv": "personId:ID(Actor),name,:LABEL,seen:IGNORE\r\n1,Keanu,Actor;Person,x\r\n",
    "movies-header.csv": ":ID(Movie){label:Movie};title;year:int\n",
    "movies-part1.csv": "1;The Matrix;1999\n",
    "movies-part2.csv": "2;Speed;\n",
    "roles.csv": "1,Neo;Thomas,1,ACTED_IN\n",
    "roles_header.csv": ":START_ID(Actor),roles:string[],:END_ID(Movie),:TYPE\n",
}
CELLS = [
    ("x", "007", "007"),
    ("x", '""', ""),
    ("x:LONG", "9007199254740993", 9007199254740993),
    ("x:float", "-0.0", -0.0),
    ("x:boolean", "TRUE", True),
    ("x:int[]", "1;2", [1, 2]),
    ("x:string[]", "a\\;b", ["a\\", "b"]),
    ("x:string[]", '""', []),
    ("x:byte[]", "1;-1", b"\x01\xff"),
    ("x:date", "2015-07-21", date(2015, 7, 21)),
    ("x:localtime", "12:50:35.5", time(12, 50, 35, 500_000)),
    ("x:time", "12:50", time(12, 50, tzinfo=UTC)),
    ("x:time{timezone:+02:00}", "12:50", time(12, 50, tzinfo=timezone(timedelta(hours=2)))),
    ("x:localdatetime", "2015-07-21T21:40", datetime(2015, 7, 21, 21, 40)),
    (
        "x:datetime{timezone:Europe/London}",
        "2015-07-21T01:00",
        datetime(2015, 7, 21, 1, 0, 0, 0, LONDON),
    ),
    (
        "x:datetime",
        "2015-10-25T01:30:00.000001002Z[Europe/London]",
        PreciseTime(datetime(2015, 10, 25, 1, 30, 0, 1, LONDON, fold=1), 2),
    ),
    ("x:duration", "P1Y1M2DT-0.5S", Duration(13, 2, -1, 500_000_000)),
    ("x:duration", "P2.5W", Duration(0, 17, 43_200)),
    ("x:point", '"{latitude:55.6, longitude:12.9}"', Point(4326, (12.9, 55.6))),
    ("x:point{crs:WGS-84-3D}", '"{x:1, y:2, z:3}"', Point(4979, (1, 2, 3))),
    ('"x:vector{coordinateType:float,dimensions:2}"', "1.5;2", Vector.of([1.5, 2])),
]


def test_id_spaces_header_files_labels_and_arrays(tmp_path):
    graph = read(save(tmp_path, MOVIES), FORMAT)

    assert graph.entities == {
        "Actor:1": {
            "labels": ["Actor", "Person"],
            "name": "Keanu",
            "properties": {"personId": "1", "seen": "x"},
        },
        "Movie:1": {"type": "Movie", "properties": {"title": "The Matrix", "year": 1999}},
        "Movie:2": {"type": "Movie", "properties": {"title": "Speed"}},
    }
    assert {key: value["properties"] for key, value in graph.relationships.items()} == {
        "Actor:1 -[ACTED_IN]-> Movie:1": {"roles": ["Neo", "Thomas"]}
    }


def test_files_of_rows_alone_are_recognised_by_their_header_file(tmp_path):
    files = inputs(save(tmp_path, MOVIES))

    assert format_of_files(files).name == format_of_folder("movies", files).name == FORMAT


def test_records_go_back_into_the_files_they_came_from(tmp_path):
    graph = read(save(tmp_path, MOVIES), FORMAT)
    graph.items.reverse()

    assert texts(write_folder(graph, tmp_path / "out", FORMAT).path) == MOVIES


def test_a_record_with_no_file_goes_to_its_id_space(tmp_path):
    graph = read(save(tmp_path, MOVIES), FORMAT)
    graph.items += [
        entity_record("Movie:3", type="Movie", properties={"rating": 7.5}),
        entity_record("elsewhere"),
        relationship_record("Movie:3", "SEQUEL_OF", "Movie:1"),
    ]
    folder = write_folder(graph, tmp_path / "out", FORMAT).path

    assert texts(folder)["movies-part1.csv"] == "1;The Matrix;1999;\n3;;;7.5\n"
    assert read(folder, FORMAT).state == graph.state


@pytest.mark.parametrize(("header", "cell", "value"), CELLS, ids=[each[0] for each in CELLS])
def test_each_type_is_read_and_written_exactly(tmp_path, header, cell, value):
    graph = read(save(tmp_path, {"n.csv": f":ID,{header}\na,{cell}\n"}), FORMAT)
    assert encode(graph.entities["a"]["properties"]) == encode({"x": value})

    assert read(write_folder(graph, tmp_path / "same", FORMAT).path, FORMAT).state == graph.state
    assert (
        read(write_folder(Graph(graph.items), tmp_path / "new", FORMAT).path, FORMAT).state
        == graph.state
    )


def test_a_new_folder_has_the_headers_that_neo4j_admin_wants(tmp_path):
    graph = Graph(
        [
            entity_record(1, type="Person", name="Ada", properties={"born": 1815, "id": "x"}),
            entity_record(2, labels=["A", "B"]),
            relationship_record(1, "KNOWS", 2, properties={"type": "well"}),
        ]
    )
    folder = write_folder(graph, tmp_path / "out", FORMAT).path

    assert texts(folder) == {
        "nodes.csv": ":ID{id-type:long},:LABEL,name,born:long,id:string\n"
        "1,Person,Ada,1815,x\n2,A;B,,,\n",
        "relationships.csv": ":START_ID,:END_ID,:TYPE,type:string\n1,2,KNOWS,well\n",
    }
    assert read(folder, FORMAT).state == graph.state


def test_a_property_of_two_types_goes_into_two_files(tmp_path):
    graph = Graph([entity_record(str(x), properties={"x": x}) for x in (1, "one", 2, [1], [])])
    folder = write_folder(graph, tmp_path / "out", FORMAT).path

    assert all(len(standard_rows(path)[0]) == 2 for path in folder.iterdir())
    assert read(folder, FORMAT).state == graph.state


def test_what_neo4j_cannot_hold_is_written_as_text(tmp_path):
    graph = Graph([entity_record("a", properties={"map": {"k": 1}, "mixed": [1, "a"]})])

    assert read(write_folder(graph, tmp_path / "out", FORMAT).path, FORMAT).entities == {
        "a": {"properties": {"map": '{"k":1}', "mixed": '[1,"a"]'}}
    }


def test_several_id_columns_form_one_id(tmp_path):
    files = {
        "n.csv": "first:ID,last:ID\nAda,King\n",
        "r.csv": ":START_ID,:END_ID\nAdaKing,AdaKing\n",
    }
    graph = read(save(tmp_path, files), FORMAT)

    assert graph.entities == {"AdaKing": {"properties": {"first": "Ada", "last": "King"}}}
    assert texts(write_folder(graph, tmp_path / "out", FORMAT).path) == files


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeffcode:ID(S);:LABEL;n:int\r\n\r\n1;A;2\r\n;;\r\n",
        "code:ID（S）,:LABEL,n:int\n1,A,2\n",
        "Stock list\n\n:label , n:INT , code:id(S) \nA,2,1\n",
        '"code:ID(S)"\t":LABEL"\t"n:int"\n"1"\t"A"\t"2"',
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_result(tmp_path, saved):
    folder = save(tmp_path, {"n.csv": saved})

    assert format_of_files(inputs(folder)).name == FORMAT
    assert read(folder, FORMAT).entities == {
        "S:1": {"type": "A", "properties": {"code": "1", "n": 2}}
    }


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"n.csv": ":ID,n:integr\n"}, "n.csv, line 1: 'integr' in 'n:integr' is not a type"),
        ({"r.csv": ":START_ID,:TYPE\n"}, "one :START_ID and one :END_ID"),
        ({"n.csv": ":ID,:START_ID\n"}, "cannot have :START_ID"),
        ({"a-header.csv": ":ID\n", "b.csv": "1\n"}, "b.csv: no header has :ID"),
        ({"a.csv": ":ID\n", "a-copy.csv": "1\n"}, "a-copy.csv: no header has :ID"),
        ({"n.csv": ":ID,t:datetime\na,2020-01-01T00:00[No/Where]\n"}, "line 2"),
        ({"a.csv": ":ID(S)\n1\n", "b.csv": ":ID\nS:1\n"}, "could be one of another ID space"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, files, message):
    with pytest.raises(SourceError) as refusal:
        read(save(tmp_path, files), FORMAT)

    assert message in str(refusal.value)
