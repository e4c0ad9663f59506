"""An everyday command loads only what it uses."""

import os

from tests.cli.running import program, write_memory


def test_everyday_commands_load_no_validator_and_no_other_reader(tmp_path):
    write_memory(tmp_path / "memory.jsonl", {"Ада": ["Writes"]})
    settings = {"cwd": tmp_path, "env": os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}}

    for command in ("snap memory.jsonl --name a --tag b", "diff a", "restore a --yes"):
        imports = program(*command.split(), **settings).err
        assert "stillframe._core.context" in imports
        for module in ("pydantic", "rdf.parsing", "graphrag.parquet", "lxml"):
            assert module not in imports
