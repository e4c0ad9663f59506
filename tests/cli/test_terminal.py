"""The real program, on a real terminal and in real pipes."""

import os
import shlex
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.cli.running import PROGRAM, program, write_memory

pexpect = pytest.importorskip("pexpect")
pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")


def spawn(*arguments):
    environment = os.environ | {"TERM": "xterm-256color"}
    command = [*PROGRAM[1:], *arguments]
    return pexpect.spawn(PROGRAM[0], command, env=environment, encoding="utf-8", timeout=120)


def finish(child):
    child.expect(pexpect.EOF)
    child.close()
    assert "Traceback" not in child.before
    return child.exitstatus


@pytest.mark.long
@pytest.mark.parametrize(
    ("command", "keys", "status"),
    [
        (("restore", "v1"), "y\n", 0),
        (("restore", "v1"), "\n", 7),
        (("restore", "v1"), "\x04", 7),
        (("restore", "v1"), "\x03", 130),
        (("revert", "v2"), "no\n", 7),
    ],
)
def test_a_terminal_sees_the_plan_and_is_asked(memory, command, keys, status):
    child = spawn(*command)
    child.expect_exact("[y/N]")
    assert '\x1b[32m"born 1815"' in child.before
    child.send(keys)

    assert finish(child) == status
    assert ("born 1815" in memory.read_text()) == (status == 0)
    assert {it.name for it in memory.parent.iterdir()} == {".stillframe", memory.name}


@pytest.mark.parametrize(("answer", "status", "left"), [("y", 0, ["v2"]), ("n", 7, ["v2", "v1"])])
def test_prune_asks_too(shell, memory, answer, status, left):
    child = spawn("prune", "--keep-last", "1")
    child.expect_exact("[y/N]")
    child.sendline(answer)

    assert (finish(child), shell.names()) == (status, left)


@pytest.mark.long
def test_yes_and_a_pipe_skip_the_question(memory):
    assert finish(spawn("restore", "v1", "--yes")) == 0
    assert "born 1815" in memory.read_text()

    result = program("restore", "v2")
    assert "born 1851" in memory.read_text()
    assert (result.err, "\x1b" in result.out) == ("", False)


def test_long_work_shows_progress_and_ctrl_c_stores_nothing(shell, memory):
    write_memory(memory, {"Grace": []})

    # Holding the write lock makes the work as long as the test needs.
    with closing(sqlite3.connect(".stillframe/repository.sqlite")) as database:
        database.execute("BEGIN IMMEDIATE")
        child = spawn("snap")
        child.expect("Storing")
        child.sendintr()
        assert finish(child) == 130

    assert "\x1b[?25h" in child.before, "the cursor is shown again"
    assert shell.names() == ["v2", "v1"]
    shell("verify")


@pytest.mark.long
@pytest.mark.parametrize("flag", ["--json", "--all"])
def test_a_closed_pipe_ends_quietly(memory, flag):
    write_memory(memory, {f"person {number}": ["x" * 200] for number in range(2000)})
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}

    with subprocess.Popen([*PROGRAM, "status", flag], **pipes) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_a_terminal_without_unicode_gets_escapes(memory):
    result = program("diff", "v1", env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert "born 1851" in result.out


@pytest.mark.parametrize(
    ("words", "offered"), [("re", {"restore", "revert"}), ("diff v", {"v1", "v2"})]
)
def test_completion_offers_commands_and_snapshots(memory, words, offered):
    request = {
        "_STILLFRAME_COMPLETE": "complete_bash",
        "COMP_WORDS": f"stillframe {words}",
        "COMP_CWORD": str(len(words.split())),
    }
    assert set(program(env=os.environ | request).out.split()) == offered


def completed_by_bash(script, line):
    """What the installed script offers in a real bash. `compopt` reports a request for files."""
    words = line.split(" ")
    commands = f"""
        compopt() {{ echo FILES; }}
        source {shlex.quote(str(script))}
        COMP_WORDS=({shlex.join(words)}) COMP_CWORD={len(words) - 1}
        _stillframe_completion {shlex.quote(chr(10).join(PROGRAM))}
        echo "${{COMPREPLY[@]}}"
    """
    done = subprocess.run(["bash", "-c", commands], capture_output=True, text=True, check=True)
    return set(done.stdout.split())


@pytest.mark.long
@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_the_installed_script_completes_in_bash(shell, memory, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("SHELL", "/bin/bash")
    start_up, script = tmp_path / ".bashrc", tmp_path / ".bash_completions" / "stillframe.sh"
    start_up.write_bytes(b"# caf\xe9")
    shell("--install-completion")
    shell("--install-completion", "bash")

    assert start_up.read_bytes() == b"# caf\xe9\n" + f"source '{script}'\n".encode()
    assert shell("--show-completion").out.strip() == script.read_text().strip()
    assert completed_by_bash(script, "stillframe un") == {"undelete", "unpin"}
    assert completed_by_bash(script, "stillframe restore g") == {"good"}
    assert completed_by_bash(script, "stillframe restore --dr") == {"--dry-run"}
    assert completed_by_bash(script, "stillframe timeline f") == {"fork"}
    assert completed_by_bash(script, "stillframe snap mem") == {"FILES"}
    assert "no completion for csh" in shell("--show-completion", "csh", status=2).err


def test_help_imports_neither_the_engine_nor_rich():
    command = [sys.executable, "-X", "importtime", *PROGRAM[1:], "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {text.rpartition("|")[2].strip() for text in done.stderr.splitlines()}

    assert "click" in imported
    assert imported.isdisjoint({"rich", "pydantic", "sqlite3", "stillframe._api"})
