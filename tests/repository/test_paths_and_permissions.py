"""Links, modes, extended attributes and names that are not UTF-8."""

import os
import stat
import sys

import pytest

import stillframe
from tests.support.graphs import entities, write_graph

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's file systems")
LATIN_1 = os.fsdecode(b"caf\xe9")


@pytest.fixture
def project(tmp_path, monkeypatch):
    before = os.umask(0o022)
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    yield tmp_path / "project"
    os.umask(before)


@pytest.fixture
def repo(project):
    with stillframe.open(project / ".stillframe") as repo:
        yield repo


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


def point(link, folder, **nodes):
    folder.mkdir(exist_ok=True)
    content = write_graph(folder / "g.json", **nodes)
    link.unlink(missing_ok=True)
    link.symlink_to(folder)
    return content


@pytest.mark.parametrize(
    "typed", ["current/g.json", "../project/current/g.json", "../current/g.json", "current"]
)
def test_a_link_on_the_way_to_a_source_is_followed_each_time(repo, project, typed):
    link = project / typed.removesuffix("/g.json")
    first = point(link, project / "one", a={"n": 1})
    repo.capture(typed, name="first")
    point(link, project / "two", a={"n": 2})

    assert repo.status()
    assert repo.capture().version
    assert entities(repo) == {"a": {"n": 2}}

    repo.restore("first")
    assert (project / "two" / "g.json").read_bytes() == first


def test_a_source_keeps_its_key_when_it_is_named_through_a_link(repo, project):
    point(project / "current", project / "one", a={"code": "x"})
    repo.capture("one/g.json", key="code")

    again = repo.capture("current/g.json")
    assert (again.keyed_by, again.warnings) == ("code", ())


def test_a_project_that_is_reached_through_a_link_records_relative_paths(repo, project):
    (project.parent / "alias").symlink_to(project)
    write_graph(project / "g.json", a={})
    captured = repo.capture(project.parent / "alias" / "g.json")
    assert captured.version.source.locations == ("g.json",)


def test_a_link_does_not_lead_into_the_repository(repo, project):
    (project / "inside").symlink_to(project / ".stillframe")
    with pytest.raises(stillframe.InvalidInput, match="inside the repository"):
        repo.export("head", "inside/g.json")


@pytest.mark.parametrize(("mode", "denied"), [(0o600, 0o077), (0o640, 0o007), (0o644, 0)])
def test_the_repository_is_as_private_as_its_source(repo, project, mode, denied):
    write_graph(project / "g.json", a={"n": 1})
    (project / "g.json").chmod(mode)
    assert repo.capture("g.json").warnings == ()

    assert mode_of(project / ".stillframe") == 0o755 & ~denied
    assert mode_of(project / ".stillframe" / "repository.sqlite") == 0o644 & ~denied

    (project / "g.json").unlink()
    repo.restore("head")
    repo.export("head", "copy.graphml")
    assert mode_of(project / "g.json") == mode_of(project / "copy.graphml") == mode


def test_closing_a_repository_that_others_could_read_is_said(repo, project):
    write_graph(project / "g.json", a={"n": 1})
    repo.capture("g.json")
    (project / "g.json").chmod(0o600)

    (warning,) = repo.capture("g.json").warnings
    assert "g.json is private" in warning


def test_each_deleted_file_of_a_folder_returns_with_its_own_mode(repo, project):
    (project / "tables").mkdir()
    nodes, edges = project / "tables" / "nodes.csv", project / "tables" / "edges.csv"
    nodes.write_text("id\na\n")
    edges.write_text("source,target\na,a\n")
    edges.chmod(0o600)
    repo.capture("tables", name="both")
    edges.unlink()
    repo.capture()
    nodes.unlink()

    repo.restore("both")
    assert (mode_of(nodes), mode_of(edges)) == (0o644, 0o600)


def test_a_private_file_that_is_only_overwritten_closes_the_repository_too(repo, project):
    write_graph(project / "g.json", a={"n": 1})
    repo.capture("g.json")
    write_graph(project / "secret.json", a={"n": 2})
    (project / "secret.json").chmod(0o600)

    assert repo.restore("head", to="secret.json").safety
    assert mode_of(project / ".stillframe") == 0o700


def test_extended_attributes_stay_and_a_second_hard_link_is_warned_of(repo, project):
    file = project / "g.json"
    write_graph(file, a={"n": 1})
    repo.capture(file)
    write_graph(file, a={"n": 2})
    os.link(file, project / "twin.json")
    try:
        os.setxattr(file, "user.origin", b"the lab")
    except OSError:
        pytest.skip("this file system has no extended attributes")

    (planned,) = repo.restore("head", dry_run=True).warnings
    assert repo.restore("head").warnings == (planned,)
    assert "hard link" in planned
    assert os.getxattr(file, "user.origin") == b"the lab"


@pytest.mark.parametrize("folder_name", ["tables", LATIN_1])
def test_names_that_are_not_utf_8_are_captured_and_restored(repo, project, folder_name):
    folder = project / folder_name
    folder.mkdir()
    files = {
        f"{LATIN_1}.csv": b"id,n\na,1\n",
        "edges.csv": b"source,target\na,a\n",
        f"{LATIN_1}.txt": b"Not a table.",
    }
    for name, content in files.items():
        (folder / name).write_bytes(content)
    repo.capture(folder, name="first")
    assert entities(repo) == {"a": {"n": "1"}}

    (folder / f"{LATIN_1}.csv").unlink()
    (folder / "edges.csv").write_text("source,target\nb,b\n")
    repo.capture()
    repo.restore("first")

    assert {path.name: path.read_bytes() for path in folder.iterdir()} == files
    assert not repo.status()
    assert repo.verify().ok


def test_one_file_whose_name_is_not_utf_8(repo, project):
    file = project / f"{LATIN_1}.json"
    content = write_graph(file, a={"n": 1})
    repo.capture(file)
    write_graph(file, a={"n": 2})
    repo.revert(repo.capture().version)
    assert entities(repo) == {"a": {"n": 1}}

    file.unlink()
    repo.restore("head~2")
    repo.export("head", project / f"{LATIN_1}.graphml")
    assert file.read_bytes() == content
    assert (project / f"{LATIN_1}.graphml").exists()


@pytest.mark.parametrize("remote", [LATIN_1, f"{LATIN_1}/.stillframe"])
def test_a_remote_whose_name_is_not_utf_8(repo, project, remote):
    write_graph(project / "g.json", a={"n": 1})
    repo.capture("g.json", name="first")
    repo.push(remote)

    with stillframe.open(":memory:") as other:
        assert other.pull(remote).snapshots == 1
        assert entities(other) == {"a": {"n": 1}}


@pytest.mark.parametrize(
    ("mode", "of_folder"), [(0o600, 0o700), (0o640, 0o750), (0o644, 0o755)], ids=oct
)
def test_archives_and_new_remotes_are_as_private_as_the_source(repo, project, mode, of_folder):
    write_graph(project / "g.json", a={"n": 1})
    (project / "g.json").chmod(mode)
    repo.capture("g.json", name="first")
    (project / "shared").mkdir()

    repo.snapshots.download("first", "archive")
    for remote in ("deep/remote", "other/.stillframe", "shared"):
        repo.push(remote)

    assert mode_of(project / "archive") == mode
    assert mode_of(project / "deep/remote") == mode_of(project / "other/.stillframe") == of_folder
    assert mode_of(project / "shared") == 0o755
