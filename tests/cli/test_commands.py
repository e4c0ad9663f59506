"""Each command reaches the library with its flags, and prints the documented JSON."""

import getpass
import json
import shlex
from importlib import metadata
from pathlib import Path

import pytest

import stillframe
from tests.cli.running import write_memory

SNAPSHOT_FIELDS = {
    *("id", "name", "description", "tags", "version", "state", "parent", "created_at"),
    *("created_by", "counts", "size_bytes", "checksum", "pinned", "deleted_at"),
}


def paste_undo(shell, output):
    (text,) = [it for it in output.splitlines() if it.startswith("To undo: ")]
    program, *arguments = shlex.split(text.removeprefix("To undo: "))
    assert program == "stillframe"
    shell(*arguments)


def test_snap_show_and_list_print_the_same_snapshot(shell, memory):
    shown = shell.json("show", "v2")

    assert set(shown) == SNAPSHOT_FIELDS
    assert shown["counts"] == {"entities": 3, "relationships": 0, "claims": 0, "atoms": 0}
    assert (shown["description"], shown["created_by"]) == ("Bad import", getpass.getuser())
    assert shown["parent"] == shell.json("show", "good")["id"]
    assert shell.json("snap", "--name", "v2") == shell.json("show", "head") == shown
    assert shell.json("list", "--take", 1) == {"snapshots": [shown], "total": 2, "has_more": True}


def test_a_version_without_a_snapshot_shows_in_the_same_shape(shell, memory):
    shell("restore", "v1")
    shown = shell.json("show", "head")

    assert set(shown) == SNAPSHOT_FIELDS
    assert (shown["id"], shown["description"]) == (None, "Restored from snapshot: v1")


def test_the_same_snapshot_again_is_said(shell, memory):
    assert "same snapshot as before" in shell("snap", "--name", "v2").out
    assert "same snapshot as before" in shell("snap", "--name", "v2", "--json").err
    assert "same snapshot" not in shell("snap", "--name", "v3").out


def test_snap_at_bookmarks_a_past_version(shell, memory):
    past = shell.json("snap", "--at", "head~1", "--name", "past", "--author", "Grace")

    assert (past["state"], past["created_by"]) == (shell.json("show", "v1")["state"], "Grace")
    shell("snap", memory, "--at", "v1", status=2)


def test_snap_passes_on_how_to_read(shell):
    Path("links.txt").write_text("a,b\nx,y\n")
    columns = ("--option", "source=b", "--option", "target=a")
    shell("snap", "links.txt", "--format", "csv", *columns, "--records-only")

    source = shell.json("log")[0]["source"]
    assert (source["format"], source["records_only"]) == ("csv", True)
    assert shell.json("show", "head", "y -[]-> x")["collection"] == "relationships"
    assert "NAME=VALUE" in shell("snap", "--option", "source", status=2).err


def test_salvage_keeps_the_good_lines(shell, memory):
    memory.write_text(memory.read_text() + '{"type": "ent')

    assert "line 4" in shell("snap", status=2).err
    assert shell.json("snap", "--salvage")["counts"]["entities"] == 3


def test_salvage_says_what_it_cannot_mend(shell):
    Path("torn.graphml").write_text('<graphml><graph><node id="a')

    assert "--salvage cannot get past" in shell("snap", "torn.graphml", "--salvage", status=2).err


def test_upload_says_how_to_write_the_snapshot_out(shell, memory):
    shell("download", "v1", "v1.archive")

    assert "restore v1 --to TARGET" in shell("upload", "v1.archive", "--repo", "other").out


@pytest.mark.parametrize(
    ("flags", "names"),
    [
        ((), ["v2", "v1"]),
        (("--asc",), ["v1", "v2"]),
        (("--name", "1"), ["v1"]),
        (("--tag", "good"), ["v1"]),
        (("--version", "head"), ["v2"]),
        (("--sort", "name", "--skip", 1), ["v1"]),
        (("--deleted",), []),
    ],
)
def test_list_filters_sorts_and_pages(shell, memory, flags, names):
    assert shell.names(*flags) == names


def test_diff_json_has_the_documented_shape(shell, memory):
    diff = shell.json("diff", "v1", "v2")

    assert list(diff["summary"]) == ["entities", "relationships", "claims", "atoms"]
    assert diff["summary"]["entities"] == {"added": 1, "removed": 0, "modified": 1, "unchanged": 1}
    assert diff["seconds_between"] > 0
    field = {"path": "properties.observations[0]", "change": "modified"}
    assert diff["changes"][0] == {
        "collection": "entities",
        "key": "Ada",
        "change": "modified",
        "fields": [field | {"old": "born 1815", "new": "born 1851"}],
    }
    assert "changes" not in shell.json("diff", "v1", "--stat")
    assert shell.json("diff", "v2")["changes"] == []


def test_diff_narrows_by_scope_and_field(shell, memory):
    flags = ("--only", "entities", "--ignore", "observations")
    assert [it["key"] for it in shell.json("diff", "v1", *flags)["changes"]] == ["Luigi"]


def test_differences_exit_with_one_only_on_request(shell, memory):
    shell("diff", "v1")
    shell("diff", "v1", "--exit-code", status=1)
    shell("diff", "v2", "--exit-code")
    shell("status")

    write_memory(memory, {"Ada": []})
    assert shell.json("status", status=1)["summary"]["entities"]["removed"] == 2
    assert len(shell.json("log")) == 2


def test_log_history_lineage_and_show_follow_the_past(shell, memory):
    assert [it["message"] for it in shell.json("log")] == ["Bad import", "Captured memory.jsonl"]
    assert "--take" in shell("log", "--take", 1).out
    assert [it["name"] for it in shell.json("lineage", "v2")] == ["v2", "v1"]

    entries = shell.json("history", "entities:Ada")
    assert [it["change"]["change"] for it in entries] == ["modified", "added"]
    assert '"born 1815" → "born 1851"' in shell("history", "Ada").out
    assert "born 1815" in shell("show", "v1", "Ada").out
    shell("show", "v1", "Luigi", status=2)


def test_timelines_fork_and_keep_apart(shell, memory):
    shell("timeline", "fork", "side", "--at", "v1")

    assert [it["name"] for it in shell.json("timeline")] == ["main", "side"]
    assert len(shell.json("log", "--timeline", "side")) == 1
    assert len(json.loads(shell("--timeline", "side", "--json", "log").out)) == 1
    assert "*  side" in shell("timeline", "list", "--timeline", "side").out


@pytest.mark.parametrize(
    "command",
    [("restore", "v1"), ("restore", "v1", "--only", "Ada"), ("revert", "v2")],
)
def test_the_printed_undo_works_when_pasted(shell, memory, command):
    write_memory(memory, {"Ada": ["born 1851"], "Charles": [], "Luigi": [], "Unsaved": []})
    before = memory.read_bytes()

    assert "dry run" in shell(*command, "--dry-run").out
    assert memory.read_bytes() == before

    output = shell(*command).out
    assert "born 1815" in memory.read_text()
    paste_undo(shell, output)
    assert memory.read_bytes() == before


def test_the_undo_carries_an_awkward_repo_and_timeline(shell):
    path, where = Path("m.jsonl"), ("--repo", "Ada's $repo", "--timeline", "my side")
    write_memory(path, {"Ada": []})
    shell("snap", path, "--name", "v1", *where)
    write_memory(path, {"Bob": []})

    paste_undo(shell, shell("restore", "v1", *where).out)
    assert "Bob" in path.read_text()


def test_restore_goes_elsewhere_or_moves_only_head(shell, memory):
    before = memory.read_bytes()
    assert shell.json("restore", "v1", "--to", "copy.jsonl")["version"] is None
    assert "born 1815" in Path("copy.jsonl").read_text()

    done = shell.json("restore", "v1", "--head-only", "-m", "Back")
    assert (done["version"]["message"], memory.read_bytes()) == ("Back", before)
    assert done["undo_command"] == shlex.join(["stillframe", *done["undo"]])


def test_export_lists_losses_and_needs_lossy(shell):
    with stillframe.open(".stillframe") as repo, repo.edit() as tx:
        tx.graph.put_entity("ada")
        tx.memory.add("Prefers tea", id="a1")

    assert "atom" in shell("export", "head", "g.graphml", status=2).err
    assert not Path("g.graphml").exists()
    assert shell.json("export", "head", "g.xml", "--format", "graphml", "--lossy")["losses"]
    assert "<graphml" in Path("g.xml").read_text()


@pytest.mark.parametrize("flags", [(), ("--no-compress",)])
def test_an_archive_starts_another_repository(shell, memory, flags):
    sent = shell.json("download", "v1", "v1.archive", *flags)
    received = shell.json("upload", "v1.archive", "--repo", "other")

    assert (received["id"], received["checksum"]) == (sent["id"], sent["checksum"])
    assert Path("v1.archive").read_bytes().startswith(b"\x28\xb5\x2f\xfd") == (not flags)


def test_delete_pin_and_their_opposites(shell, memory):
    assert shell.json("pin", "v1")["pinned"]
    shell("delete", "v1", status=3)
    shell("unpin", "v1")

    output = shell("delete", "v1").out
    assert (shell.names(), shell.names("--deleted")) == (["v2"], ["v1"])
    paste_undo(shell, output)
    assert shell.names() == ["v2", "v1"]


def test_prune_shows_its_plan_and_gc_honours_the_grace(shell, memory):
    shell("prune", status=2)
    assert "delete  v1" in shell("prune", "--keep-last", 1, "--dry-run").out
    assert shell.json("prune", "--keep-daily", 1, "--keep-tag", "good")["deleted"] == []
    assert shell.json("prune", "--max-age", "1d")["deleted"] == []

    assert shell.json("prune", "--keep-last", 1, "--expire-versions")["expired_versions"] == 1
    assert shell.json("gc")["snapshots_purged"] == 0
    assert shell.json("gc", "--grace", 0)["snapshots_purged"] == 1
    assert shell.json("verify")["ok"]


def test_prune_deletes_nothing_that_its_confirmed_plan_did_not_show(shell, memory):
    with stillframe.open(".stillframe") as repo:

        def confirm_after_another_snapshot(plan):
            return bool(repo.snapshots.create("v3"))

        with pytest.raises(stillframe.Conflict):
            repo.prune(stillframe.Retention(keep_last=1), confirm=confirm_after_another_snapshot)

    assert shell.names() == ["v3", "v2", "v1"]


def test_audit_filters(shell, memory):
    shell("pin", "v1", "--author", "Grace")

    assert [it["action"] for it in shell.json("audit", "--actor", "Grace")] == ["pin"]
    assert len(shell.json("audit", "--action", "create", "--since", "1h")) == 2
    assert shell.json("audit", "--until", "1h") == shell.json("audit", "--outcome", "refused") == []
    assert "Grace" in shell("audit").out


def test_the_repository_is_found_upward_or_by_the_environment(shell, memory, monkeypatch):
    Path("deep/down").mkdir(parents=True)
    monkeypatch.chdir("deep/down")
    assert shell.names() == shell.names("--repo", memory.parent) == ["v2", "v1"]

    monkeypatch.setenv("STILLFRAME_REPO", "elsewhere")
    shell("snap", memory, "--name", "there")
    assert shell.names() == ["there"]
    assert shell.names("--repo", memory.with_name(".stillframe")) == ["v2", "v1"]


def test_version(shell):
    assert shell("--version").out == f"stillframe {metadata.version('stillframe')}\n"
