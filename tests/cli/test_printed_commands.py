"""A command that is printed for the user to run does what its sentence says."""

import re
import shlex

import pytest

import stillframe
from stillframe._cli.app import load_command
from stillframe._cli.commands import COMMANDS
from tests.cli.running import write_memory

PASSPHRASE = "six words from a dice list"


def way_to_keep(error):
    return shlex.split(re.search("stillframe (.* --on-conflict keep.*)", error)[1])


def test_the_way_past_a_conflict_repeats_a_format_option(shell, tmp_path):
    for name, value in (("base", 1), ("ours", 2), ("theirs", 3)):
        (tmp_path / f"{name}.csv").write_text(f"code,p\na,{value}\n")

    files = ("base.csv", "ours.csv", "theirs.csv")
    words = way_to_keep(shell("merge-file", *files, "-o", "id=code", status=3).err)
    assert "id=code" in words
    shell(*words)


@pytest.mark.long
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_way_past_a_conflict_names_the_file_and_not_the_passphrase(shell, tmp_path, encoding):
    pytest.importorskip("cryptography")
    (tmp_path / "secret").write_bytes(f"{PASSPHRASE}\r\n".encode(encoding))
    with stillframe.open("theirs") as theirs, stillframe.open(".stillframe") as ours:
        for repo in (theirs, ours):
            with repo.edit() as tx:
                tx.graph.put_entity("ada", properties={"is_ours": repo is ours})
        theirs.push("vault", encrypt=True, passphrase=PASSPHRASE)

    error = shell("pull", "vault", "--merge", "--passphrase-file", "secret", status=3).err
    assert PASSPHRASE not in error
    shell(*way_to_keep(error))


def test_no_parameter_loses_the_word_that_was_typed():
    commands = [load_command(name) for group in COMMANDS.values() for name in group]
    for command in commands:
        commands += getattr(command, "commands", {}).values()
        assert [it.name for it in command.params if it.callback] == []


def test_the_way_back_from_a_failed_check_names_the_repository_and_timeline(shell, tmp_path):
    memory = tmp_path / "memory.jsonl"
    (tmp_path / "rules.toml").write_text("[[rule]]\nmax_removed = 0")
    snap = ("snap", memory, "--repo", "elsewhere", "--timeline", "my work", "--rules", "rules.toml")
    write_memory(memory, {"Ada": [], "Charles": []})
    shell(*snap)

    write_memory(memory, {"Ada": []})
    shell(*shlex.split(re.search("`stillframe (restore .*?)`", shell(*snap, status=1).err)[1]))
    assert "Charles" in memory.read_text()
