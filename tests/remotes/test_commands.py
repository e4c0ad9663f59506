import json
import os
import subprocess
import sys
from urllib.parse import urlsplit

import pytest

from tests.support.graphs import write_graph

COMMAND = [sys.executable, "-c", "from stillframe._cli import main; main()"]


@pytest.mark.long
@pytest.mark.parametrize("remote", ["folder", "s3", "postgres"], indirect=True)
def test_push_then_recover_on_a_new_machine(tmp_path, remote, credentials):
    inherited = {name: it for name, it in os.environ.items() if name != "STILLFRAME_REPO"}
    printed = []

    def run(machine, *arguments, status=0):
        (tmp_path / machine).mkdir(exist_ok=True)
        done = subprocess.run(
            [*COMMAND, *arguments],
            cwd=tmp_path / machine,
            env=inherited | credentials,
            capture_output=True,
            text=True,
        )
        assert done.returncode == status, done.stderr
        printed.append(done.stdout + done.stderr)
        return done.stdout

    run("new", "pull", remote, status=2)
    assert not (tmp_path / "new" / ".stillframe").exists()

    original = write_graph(tmp_path / "graph.json", a={})
    run("laptop", "snap", "../graph.json", "--name", "v1")
    assert run("laptop", "push", remote).startswith("Pushed 1 version, 1 snapshot")

    result = json.loads(run("new", "pull", remote, "--json"))
    assert (result["timelines"], result["snapshots"]) == (["main"], 1)
    run("new", "restore", "head", "--to", "graph.json")
    assert (tmp_path / "new" / "graph.json").read_bytes() == original

    assert '"pull"' in run("new", "audit", "--json")
    secret = urlsplit(remote).password or credentials["AWS_SECRET_ACCESS_KEY"]
    assert not secret or secret not in "".join(printed)
