"""The command `check`, and `--rules`."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from stillframe import Repository, SnapshotCorrupted
from tests.cli.running import write_memory

PAGE = Path(__file__).parents[2] / "docs" / "guides" / "gate-a-pipeline.md"


@pytest.fixture
def rules(tmp_path):
    (tmp_path / "rules.toml").write_text('[[rule]]\nname = "Nothing goes"\nmax_removed = 0')
    return "--rules", "rules.toml"


def test_the_sides_of_a_check(shell, memory, rules):
    assert shell("check", *rules).out == "ok    Nothing goes\n1 rule passed.\n"
    for sides in (["v1", "v2"], ["v1..v2"], ["v1"], ["v1", "memory.jsonl"]):
        assert "Ada -[knows]-> Charles" in shell("check", *sides, *rules, status=1).out

    write_memory(memory, {"Ada": [], "Charles": []})
    for sides in ([], ["v2"], ["memory.jsonl"]):
        (rule,) = shell.json("check", *sides, *rules, status=1)["rules"]
        assert [it["key"] for it in rule["failures"][0]["records"]] == ["Luigi"]
    assert shell.names() == ["v2", "v1"]


def test_errors_never_exit_with_1(shell, memory, rules, monkeypatch):
    shell("check", status=2)
    shell("check", "v9", *rules, status=2)
    assert "cannot be read" in shell("check", "--rules", "absent.toml", status=2).err

    def damaged(*_, **__):
        raise SnapshotCorrupted("A block is damaged.")

    monkeypatch.setattr(Repository, "check", damaged)
    shell("check", *rules, status=4)


def test_snap_stores_and_reports_a_failing_state(shell, memory, rules):
    write_memory(memory, {"Ada": []})
    result = shell("snap", *rules, status=1)
    assert "FAIL  Nothing goes" in result.out and "Luigi" in result.out
    snapshot = shell.json("snap", *rules, status=1)
    assert (snapshot["tags"], snapshot["check"]["ok"]) == (["check-failed"], False)

    shell(*re.search(r"`stillframe (restore \w+)`", result.err)[1].split())
    assert "1 rule passed." in shell("snap", *rules).out


@pytest.mark.skipif(not (shutil.which("sh") and shutil.which("git")), reason="needs sh and git")
def test_the_documented_pipeline(tmp_path):
    page = PAGE.read_text(encoding="utf-8")
    blocks = dict(reversed(re.findall(r"^```(\w+)\n(.*?)^```", page, re.DOTALL | re.MULTILINE)))
    job = "\n".join(re.findall(r"^ {10}((?:git|stillframe) .*)$", blocks["yaml"], re.MULTILINE))
    (tmp_path / "rules.toml").write_text(blocks["toml"])
    graph = tmp_path / "computing.graphml"
    shutil.copy(PAGE.parents[2] / "examples" / graph.name, graph)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

    def sh(script):
        options = {"cwd": tmp_path, "env": os.environ | {"PATH": path}, "text": True}
        return subprocess.run(["sh", "-ec", script], capture_output=True, **options)

    commit = "git -c user.name=a -c user.email=a@example.org commit -qam change"
    sh(f"git init -q; git add .; {commit}; {commit} --allow-empty")
    assert sh(job).returncode == 0

    text = graph.read_text(encoding="utf-8")
    graph.write_text(re.sub(r"<node .*?</node>", "", text, count=1, flags=re.DOTALL), "utf-8")
    sh(commit)
    done = sh(job)
    report = re.search(r"^FAIL.*rules failed\.\n", blocks["console"], re.DOTALL | re.MULTILINE)[0]
    assert (done.returncode, done.stdout) == (1, report)
