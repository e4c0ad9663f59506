"""The installed product, in clean environments outside the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys
import urllib.request
import zipfile
from pathlib import Path

import anyio
import pytest
from mcp import Client, StdioServerParameters

from tests.release.transcripts import GUIDES, follow
from tests.support.outside import PROJECT, service

pytestmark = pytest.mark.long

BIN = "Scripts" if os.name == "nt" else "bin"
HEAVY = {"fastapi", "mcp", "neo4j", "networkx", "numpy", "psycopg", "pyarrow"}
NOT_COUNTED = {"pip", "setuptools", "__pycache__", BIN}
MAX_BASE_BYTES = 80_000_000


def run(*command, cwd):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class Environment:
    def __init__(self, python, folder):
        self.folder = folder
        self.python = folder / "env" / BIN / "python"
        self.command = folder / "env" / BIN / "stillframe"
        run(python, "-m", "venv", "env", cwd=folder)

    def install(self, *requirements):
        lock = PROJECT / "requirements.lock"
        run(self.python, "-m", "pip", "install", "-q", "-c", lock, *requirements, cwd=self.folder)

    def check_main_job(self):
        printed = run(self.python, PROJECT / "examples" / "demo.py", cwd=self.folder)
        assert "1815 → 1851" in printed
        assert "the later work is kept" in printed

    def check_guides(self):
        for guide in GUIDES:
            follow(guide, self.folder / "guides" / guide.stem, self.command.parent)

    def check_serve(self):
        command = [self.command, "serve", "--port", "0", "--repo", ".demo/.stillframe"]
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        with subprocess.Popen(command, cwd=self.folder, **options) as server:
            try:
                addresses = (re.search(r"http://127\.0\.0\.1:\d+", line) for line in server.stdout)
                with urllib.request.urlopen(next(filter(None, addresses))[0]) as page:
                    assert b"<title>Stillframe" in page.read()
            finally:
                server.terminate()

    def check_mcp(self):
        async def remember():
            server = StdioServerParameters(
                command=str(self.command), args=["mcp", "--repo", str(self.folder / "memory")]
            )
            entity = {"name": "Ada", "entityType": "Person", "observations": []}
            async with Client(server) as client:
                await client.call_tool("create_entities", {"entities": [entity]})
                return (await client.call_tool("read_graph", {})).structured_content

        assert anyio.run(remember)["entities"][0]["name"] == "Ada"


@pytest.fixture(scope="module")
def newest_python():
    return service("STILLFRAME_TEST_NEWEST_PYTHON", "the newest supported Python")


def test_a_wheel_is_small_and_works(newest_python, tmp_path):
    run(sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", PROJECT, cwd=tmp_path)
    (wheel,) = tmp_path.glob("*.whl")
    sources = PROJECT / "src"
    wanted = {*sources.rglob("*.py"), *sources.rglob("static/*"), sources / "stillframe/py.typed"}
    with zipfile.ZipFile(wheel) as packed:
        assert wanted <= {sources / name for name in packed.namelist()}

    environment = Environment(sys.executable, tmp_path)
    environment.install(wheel)
    environment.check_main_job()
    environment.check_guides()

    listing = run(environment.python, "-m", "pip", "list", "--format=json", cwd=tmp_path)
    assert not HEAVY & {package["name"].lower() for package in json.loads(listing)}
    files = (path for path in (tmp_path / "env").rglob("*") if path.is_file())
    own = (path for path in files if not NOT_COUNTED & set(path.parts))
    assert sum(path.stat().st_size for path in own) < MAX_BASE_BYTES

    refused = subprocess.run([environment.command, "mcp"], cwd=tmp_path, capture_output=True)
    assert b'pip install ".[mcp]"' in refused.stderr
    environment.install(f"{wheel}[serve,mcp]")
    environment.check_serve()
    environment.check_mcp()


def test_the_example_plugin_installs_and_keeps_the_contract(newest_python, tmp_path):
    example = PROJECT / "examples" / "lmdb_source"
    assert sum(len(it.read_text().splitlines()) for it in example.glob("*.*")) < 100

    environment = Environment(sys.executable, tmp_path)
    environment.install(PROJECT, example, "pytest")
    shutil.copy(example / "test_contract.py", tmp_path)
    assert "1 passed" in run(environment.python, "-m", "pytest", "test_contract.py", cwd=tmp_path)

    put = "import lmdb\nwith lmdb.open('store').begin(write=True) as it: it.put(b'ann', b'tea')"
    run(environment.python, "-c", put, cwd=tmp_path)
    assert "Read as lmdb" in run(environment.command, "snap", "store", cwd=tmp_path)


def test_a_git_url_works_on_the_newest_python(newest_python, tmp_path):
    environment = Environment(newest_python, tmp_path)
    environment.install(f"stillframe[serve,mcp] @ git+{Path(PROJECT).as_uri()}")
    environment.check_main_job()
    environment.check_guides()
    environment.check_serve()
    environment.check_mcp()
