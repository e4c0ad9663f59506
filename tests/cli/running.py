"""Running the command line: in this process for speed, or as the real program."""

import json
import subprocess
import sys
from typing import NamedTuple

from stillframe._cli.app import run

PROGRAM = [sys.executable, "-m", "stillframe"]


class Result(NamedTuple):
    out: str
    err: str


class Shell:
    def __init__(self, capsys):
        self._capsys = capsys

    def __call__(self, *arguments, status=0):
        actual = run([str(it) for it in arguments])
        result = Result(*self._capsys.readouterr())
        assert actual == status, result
        assert "Traceback" not in result.err
        return result

    def json(self, *arguments, status=0):
        return json.loads(self(*arguments, "--json", status=status).out)

    def names(self, *arguments):
        return [it["name"] for it in self.json("list", *arguments)["snapshots"]]


def program(*arguments, status=0, **settings):
    command = [*PROGRAM, *map(str, arguments)]
    done = subprocess.run(
        command, capture_output=True, encoding="utf-8", stdin=subprocess.DEVNULL, **settings
    )
    assert done.returncode == status, done.stderr
    return Result(done.stdout, done.stderr)


def memory_text(observations, relations=()):
    entities = [
        {"type": "entity", "name": name, "entityType": "Person", "observations": facts}
        for name, facts in observations.items()
    ]
    links = [
        {"type": "relation", "from": source, "to": target, "relationType": kind}
        for source, kind, target in relations
    ]
    return "".join(f"{json.dumps(it)}\n" for it in entities + links)


def write_memory(path, observations, relations=()):
    path.write_text(memory_text(observations, relations))
