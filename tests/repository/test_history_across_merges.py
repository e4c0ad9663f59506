"""Reading and undoing a history that has merges."""

import json
from datetime import timedelta

import pytest

import stillframe
from stillframe._cli.log_graph import margins
from stillframe._web.timeline_entries import of_versions
from tests.support.timelines import captured_sides, fork, head, put, values


@pytest.fixture
def repo(tmp_path):
    with stillframe.open(tmp_path / ".stillframe", author="ann", mask_key="k" * 64) as repo:
        yield repo


@pytest.fixture
def made(repo):
    """Ann and Bob work apart, and Meg merges."""
    made = {"base": put(repo, a=0, b=0)}
    side = fork(repo, "side").using(author="bob")
    made |= {"b1": put(side, b=1), "a1": put(repo, a=1), "b2": put(side, b=2, c=2)}
    return made | {"merge": repo.using(author="meg").merge("side").version}


def authors(repo, key, **options):
    return [it.version.author for it in repo.history(key, **options)]


@pytest.mark.parametrize("is_masked", [False, True])
def test_log_and_history_have_both_lines(repo, made, is_masked):
    if is_masked:
        repo.masking.set_for_readers(stillframe.Masking(fields=["secret"]))
        repo = repo.tokens.login(repo.tokens.create("reader").token)
    assert [it.author for it in repo.log()] == ["meg", "bob", "ann", "bob", "ann"]
    assert repo.log(skip=2, take=2) == repo.log()[2:4]
    assert authors(repo, "b") == ["bob", "bob", "ann"]
    assert authors(repo, "a") == ["ann", "ann"]
    assert repo.at("side~1").version == repo.log()[3]
    assert [it.added.author for it in repo.validity("c", collection="entities")] == ["meg"]


def test_the_log_draws_where_lines_fork_and_join(repo, made):
    rows = [row for it in margins(repo.log()) for row in (it.above, it.heading, it.below) if row]
    assert rows == ["* ", "├─┐", "│ * ", "* │ ", "│ * ", "├─┘", "* "]


def test_a_merge_is_listed_only_for_what_no_side_had(repo):
    def write(repo, **properties):
        with repo.edit() as edit:
            edit.graph.put_entity("e", properties=properties)

    write(repo, x=0, y=0)
    write(fork(repo, "side").using(author="bob"), x=0, y=1)
    write(repo, x=1, y=0)
    repo.using(author="meg").merge("side")
    assert authors(repo, "e") == ["meg", "ann", "bob", "ann"]
    assert authors(repo, "e", field="y") == ["bob", "ann"]


def test_a_parallel_edge_is_followed_down_both_lines(repo, tmp_path):
    def graph(*weights):
        links = [{"source": "a", "target": "b", "w": w, "note": note} for w, note in weights]
        nodes = [{"id": "a"}, {"id": "b"}]
        document = {"directed": True, "multigraph": True, "nodes": nodes, "links": links}
        return json.dumps(document).encode()

    texts = graph((1, "p"), (2, "q")), graph((5, "p"), (2, "q")), graph((1, "p"), (7, "q"))
    _, other = captured_sides(repo, tmp_path, *texts, suffix=".json")
    theirs, ours = head(other), head(repo)
    repo.merge("other")
    edges = dict(repo.at().records.items("relationships"))
    assert len(edges) == 2
    for key, edge in edges.items():
        changer = ours if edge["properties"]["note"] == "p" else theirs
        assert [it.version.id for it in repo.history(key)] == [changer.id, repo.log()[-1].id]


@pytest.mark.parametrize(
    ("ref", "by", "expected"),
    [
        ("{merge}", None, {"a": 1, "b": 0}),
        ("{b2}", None, {"a": 1, "b": 1}),
        ("{base}..head", None, {"a": 0, "b": 0}),
        ("{b1}..head", None, {"a": 0, "b": 1}),
        ("{base}..head", "bob", {"a": 1, "b": 0}),
        ("{a1}..head", "bob", {"a": 1, "b": 0}),
        ("{b1}..head", "bob", {"a": 1, "b": 1}),
        ("{base}..head", "ann", {"a": 0, "b": 2, "c": 2}),
    ],
)
def test_a_revert_takes_back_just_what_it_names(repo, made, ref, by, expected):
    repo.revert(ref.format(**{name: it.id for name, it in made.items()}), by=by)
    assert values(repo) == expected
    assert repo.at("side").version == made["b2"]


def test_merged_work_is_not_the_mergers(repo, made):
    with pytest.raises(stillframe.InvalidInput, match="apart from merges"):
        repo.revert(f"{made['base'].id}..head", by="meg")


def test_retention_keeps_the_base_of_the_next_merge(repo, made):
    side = repo.using(timeline="side", author="bob")
    put(side, b=3)
    put(repo, a=3)
    repo.prune(stillframe.Retention(max_age=timedelta(microseconds=1), expire_versions=True))
    repo.gc(grace=timedelta(0))
    repo.merge("side")
    assert values(repo) == {"a": 3, "b": 3, "c": 2}
    assert [it.version.author for it in repo.history("b") if it.change][:2] == ["bob", "bob"]
    assert repo.verify().ok


def test_merged_versions_outlast_their_timeline(repo, made):
    repo.timelines.delete("side")
    repo.gc(grace=timedelta(0))
    assert authors(repo, "b") == ["bob", "bob", "ann"]
    repo.restore(made["b1"].id)
    assert [it.name for it in repo.timelines.list()] == ["main"]
    assert values(repo) == {"a": 0, "b": 1}


@pytest.mark.parametrize("size", [1, 2, 3])
def test_the_web_view_pages_through_every_version_once(repo, made, monkeypatch, size):
    monkeypatch.setattr("stillframe._web.timeline_entries._PAGE_ENTRIES", size)
    put(repo, a=2)
    expected, seen, at = repo.log(), [], "head"
    while at:
        page = of_versions(repo, at, "")
        seen += [it["version"] for it in page["entries"]]
        at = page["next"]
        put(repo, late=len(seen))
    assert seen == expected


def test_a_deleted_timeline_is_not_restored_over_an_unrelated_one(repo):
    put(repo, a=0)
    version = put(repo.using(timeline="other"), z=1)
    repo.timelines.delete("other")
    with pytest.raises(stillframe.InvalidInput, match="deleted timeline"):
        repo.restore(version.id)
    assert values(repo) == {"a": 0}


def test_an_archive_of_a_merge_opens_elsewhere(repo, made, tmp_path):
    repo.snapshots.download(repo.snapshots.create("joined"), tmp_path / "joined.sf")
    with stillframe.open(tmp_path / "elsewhere") as other:
        other.snapshots.upload(tmp_path / "joined.sf")
        assert other.at("joined").state == repo.at().state
        assert other.verify().ok
