"""The main job from end to end, through the real program."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.cli.running import program
from tests.support.outside import PROJECT, real_data

pytestmark = pytest.mark.long


@pytest.mark.parametrize(
    ("flags", "entities", "relationships"),
    [
        ((), (6, 0, 247), (7490, 7526, 1)),
        (("--key", "type,code"), (7, 1, 2), (496, 532, 1)),
    ],
)
def test_two_releases_of_air_routes(shell, flags, entities, relationships):
    first, second = (real_data(f"air-routes-csv/{it}") for it in ("2020-02", "2021-08"))
    Path("routes").mkdir()
    for name, release in (("first", first), ("second", second)):
        for file in release.iterdir():
            shutil.copyfile(file, Path("routes", file.name))
        program("snap", "routes", "--name", name, *flags)

    diff = json.loads(program("diff", "first", "second", "--json").out)
    counts = {name: tuple(it.values())[:3] for name, it in diff["summary"].items()}
    assert (counts["entities"], counts["relationships"]) == (entities, relationships)
    assert len(diff["changes"]) == sum(entities + relationships)
    assert len(program("diff", "first", "second").out.splitlines()) < 200

    program("restore", "first")
    for file in first.iterdir():
        assert Path("routes", file.name).read_bytes() == file.read_bytes()


def test_the_demo_runs_and_keeps_out_of_a_repository_above_it(shell, memory):
    command = [sys.executable, PROJECT / "examples" / "demo.py"]
    output = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout

    assert "1815 → 1851" in output
    assert "the later work is kept" in output
    assert shell.names() == ["v2", "v1"]
