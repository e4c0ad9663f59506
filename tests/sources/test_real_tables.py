"""Public graphs that are kept as tables give their published counts and differences."""

import shutil

import pytest

import stillframe
from tests.sources.files import read, standard_rows, write_folder
from tests.support.outside import real_data

pytestmark = pytest.mark.long


@pytest.fixture
def repo(tmp_path):
    with stillframe.open(tmp_path / ".stillframe") as opened:
        yield opened


def snap(repo, name, *paths, **settings):
    repo.capture(list(paths), **settings)
    counts = repo.snapshots.create(name).counts
    return counts["entities"], counts["relationships"]


def changes(repo, first, second):
    summary = repo.diff(first, second).summary
    counts = (summary["entities"], summary["relationships"])
    return [(each.added, each.removed, each.modified) for each in counts]


def lotr(part):
    return real_data("gephi-lotr/ontology.csv"), real_data(f"gephi-lotr/networks-id-{part}.csv")


@pytest.mark.parametrize(
    ("key", "expected"),
    [(None, [(6, 0, 247), (7490, 7526, 1)]), (["type", "code"], [(7, 1, 2), (496, 532, 1)])],
    ids=["by id", "by type and code"],
)
def test_two_releases_of_air_routes(repo, tmp_path, key, expected):
    old, new = real_data("air-routes-csv/2020-02"), real_data("air-routes-csv/2021-08")
    folder = tmp_path / "routes"

    for name, release, size in (("old", old, (3742, 57574)), ("new", new, (3748, 57538))):
        folder.mkdir(exist_ok=True)
        for path in release.iterdir():
            shutil.copyfile(path, folder / path.name)
        assert snap(repo, name, folder, key=key) == size
    assert changes(repo, "old", "new") == expected

    repo.restore("old")
    for path in old.iterdir():
        assert (folder / path.name).read_bytes() == path.read_bytes()


def test_codes_that_look_like_missing_values_stay_text():
    graph = read([real_data("air-routes-csv/2021-08/nodes.csv")], "csv")
    codes = [value["properties"]["code"] for value in graph.entities.values()]

    assert sorted(code for code in codes if code in ("NA", "NAN")) == ["NA", "NA", "NAN"]


def test_the_lord_of_the_rings_by_volume(repo):
    for part, edges in {"volume1": 758, "volume2": 780, "3books": 1444}.items():
        assert snap(repo, part, *lotr(part)) == (75, edges)

    assert changes(repo, "volume1", "volume2") == [(0, 0, 0), (381, 359, 330)]


def test_a_bare_list_of_flights(repo):
    assert snap(repo, "flights", real_data("edgelist-flights/flights-airport.csv")) == (305, 5366)


def test_stocks_in_three_id_spaces(repo):
    folder = real_data("neo4j-admin-stock")
    graph = read(folder.iterdir(), "neo4j-csv")
    ends = {value[end] for value in graph.relationships.values() for end in ("source", "target")}

    assert snap(repo, "stocks", folder) == (3400, 12350)
    assert len(graph.entities) == 3400
    assert ends <= graph.entities.keys()


@pytest.mark.parametrize(
    ("pattern", "format"),
    [
        ("air-routes-csv/2020-02/edges.csv", "csv"),
        ("edgelist-flights/*", "csv"),
        ("neo4j-admin-stock/*", "neo4j-csv"),
    ],
)
def test_real_files_are_written_back_cell_for_cell(tmp_path, pattern, format):
    folder, _, names = pattern.rpartition("/")
    paths = sorted(real_data(folder).glob(names))
    written = write_folder(read(paths, format), tmp_path / "out", format).path

    assert [*map(standard_rows, sorted(written.iterdir()))] == [*map(standard_rows, paths)]
