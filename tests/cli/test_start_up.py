"""An everyday command loads only what it uses."""

import os
import re

from tests.cli.running import program, write_memory


def test_everyday_commands_load_no_validator_and_no_other_reader(tmp_path):
    write_memory(tmp_path / "memory.jsonl", {"Ада": ["Writes"]})
    settings = {"cwd": tmp_path, "env": os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}}

    for command in ("snap memory.jsonl --name a --tag b", "diff a", "restore a --yes"):
        imports = program(*command.split(), **settings).err
        assert "stillframe._core.context" in imports
        for module in ("pydantic", "rdf.parsing", "graphrag.parquet", "lxml"):
            assert module not in imports


def test_listing_loads_no_reader_no_merge_and_no_operation(tmp_path):
    write_memory(tmp_path / "memory.jsonl", {"Ada": ["Writes"]})
    program("snap", "memory.jsonl", cwd=tmp_path)

    listed = program("list", cwd=tmp_path, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    modules = re.findall(r"\| +stillframe\.(\S+)", listed.err)
    assert "_core.context" in modules
    assert not re.search(r"\| +(logging|rich\.console)$", listed.err, re.MULTILINE)

    heavy = r"_sources|_merge|_graph|_memory|_operations\.\w+\.(?!story|results)"
    assert [it for it in modules if re.match(heavy, it)] == []
