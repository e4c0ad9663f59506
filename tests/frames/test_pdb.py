import os
import subprocess
import sys

import pytest

APP = """\
import weakref
class Thing: pass
def main():
    n, thing, order, snap = 1, Thing(), {"customer": {"name": "Ann"}}, 0
    reference = weakref.ref(thing)
    breakpoint()
    order["customer"]["name"] = "Bo"
    del thing
    breakpoint()
    print("result", n, snap, reference())
main()
"""


def drive(tmp_path, source, arguments, commands):
    (tmp_path / "app.py").write_text(source)
    result = subprocess.run(
        [sys.executable, *arguments],
        input="\n".join(commands) + "\n",
        env=os.environ | {"PYTHONBREAKPOINT": "stillframe.pdb.set_trace", "PYTHONUTF8": "1"},
        cwd=tmp_path,
        capture_output=True,
        encoding="utf-8",
    )
    return result.stdout + result.stderr


def test_snapshots_span_breakpoints_and_disturb_nothing(tmp_path):
    commands = ["!n = 2", "snap = 5", "snap first try", "c", "snap", "snapdiff 'first try'", "c"]
    output = drive(tmp_path, APP, ["app.py"], commands)

    assert "first try   __main__.main   5 variables   depth 3" in output
    assert "~ order.customer.name   'Ann' → 'Bo'" in output
    assert "- thing   Thing()" in output
    assert "result 2 5 None" in output


def test_listing_deleting_and_mistakes(tmp_path):
    commands = ["snapdiff", "snap -d x", "snap -d 0", "up", "snap top", "snapdel snapshot-1"]
    commands += ["snapdiff nothing", "snapdel all", "snaps", "help snap", "c", "c"]
    output = drive(tmp_path, APP, ["app.py"], commands)

    for expected in (
        "*** There are no snapshots.",
        "*** The depth is a whole number",
        "snapshot-1   __main__.main   5 variables   depth 0",
        "top   __main__.<module>",
        "Deleted snapshot-1; 1 left.",
        "*** No snapshot has the id or label 'nothing'.",
        "No snapshots.",
        "snap [LABEL]",
    ):
        assert expected in output


@pytest.mark.long
def test_pytest_uses_it_after_a_failure(tmp_path):
    source = "def test_it():\n    xs = [1]\n    assert xs == [2]\n"
    arguments = ["-m", "pytest", "app.py", "--pdb", "--pdbcls=stillframe.pdb:Pdb"]
    output = drive(tmp_path, source, arguments, ["snap", "!xs.append(2)", "snapdiff", "c"])

    assert "app.test_it   1 variable " in output
    assert "+ xs[1]   2" in output


def test_a_changed_global_is_shown(tmp_path):
    source = (
        "SEEN = []\ndef main():\n    breakpoint()\n    SEEN.append(7)\n    breakpoint()\n    pass\n"
    )
    output = drive(tmp_path, source + "main()\n", ["app.py"], ["snap", "c", "snapdiff", "c"])
    assert "+ SEEN[0]   7" in output
