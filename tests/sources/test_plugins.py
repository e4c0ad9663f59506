"""Other packages add sources, and the contract suite finds the faults in them."""

import json
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

import stillframe
from stillframe._sources import registry
from stillframe.sources import LiveFormat, check_source
from tests.sources import toy_store

PLUGIN = """
import json
from stillframe.sources import LiveFormat, LiveSource, entity_record, id_of

class Notes(LiveSource):
    def __init__(self, paths, options):
        self.path = paths[0]
        self.notes = json.loads(self.path.read_text()) if self.path.exists() else {}

    def read(self, reading, key):
        return (entity_record(id, properties=it) for id, it in self.notes.items())

    def apply(self, changes, progress):
        for old, new in changes:
            self.notes.pop(id_of((old or new).key), None)
            self.notes |= {id_of(new.key): new.value["properties"]} if new else {}
        self.path.write_text(json.dumps(self.notes))
        return []

FORMAT = LiveFormat(name="notes", recognises=lambda it: it[0].suffix == ".notes", open_paths=Notes)
"""


@pytest.fixture
def command(tmp_path):
    """Run the command beside one working plug-in, and two that are broken."""
    site = tmp_path / "site"
    (site / "notes-1.dist-info").mkdir(parents=True)
    (site / "notes-1.dist-info/METADATA").write_text("Name: notes\nVersion: 1\n")
    points = "absent = absent:FORMAT", "notes = notes:FORMAT", "graphml = notes:FORMAT"
    (site / "notes-1.dist-info/entry_points.txt").write_text(
        "\n".join(["[stillframe.sources]", *points, "odd = notes:Notes"])
    )
    (site / "notes.py").write_text(PLUGIN)
    paths = os.pathsep.join([str(site), os.environ.get("PYTHONPATH", "")])

    def run(*words, status=0):
        done = subprocess.run(
            [sys.executable, "-m", "stillframe", *words],
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": paths, "STILLFRAME_REPO": ".stillframe"},
            capture_output=True,
            text=True,
        )
        assert bool(done.returncode) == bool(status), done.stderr
        return " ".join((done.stdout + done.stderr).split())

    return run


@pytest.mark.long
def test_a_plugin_is_found_by_content_and_gets_undo(command, tmp_path):
    store = tmp_path / "agent.notes"
    notes = {}
    for name in ("good", "poison", "later"):
        notes[name] = {"text": name}
        store.write_text(json.dumps(notes))
        command("snap", store.name, "--name", name)

    command("revert", "poison", "--yes")
    assert list(json.loads(store.read_text())) == ["good", "later"]

    store.unlink()
    assert "no such file" in command("snap", status=1)
    command("restore", "good", "--yes")
    assert list(json.loads(store.read_text())) == ["good"]

    command("export", "later", "copy")
    assert json.loads((tmp_path / "copy").read_text()) == notes
    assert "Leave out --key" in command("snap", "--key", "text", status=1)


@pytest.mark.long
def test_a_broken_plugin_is_named_and_stops_no_other_source(command, tmp_path):
    (tmp_path / "g.graphml").write_text('<graphml><graph><node id="a"/></graph></graphml>')

    assert "Read as graphml" in command("snap", "g.graphml")
    assert "No module named 'absent'" in command("snap", "g.graphml", "-f", "absent", status=1)
    assert "not a LiveFormat" in command("snap", "g.graphml", "-f", "odd", status=1)
    assert "plug-in absent" in command("snap", "absent://a", status=1)


def test_watching_a_store_on_disk_notices_a_write_before_the_interval(monkeypatch, tmp_path):
    (tmp_path / "notes_plugin.py").write_text(PLUGIN)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(registry._LIVE_MODULES, "notes", "notes_plugin")
    store = tmp_path / "agent.notes"
    store.write_text("{}")

    with stillframe.open(tmp_path / ".stillframe") as repo:
        looks = repo.watch(store, settle_seconds=0, interval_seconds=10**6)
        assert next(looks).capture
        store.write_text('{"tea": {}}')
        assert next(looks).capture
        assert [it.key for it in repo.diff("head~1", "head")] == ["tea"]


def test_a_format_needs_a_way_to_be_found_and_opened():
    with pytest.raises(stillframe.InvalidInput, match="needs schemes and open"):
        LiveFormat(name="half", schemes=("half",))


def test_by_default_an_address_with_a_secret_is_refused():
    locate = LiveFormat(name="toy", schemes=("toy",), open=toy_store.ToyStore).locate

    assert locate("TOY://office/A", {}) == "toy://office/A"
    for address in ("toy://ann:s3cret@office", "toy://office?token=s3cret"):
        with pytest.raises(stillframe.InvalidInput) as raised:
            locate(address, {})
        assert "s3cret" not in str(raised.value)


@pytest.fixture
def check(monkeypatch):
    people = {"ada": {"born": 1815}, "alan": {"born": 1912}}
    monkeypatch.setitem(registry._LIVE_MODULES, "toy", toy_store.__name__)
    monkeypatch.setattr(toy_store, "STORES", {"office": {"people": people}})
    edits = [
        lambda: people["ada"].update(title="Countess"),
        lambda: people.update(grace={}),
        lambda: people.pop("alan"),
    ]
    return lambda count=3: check_source(
        "toy://office", edits=edits[:count], contents=lambda: people
    )


def test_a_sound_source_passes(check):
    assert check() is None


def test_edits_that_leave_a_kind_of_change_untried_do_not_pass(check):
    with pytest.raises(AssertionError, match="add, modify and remove"):
        check(2)


def merges_fields(store, changes, progress):
    for old, new in changes:
        if new:
            store._rows.setdefault(new.key, {}).update(new.value["properties"])
        else:
            del store._rows[old.key]
    return []


def never_removes(store, changes, progress):
    store._rows.update({new.key: new.value["properties"] for _, new in changes if new})
    return []


def reads_only_ids(store, reading, key):
    return map(toy_store.entity_record, store._rows)


def writes_while_checking(store, changes):
    return store.apply(changes, None)


@pytest.mark.parametrize(
    ("method", "faulty", "message"),
    [
        ("apply", merges_fields, "After a restore, the store holds"),
        ("apply", never_removes, "After a restore, the store holds"),
        ("read", reads_only_ids, "`read` did not see edit 1"),
        ("refusals", writes_while_checking, "After a dry run"),
    ],
)
def test_a_faulty_source_fails(check, monkeypatch, method, faulty, message):
    monkeypatch.setattr(toy_store.ToyStore, method, faulty)

    with pytest.raises(AssertionError, match=message):
        check()


def test_a_source_is_given_only_its_own_credentials(monkeypatch):
    given = []

    def refuse(location, credentials, options):
        given.append(credentials)
        raise stillframe.SourceError("It is closed.")

    notes = LiveFormat(
        name="notes", schemes=("notes",), open=refuse, credential_prefixes=("NOTES_",)
    )
    monkeypatch.setitem(sys.modules, "notes_plugin", SimpleNamespace(FORMAT=notes))
    monkeypatch.setitem(registry._LIVE_MODULES, "notes", "notes_plugin")

    credentials = {"NOTES_KEY": "a", "NEO4J_PASSWORD": "b", "HOME": "c"}
    repo = stillframe.open(":memory:", credentials=credentials)
    with repo, pytest.raises(stillframe.SourceError):
        repo.capture("notes://here")
    assert given == [{"NOTES_KEY": "a"}]
