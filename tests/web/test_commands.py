"""`serve`, `token` and `diff --html`, as processes."""

import json
import signal
import subprocess
import sys

import httpx
import pytest

from stillframe._web.server import listen
from tests.web.served import capture_a_bad_import

_PROGRAM = [sys.executable, "-c", "from stillframe._cli import main; main()"]


@pytest.fixture
def run(repo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("STILLFRAME_REPO", raising=False)
    return lambda *words: subprocess.run([*_PROGRAM, *words], capture_output=True, text=True)


@pytest.mark.long
def test_serve_prints_a_link_that_logs_in_and_honours_tokens_made_meanwhile(run):
    command = [*_PROGRAM, "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            server.stdout.readline()
            url, _, owner = server.stdout.readline().split()[-1].partition("/#token=")

            def me(token):
                headers = {"Authorization": f"Bearer {token}"}
                return httpx.get(f"{url}/api/v1/me", headers=headers, trust_env=False, timeout=60)

            assert url.startswith("http://127.0.0.1:")
            assert me(owner).json()["role"] == "admin"

            made = run("token", "create", "ci", "--role", "Writer", "--expires", "2d", "--json")
            token = json.loads(made.stdout)["token"]
            assert me(token).json()["role"] == "writer"
            run("token", "revoke", "ci")
            assert me(token).status_code == 401
            assert run("token", "list").stdout.splitlines()[1].split()[:3] == [
                "ci",
                "writer",
                "revoked",
            ]

            if sys.platform != "win32":
                server.send_signal(signal.SIGINT)
                assert server.wait() == 0
        finally:
            server.kill()


@pytest.mark.long
@pytest.mark.parametrize(("flags", "status"), [([], 403), (["--allow-sources"], 200)])
def test_a_token_reaches_a_source_only_with_the_flag(run, repo, tmp_path, flags, status):
    capture_a_bad_import(repo.using(timeline="files"), tmp_path / "airports.csv")
    token = repo.tokens.create("ann").token
    command = [*_PROGRAM, "serve", "--port", "0", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            server.stdout.readline()
            url, _, owner = server.stdout.readline().split()[-1].partition("/#token=")
            for each, expected in ((owner, 200), (token, status)):
                reply = httpx.get(
                    f"{url}/api/v1/view/source?timeline=files",
                    headers={"Authorization": f"Bearer {each}"},
                    trust_env=False,
                    timeout=60,
                )
                assert reply.status_code == expected
        finally:
            server.kill()


def test_a_new_token_is_alone_on_stdout(run, repo):
    assert repo.tokens.login(run("token", "create", "script").stdout.strip()).log()


@pytest.mark.long
def test_a_port_in_use_gets_a_clear_error(run):
    with listen("127.0.0.1", 0) as taken:
        result = run("serve", "--port", str(taken.getsockname()[1]))

    assert result.returncode == 2
    assert "--port" in result.stderr


def test_diff_html_writes_a_page_but_never_over_another_kind_of_file(run, tmp_path):
    assert run("diff", "v1", "--html", "out.html", "--exit-code").returncode == 1
    assert "<title>v1 → v2</title>" in (tmp_path / "out.html").read_text(encoding="utf-8")

    (tmp_path / "graph.json").write_text("mine")
    assert run("diff", "v1", "--html", "graph.json").returncode == 2
    assert (tmp_path / "graph.json").read_text() == "mine"
