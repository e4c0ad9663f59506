"""A snapshot of an endpoint holds all of its quads, each once, or is not taken."""

import itertools

import pytest

import stillframe
from tests.sparql.servers import PREFIXES, Answer, Proxy, Server, quads_in

pytestmark = pytest.mark.long

SAMPLE = r"""
:ann a :Person ; :name "Ann"@en-GB, "tab\t\"quote\" é😀" ; :age 5 ; :knows :bob ;
    :takes [ :dose ( 1 2 ) ], _:shared ; :says <<( _:shared :is :good )>> .
:both :p :o .
:one { :both :p :o . _:shared :name "pill" . :only :p :named }
:two { :both :p :o . :bob a :Person }
"""
MANY = "".join(f":s{it} :p {it} . :g{it % 3} {{ :s{it} :p {it} }} " for it in range(30))


def file_of(tmp_path, trig):
    (path := tmp_path / "same.trig").write_text(PREFIXES + trig, encoding="utf-8")
    return path


def assert_same_as_file(repo, tmp_path, address, trig, **arguments):
    repo.capture(address, name="endpoint", **arguments)
    repo.using(timeline="file").capture(file_of(tmp_path, trig), name="file", **arguments)
    assert not list(repo.diff("file", "endpoint"))


@pytest.mark.parametrize("options", [{}, {"links": "relationships"}])
def test_an_endpoint_equals_a_file_of_the_same_quads(repo, tmp_path, any_server, options):
    any_server.load(SAMPLE)
    assert_same_as_file(repo, tmp_path, any_server.address, SAMPLE, options=options)


def test_a_default_graph_that_repeats_the_named_ones_is_no_union(repo, tmp_path, server):
    server.load(trig := ":a :p :o . :g { :a :p :o }")
    assert_same_as_file(repo, tmp_path, server.address, trig)


def test_a_union_that_nobody_declares_is_assumed_aloud(repo, tmp_path):
    (server := Server("oxigraph-union")).load(SAMPLE)
    with Proxy(server) as proxy:
        proxy.answer = lambda call: proxy.forward(call) if call.query else Answer(404, {})
        assert "default-graph" in repo.capture(proxy.address).warnings[0]
        assert not repo.capture(proxy.address, options={"default-graph": "union"}).warnings
        assert_same_as_file(repo, tmp_path, proxy.address, SAMPLE)


def test_an_export_holds_what_the_server_dumps(repo, tmp_path, server):
    server.load(SAMPLE)
    repo.capture(server.address)
    repo.export("head", tmp_path / "out.trig")
    assert quads_in((tmp_path / "out.trig").read_bytes()) == server.contents()


def test_a_row_limit_is_paged_through(repo, tmp_path, any_server):
    any_server.load(SAMPLE + MANY)
    with Proxy(any_server) as proxy:
        proxy.limit_rows(25)
        assert_same_as_file(repo, tmp_path, proxy.address, SAMPLE + MANY)


def test_a_body_that_breaks_off_at_a_size_is_paged_through(repo, tmp_path, server, proxy):
    server.load(MANY)
    proxy.spoil_results(lambda it: Answer(200, it.headers, it.body[:4000]))
    assert_same_as_file(repo, tmp_path, proxy.address, MANY)


def test_blank_nodes_are_never_read_from_several_answers(repo, server, proxy):
    server.load(f":a :list ({' '.join(map(str, range(20)))}) .")
    proxy.limit_rows(25)
    with pytest.raises(stillframe.StorageError, match="blank nodes must come in one answer"):
        repo.capture(proxy.address)


SPOILERS = {
    "half the body": lambda it: Answer(200, it.headers, it.body[: len(it.body) // 2]),
    "no closing brace": lambda it: Answer(200, it.headers, it.body.rstrip()[:-1]),
    "an empty body": lambda it: Answer(200, it.headers),
    "an empty object": lambda it: Answer(200, it.headers, b"{}"),
    "a notice after": lambda it: Answer(200, it.headers, it.body + b"## Query cancelled"),
    "no rows": lambda it: it.with_rows(lambda rows: []),
    "one row": lambda it: it.with_rows(lambda rows: rows[:1]),
    "one quad always lost": lambda it: it.with_rows(
        lambda rows: [row for row in rows if not row.get("s", {}).get("value", "").endswith("s7")]
    ),
    "Virtuoso's timeout": lambda it: Answer(200, it.headers | {"X-SQL-State": "S1TAT"}, it.body),
    "a login page": lambda it: Answer(200, {"Content-Type": "text/html"}, b"<html>"),
    "a timeout": lambda it: Answer(503, {}),
}


@pytest.mark.parametrize("server", ["oxigraph"], indirect=True)
@pytest.mark.parametrize("spoiler", SPOILERS)
def test_a_spoiled_answer_is_never_stored(repo, server, proxy, spoiler):
    server.load(MANY)
    repo.capture(proxy.address, name="whole")
    # The questions about the server pass, so that it is the quads that are spoiled.
    proxy.answer = lambda call: (
        SPOILERS[spoiler](proxy.forward(call)) if "?count {" in call.query else proxy.forward(call)
    )
    with pytest.raises(stillframe.StillframeError, match=r"cut|results|503"):
        repo.capture(salvage=True)
    assert not list(repo.diff("whole", "head"))


def test_parts_that_do_not_add_up_are_never_stored(repo, server, proxy):
    server.load(MANY)

    def without_hashes(call):
        call.body = call.body.replace(b"MD5", b"ABS")
        answer = proxy.forward(call)
        return answer.with_rows(lambda rows: rows[:25]) if call.query else answer

    proxy.answer = without_hashes
    with pytest.raises(stillframe.Conflict, match="has 60 quads, and gave 0"):
        repo.capture(proxy.address)


def test_a_change_between_two_parts_starts_the_reading_again(repo, tmp_path, server, proxy):
    server.load(MANY)
    proxy.limit_rows(25)
    limited, parts = proxy.answer, itertools.count()

    def changing(call):
        if "MD5" in call.query and next(parts) == 2:
            server.load(MANY.replace(":p", ":q"))
        return limited(call)

    proxy.answer = changing
    assert_same_as_file(repo, tmp_path, proxy.address, MANY.replace(":p", ":q"))
