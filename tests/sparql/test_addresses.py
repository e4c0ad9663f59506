"""Data and logins go only where the user has said, and logins are not recorded."""

import base64

import pytest

import stillframe
from stillframe._sources.live.sparql.address import location_of, update_urls
from tests.sparql.servers import Answer, Proxy, Server

SECRET = "s3cret-w0rd"


@pytest.mark.parametrize(
    "place", [f"me:{SECRET}@host/ds", f"host/ds?key={SECRET}", "host:x/ds", "/"]
)
def test_a_bad_address_is_refused_and_not_repeated(place):
    with pytest.raises(stillframe.InvalidInput) as refusal:
        location_of(f"sparql+http://{place}")
    assert SECRET not in str(refusal.value)


def test_a_place_has_one_spelling():
    assert location_of("SPARQL+HTTPS://Host:443/my ds/") == "sparql+https://host/my%20ds"


@pytest.mark.parametrize(
    ("path", "option", "expected"),
    [
        ("/ds/sparql", None, "/ds/update"),
        ("/ds", None, "/ds"),
        ("/query", None, "/update"),
        ("/repositories/r", None, "/repositories/r/statements"),
        ("/rdf4j-server/repositories/query", None, "/rdf4j-server/repositories/query/statements"),
        ("/api/read", "write", "/api/write"),
        ("/api/read", "http://HOST:80/write", "/write"),
    ],
)
def test_the_update_address(path, option, expected):
    assert update_urls(f"http://host{path}", option, None)[0].endswith(expected)


@pytest.mark.parametrize("option", ["//other/update", "https://host/u", "http://host@other/u"])
def test_an_option_cannot_lead_to_another_server(option):
    with pytest.raises(stillframe.InvalidInput):
        update_urls("http://host/query", option, None)


@pytest.mark.parametrize("option", [f"http://me:{SECRET}@127.0.0.1/u", f"/update?key={SECRET}"])
def test_an_option_with_a_login_is_refused_before_it_is_recorded(repo, tmp_path, option):
    with pytest.raises(stillframe.InvalidInput, match="login or a query") as refusal:
        repo.capture(Server("oxigraph").address, options={"update": option})
    assert SECRET not in str(refusal.value)
    assert not any(SECRET.encode() in it.read_bytes() for it in tmp_path.rglob("*") if it.is_file())


def test_another_server_gets_updates_only_once_the_environment_names_it(tmp_path):
    server = Server("oxigraph")
    with Proxy(server) as other, stillframe.open(tmp_path / "repo") as repo:
        url = f"{other.origin}/update"
        repo.capture(server.address, name="empty", options={"update": url})
        server.load(":a :p 1 .")
        with pytest.raises(stillframe.InvalidInput, match="another server"):
            repo.restore("empty")
        assert not other.calls

        with stillframe.open(tmp_path / "repo", credentials={"SPARQL_UPDATE_URL": url}) as trusting:
            trusting.restore("empty")
        assert other.writes and not server.contents()


def test_a_read_only_endpoint_says_so(repo):
    server = Server("fuseki")
    repo.capture(f"sparql+{server.origin}/readonly/sparql", name="empty")
    server.load(":a :p 1 .")
    with pytest.raises(stillframe.StorageError, match=r"read-only.*was not written"):
        repo.restore("empty")
    assert server.contents() and not repo.interrupted_restores()


@pytest.mark.parametrize(
    ("credentials", "header"),
    [
        ({"SPARQL_TOKEN": SECRET}, f"Bearer {SECRET}"),
        (
            {"SPARQL_USERNAME": "me", "SPARQL_PASSWORD": SECRET},
            f"Basic {base64.b64encode(f'me:{SECRET}'.encode()).decode()}",
        ),
    ],
)
def test_a_login_is_sent_and_never_recorded_or_shown(tmp_path, credentials, header):
    with (
        Proxy(Server("oxigraph")) as proxy,
        stillframe.open(tmp_path / "repo", credentials=credentials) as repo,
    ):
        repo.capture(proxy.address)
        assert {call.headers["Authorization"] for call in proxy.calls} == {header}

        proxy.answer = lambda call: Answer(401, {}, f"Bad login {header}".encode())
        with pytest.raises(stillframe.StorageError, match="401") as refusal:
            repo.capture()
    assert header not in str(refusal.value) and "SPARQL_TOKEN" in refusal.value.hint
    assert not any(SECRET.encode() in it.read_bytes() for it in tmp_path.rglob("*") if it.is_file())


@pytest.mark.parametrize("status", [302, 307])
def test_a_redirect_is_followed_only_on_the_same_server(tmp_path, status):
    server = Server("oxigraph")
    with (
        Proxy(server) as proxy,
        Proxy(server) as other,
        stillframe.open(tmp_path / "repo", credentials={"SPARQL_TOKEN": SECRET}) as repo,
    ):
        moved = {"/near": "/query", "/far": f"{other.origin}/query"}
        proxy.answer = lambda call: (
            Answer(status, {"Location": moved[call.path]})
            if call.path in moved
            else proxy.forward(call)
        )
        repo.capture(f"sparql+{proxy.origin}/near")
        with pytest.raises(stillframe.StorageError, match="redirects to another server"):
            repo.capture(f"sparql+{proxy.origin}/far")
        assert not other.calls
