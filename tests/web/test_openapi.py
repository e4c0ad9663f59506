"""Schemathesis makes requests from the OpenAPI document, and checks the answers against it."""

import os
import subprocess
import sys
from importlib.util import find_spec

import pytest

from tests.support.outside import missing

_CHECKS = (
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_schema_conformance",
)
# Without real names, nearly every request would end in 404, and no result would be checked.
_CONFIGURATION = """
[dictionaries.refs]
values = ["v1", "v2", "head", "head~1"]
[dictionaries.timelines]
values = ["main"]
[dictionaries.keys]
values = ["ada", "engine"]
[dictionaries.collections]
values = ["entities", "relationships"]
[parameters]
ref = { dictionary = "refs", probability = 0.8 }
old = { dictionary = "refs", probability = 0.8 }
new = { dictionary = "refs", probability = 0.8 }
at = { dictionary = "refs", probability = 0.8 }
timeline = { dictionary = "timelines", probability = 0.9 }
key = { dictionary = "keys", probability = 0.7 }
collection = { dictionary = "collections", probability = 0.7 }
"""


@pytest.mark.long
def test_the_server_keeps_to_its_document(site, tmp_path):
    if not find_spec("schemathesis"):
        missing("schemathesis")

    is_long = bool(os.environ.get("STILLFRAME_TORTURE"))
    (tmp_path / "schemathesis.toml").write_text(_CONFIGURATION)
    options = {
        "--header": f"Authorization: Bearer {site.tokens['admin']}",
        "--checks": ",".join(_CHECKS),
        "--phases": "coverage,fuzzing" if is_long else "fuzzing",
        "--max-examples": 200 if is_long else 12,
        "--suppress-health-check": "all",
        "--seed": 1,
        # It would revoke the token that it is using.
        "--exclude-operation-id": "revoke_token",
    }
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{site.url}/openapi.json"]
    result = subprocess.run(
        [*command, *(f"{name}={value}" for name, value in options.items())],
        cwd=tmp_path,
        env=os.environ | {"NO_PROXY": "127.0.0.1"},
        capture_output=True,
        encoding="utf-8",
    )

    assert result.returncode == 0, result.stdout + result.stderr
    assert site.repo.audit(actor="the-admin", action="restore", outcome="done")
    assert site.repo.verify().ok
