import asyncio
import io
import os
import threading

import pytest

import stillframe
from stillframe._api.callers import identity
from stillframe._api.server_support import active_logins
from stillframe._web.logins import MAX_FAILURES, WINDOW_SECONDS, Logins, TooManyFailures
from stillframe._web.middleware import MAX_JSON_BYTES
from tests.web.served import MAX_UPLOAD_BYTES


@pytest.mark.long
@pytest.mark.parametrize("is_announced", [True, False])
def test_a_body_past_its_limit_is_refused(site, is_announced):
    with stillframe.open(":memory:") as other:
        with other.edit() as tx:
            tx.graph.put_entity("large", properties={"noise": os.urandom(MAX_UPLOAD_BYTES)})
        other.snapshots.download("head", archive := io.BytesIO())

    bodies = {"/archives": archive.getvalue(), "/snapshots": b"{}" + b" " * MAX_JSON_BYTES}
    for path, body in bodies.items():
        content = body if is_announced else iter([body])
        headers = {"Content-Type": "application/json"}
        response = site.call("POST", path, content=content, headers=headers)
        assert (response.status_code, response.json()["error"]["code"]) == (413, "too_large")
    assert site.repo.snapshots.list().total == 2


@pytest.mark.long
@pytest.mark.parametrize("body", [b"{", b"\xff", b"[" * 100_000, b'{"name": "\\ud800"}', b"[]"])
def test_a_malformed_body_gets_a_plain_refusal(site, body):
    headers = {"Content-Type": "application/json"}

    assert site.call("POST", "/snapshots", content=body, headers=headers).status_code == 400
    assert site.call("POST", "/snapshots", role=None, content=body).status_code == 401


@pytest.mark.long
@pytest.mark.parametrize("span", ["999999y", "0", "soon", ""])
def test_no_length_of_time_is_a_fault(site, span):
    answers = [
        site.call("POST", "/gc", json={"grace": span}),
        site.call("POST", "/prune", json={"max_age": span, "expire_versions": True}),
        site.call("POST", "/tokens", json={"name": "x", "expires_in": span}),
        site.call("GET", "/audit", params={"since": span}),
    ]
    assert {it.status_code for it in answers} <= {200, 400}


def test_failed_logins_are_limited_without_locking_out_those_logged_in(site):
    site.get("/me", role="reader")
    site.tokens["wrong"] = "sft_wrong"
    answers = [site.call("GET", "/me", role="wrong") for _ in range(MAX_FAILURES + 2)]

    assert [it.status_code for it in answers] == [401] * MAX_FAILURES + [429] * 2
    assert 0 < int(answers[-1].headers["retry-after"]) <= WINDOW_SECONDS
    assert len(site.repo.audit(action="login")) == MAX_FAILURES
    assert site.call("GET", "/me", role="admin").status_code == 429
    assert site.get("/me", role="reader")["name"] == "the-reader"


def test_the_limit_is_for_one_address_and_ends(repo):
    now = [0.0]
    logins, token = Logins(repo, None, lambda: now[0]), repo.tokens.create("late").token
    for _ in range(MAX_FAILURES):
        with pytest.raises(stillframe.InvalidToken):
            logins.login("wrong", "here")

    with pytest.raises(TooManyFailures):
        logins.login(token, "here")
    with pytest.raises(stillframe.InvalidToken):
        logins.login("wrong", "there")
    now[0] += WINDOW_SECONDS
    assert logins.login(token, "here").log()


@pytest.mark.long
def test_a_token_in_use_stops_working_when_revoked(site):
    site.get("/me", role="reader")
    site.call("DELETE", "/tokens/the-reader").raise_for_status()

    assert site.call("GET", "/me", role="reader").status_code == 401


def test_a_token_counts_only_in_its_header(site):
    token = site.tokens["admin"]
    options = {"params": {"token": token}, "headers": {"Cookie": f"token={token}"}}

    assert site.call("GET", "/snapshots", role=None, **options).status_code == 401
    cross_site = {"Sec-Fetch-Site": "cross-site"}
    assert site.call("POST", "/snapshots", headers=cross_site).status_code == 403


@pytest.mark.long
@pytest.mark.parametrize(
    "path", ["/static/..%2Fapp.py", "/static/app.py", "/docs", "/%61pi/v1/me", "//api/v1/me"]
)
def test_nothing_but_the_page_is_served_without_a_token(site, path):
    assert site.client.get(site.url + path).status_code == 404


def test_requests_share_a_check_of_tokens_but_never_one_that_began_before_they_came(
    repo, monkeypatch
):
    tokens = {name: repo.tokens.create(name).token for name in ("ann", "bob", "eve")}
    logins, rounds = Logins(repo, None), []
    read, resume = threading.Event(), threading.Event()

    def slow_check(repo, tokens):
        rounds.append(len(tokens))
        found = active_logins(repo, tokens)
        read.set()
        resume.wait()
        return found

    async def name_of(name):
        try:
            return identity(await logins.admit(tokens[name], "here")).name
        except stillframe.InvalidToken:
            return None

    async def requests():
        assert [await name_of(it) for it in tokens] == list(tokens)
        monkeypatch.setattr("stillframe._web.logins.active_logins", slow_check)
        early = asyncio.create_task(name_of("eve"))
        await asyncio.to_thread(read.wait)

        repo.tokens.revoke("eve")
        late = [asyncio.create_task(name_of(it)) for it in tokens]
        await asyncio.sleep(0)
        resume.set()
        return await asyncio.gather(early, *late)

    assert asyncio.run(requests()) == ["eve", "ann", "bob", None]
    assert rounds == [1, 3]
