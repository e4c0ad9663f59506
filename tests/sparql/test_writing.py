"""A write leaves exactly the wanted quads, or says that it did not."""

import random
from functools import partial

import pytest

import stillframe
from stillframe.sources import check_source
from tests.sparql.servers import PREFIXES, Answer, Proxy, Server, quads_in

pytestmark = pytest.mark.long

LONG_LIST = f":a :list ({' '.join(['1'] * 40)}) ."
# What a dataset holds before and after a change. Each is written in both directions.
CHANGES = {
    "one of three twins": (":a :p [:q 1], [:q 1], [:q 1] .", ":a :p [:q 1], [:q 1] ."),
    "two of three twins": (":a :p [:q 1], [:q 1], [:q 1] .", ":a :p [:q 1] ."),
    "part of a larger one": (":a :p [:q 1], [:q 1; :r 2] .", ":a :p [:q 1; :r 2] ."),
    "like a named node": (":a :p [:q 1], :b . :b :q 1 .", ":a :p :b . :b :q 1 ."),
    "cycles": ("_:a :p _:b . _:b :p _:a . _:c :p _:c .", "_:c :p _:c ."),
    "lists": (":a :p (1 2 3), (1 2 3), (1 2) .", ":a :p (1 2 3), (1 3 2), (1 2) ."),
    "a long list": (LONG_LIST * 2, LONG_LIST),
    "shared by graphs": (
        ":g { _:a :p 1 . _:b :p 1 } :h { _:a :q 2 } _:a :r 3 .",
        ":g { _:b :p 1 } :h { _:c :q 2 }",
    ),
    "the same in each graph": (
        "[] :p 1 . :g { [] :p 1 } :a :p 1 . :g { :a :p 1 }",
        ":g { [] :p 1 . :a :p 1 }",
    ),
    "a graph's name": ("_:g { :a :p _:g } _:h { :a :p 1 } _:i { :a :p 1 }", "_:h { :a :p 1 }"),
    "triple terms": (
        ":a :p <<( _:a :q 1 )>>, <<( _:b :q 1 )>>, <<( :b :q 1 )>> . _:b :r 2 .",
        ":a :p <<( _:b :q 1 )>> . _:b :r 2 .",
    ),
    "twin triple terms": (":a :p <<( _:a :q 1 )>>, <<( _:b :q 1 )>> .", ""),
    "text like syntax": (
        r""":a :p "\" } } ; DROP ALL ; #", "\\u0022 \\", "_:b ?s <x y> <<( \n\r\u0001😀" .
            [] :p "_:b0 ?b \\U00000022" . :keep :p 1 .""",
        ":keep :p 1 .",
    ),
}


def changed(repo, server, address=None, **arguments):
    """Snapshot `good`, change one value and add a structure, and snapshot `bad`."""
    server.load(":ann :age 5 ; :name 'Ann' . :g { :bob :age 7 }")
    repo.capture(address or server.address, name="good", **arguments)
    good = server.contents()
    server.load(":ann :age 6 ; :name 'Ann' ; :takes [ :dose 1 ] . :g { :bob :age 8 }")
    repo.capture(name="bad")
    return good, server.contents()


def test_the_contract(any_server):
    any_server.load(":ann :age 5 . :g { :bob :age 7 . :cy :takes [ :dose (1 2) ] }")
    updates = [
        "INSERT DATA { GRAPH :h { :dee :takes [ :dose 3 ] } }",
        "DELETE DATA { :ann :age 5 } ; INSERT DATA { :ann :age 6 }",
        "DELETE DATA { GRAPH :g { :bob :age 7 } }",
    ]
    edits = [partial(any_server.update, it) for it in updates]
    check_source(any_server.address, edits=edits, contents=any_server.contents)


@pytest.mark.parametrize("layout", ["fuseki-union", "oxigraph", "oxigraph-union"])
@pytest.mark.parametrize("change", CHANGES)
def test_exactly_the_changed_structure_goes_and_returns(repo, layout, change):
    server = Server(layout)
    for name, trig in zip(("before", "after"), CHANGES[change], strict=True):
        server.load(trig)
        repo.capture(server.address, name=name)

    for name, trig in zip(("before", "after"), CHANGES[change], strict=True):
        assert not repo.restore(name).warnings
        assert server.contents() == quads_in(PREFIXES + trig)
        assert not list(repo.status())


def test_random_tangles_of_blank_nodes_are_restored(repo, server):
    chance, held = random.Random(15), []
    nodes = [":a", *(f"_:n{it}" for it in range(7))]
    for step in range(8):
        quads = (
            f"{chance.choice(['', ':g'])} {{ {chance.choice(nodes)} :p {chance.choice(nodes)} }}"
            for _ in range(chance.randint(1, 6))
        )
        server.load(" ".join(quads))
        repo.capture(server.address, name=f"step-{step}")
        held.append(server.contents())

    for step in chance.choices(range(8), k=12):
        repo.restore(f"step-{step}")
        assert server.contents() == held[step]


def test_a_revert_is_one_update_that_names_only_what_changed(repo, server, proxy):
    good, _ = changed(repo, server, proxy.address)
    server.update("INSERT DATA { :later :p [ :dose 1 ] }")
    repo.capture()
    repo.revert("bad")

    (write,) = proxy.writes
    assert b"Ann" not in write.body and b"later" not in write.body and b";" not in write.body
    assert set(good) < set(server.contents()) and len(server.contents()) == len(good) + 2


def test_a_merge_keeps_both_sides(repo, tmp_path, server):
    trig = ":ann :age {} ; :takes [ :dose {} ; :note '{}' ] ."
    server.load(trig.format(5, 1, "old"))
    repo.capture(server.address, name="base")
    repo.timelines.fork("draft", at="base")
    server.load(trig.format(5, 2, "old") + " :g { :bob :age 7 }")
    repo.using(timeline="draft").capture(server.address)
    server.load(trig.format(6, 1, "new"))
    repo.capture(server.address)

    repo.merge("draft")
    assert server.contents() == quads_in(PREFIXES + trig.format(6, 2, "new") + ":g {:bob :age 7}")
    assert not list(repo.status())


def test_a_selection_restores_one_subject(repo, server):
    changed(repo, server)
    repo.restore("good", only="http://ex.org/ann")
    assert server.contents() == quads_in(PREFIXES + ":ann :age 5; :name 'Ann'. :g {:bob :age 8}")
    assert repo.diff("good", "bad").triples.added == 4


def test_a_file_is_exported_to_an_endpoint(repo, tmp_path, server):
    (path := tmp_path / "in.trig").write_text(PREFIXES + CHANGES["shared by graphs"][0])
    server.load(":old :p 1 .")
    repo.capture(path)
    repo.export("head", server.address)
    assert server.contents() == quads_in(path.read_text())


def test_another_kind_of_graph_needs_lossy(repo, tmp_path, server):
    (path := tmp_path / "nodes.csv").write_text("id,city\n1,Oslo\n")
    repo.capture(path)
    with pytest.raises(stillframe.DataLoss):
        repo.export("head", server.address)
    assert not server.contents()

    repo.export("head", server.address, lossy=True, options={"base": "http://ex.org/"})
    assert '<http://ex.org/entity/1> <http://ex.org/property/city> "Oslo"' in server.contents()


@pytest.mark.parametrize("iri", ["relative", r"http://ex.org/a\u003E\u0020}"])
def test_an_iri_that_sparql_cannot_name_is_refused(repo, tmp_path, server, proxy, iri):
    (path := tmp_path / "in.nt").write_text(f'<http://ex.org/a> <http://ex.org/p> "1"^^<{iri}> .')
    repo.capture(path)
    with pytest.raises(stillframe.DataLoss) as refusal:
        repo.export("head", proxy.address, lossy=True)
    assert "cannot name" in refusal.value.losses[0] and not proxy.writes


def test_an_iri_that_the_server_would_resolve_is_refused(repo, tmp_path):
    iri = "http://ex.org/a/../b"
    (path := tmp_path / "in.nt").write_text(f"<http://ex.org/a> <http://ex.org/p> <{iri}> .")
    repo.capture(path, name="file")
    fuseki, oxigraph = Server("fuseki"), Server("oxigraph")
    with pytest.raises(stillframe.DataLoss) as refusal:
        repo.export("file", fuseki.address, lossy=True)
    assert "for another IRI" in refusal.value.losses[0] and not fuseki.contents()

    repo.export("file", oxigraph.address)
    assert iri.encode() in oxigraph.dump()


@pytest.mark.parametrize(
    "literal",
    ["'1'^^xsd:nonNegativeInteger", "'2020-01-01T24:00:00'^^xsd:dateTime", "'P12M'^^xsd:duration"],
)
def test_a_literal_of_the_same_value_is_named_as_a_loss(repo, tmp_path, literal):
    (path := tmp_path / "in.ttl").write_text(f"{PREFIXES} :a :p {literal} .")
    repo.capture(path)
    with pytest.raises(stillframe.DataLoss) as refusal:
        repo.export("head", (server := Server("oxigraph")).address)
    assert "is stored as" in refusal.value.losses[0] and not server.contents()


@pytest.mark.parametrize("name", ["oxigraph", "fuseki-tdb"])
@pytest.mark.parametrize("trig", [":a :p 01 .", ":a :p 01, 1 .", ":a :p [ :q 1.50 ; :r 2 ] ."])
def test_a_respelled_literal_needs_lossy(repo, tmp_path, name, trig):
    (server := Server(name)).load(":old :p [ :q 1 ] .")
    before = server.contents()
    repo.capture(server.address, name="old")
    (path := tmp_path / "in.ttl").write_text(PREFIXES + trig)
    repo.using(timeline="file").capture(path, name="file")

    with pytest.raises(stillframe.DataLoss) as refusal:
        repo.export("file", server.address)
    assert "is stored as" in refusal.value.losses[0]
    assert server.contents() == before and not repo.interrupted_restores()

    assert "is stored as" in repo.export("file", server.address, lossy=True).warnings[0]
    assert server.contents() == quads_in(PREFIXES + trig.replace("01", "1").replace("50", "5"))
    repo.restore("old")
    assert server.contents() == before


@pytest.mark.parametrize("name", ["fuseki", "fuseki-tdb", "oxigraph"])
def test_a_decimal_goes_whatever_zeros_it_was_stored_with(repo, name):
    (server := Server(name)).load(trig := ":a :p 9.5 . :b :p [ :q 2.5 ] .")
    repo.capture(server.address, name="old")
    server.update(
        "INSERT DATA { :a :p 10.00, '100'^^xsd:decimal, -0.10 . GRAPH :g { :a :p 9.50 }"
        " :c :p [ :q 2.50 ] }"
    )
    repo.restore("old")
    assert server.contents() == quads_in(PREFIXES + trig)


def test_equal_values_are_told_apart_where_the_store_does(repo):
    (server := Server("fuseki")).load(trig := ":a :p 1, 1.5, [ :q 1 ] .")
    repo.capture(server.address, name="one")
    server.update("INSERT DATA { :a :p 01, 1.50, [ :q 01 ] }")
    repo.restore("one")
    assert server.contents() == quads_in(PREFIXES + trig)


def test_masked_values_are_not_stored_and_go_back_as_placeholders(repo, tmp_path, server):
    server.load(":ann :mail 'ann@example.com' ; :card [ :mail 'bob@example.com' ] .")
    repo.capture(server.address, name="masked", mask=stillframe.Masking(patterns=["email"]))
    repo.export("head", tmp_path / "out.nq")
    assert "example.com" not in (tmp_path / "out.nq").read_text()
    assert not list(repo.status())

    server.load("")
    repo.restore("masked", allow_masked=True)
    assert len(server.contents()) == 3 and b"masked_email" in server.dump()
    assert not list(repo.status())


def test_a_change_after_the_plan_stops_the_write(repo, server):
    changed(repo, server)

    def confirm(plan):
        server.update("INSERT DATA { :other :p 1 }")
        return True

    with pytest.raises(stillframe.Conflict, match="Nothing was changed"):
        repo.restore("good", confirm=confirm)
    assert len(server.contents()) == 6 and not repo.interrupted_restores()


def just_before_the_write(server, proxy, update):
    def answer(call):
        if call.is_write:
            server.update(update)
        return proxy.forward(call)

    proxy.answer = answer


def test_a_change_to_the_same_value_in_the_last_instant_is_not_overwritten(repo, server, proxy):
    _, bad = changed(repo, server, proxy.address)
    just_before_the_write(server, proxy, "DELETE DATA { :ann :age 6 }; INSERT DATA { :ann :age 9 }")
    with pytest.raises(stillframe.StorageError, match="another program"):
        repo.restore("good")
    assert server.contents() == sorted(it.replace('"6"', '"9"') for it in bad)


def test_a_change_elsewhere_in_the_last_instant_is_kept_and_reported(repo, server, proxy):
    changed(repo, server, proxy.address)
    just_before_the_write(server, proxy, "INSERT DATA { :other :p 1 }")
    assert "Others wrote" in repo.restore("good").warnings[0]
    assert [it.key for it in repo.status()] == ["http://ex.org/other"]


@pytest.mark.parametrize("failure", [None, Answer(504, {}), Answer(500, {})])
def test_an_interrupted_write_is_reported_and_can_be_finished(repo, server, proxy, failure):
    good, _ = changed(repo, server, proxy.address, options={"batch": "1"})
    proxy.answer = lambda it: failure if it.is_write and proxy.writes[1:] else proxy.forward(it)
    with pytest.raises(stillframe.StorageError, match="stopped at update 2 of 4"):
        repo.restore("good")
    assert repo.interrupted_restores()

    proxy.answer = proxy.forward
    repo.restore("good")
    assert server.contents() == good and not repo.interrupted_restores()


def test_a_half_written_record_that_stops_a_revert_is_explained(repo, server, proxy):
    server.load(":ann :age 5 ; :name 'Ann' .")
    repo.capture(proxy.address, options={"batch": "1"})
    good = server.contents()
    server.load(":ann :age 6 ; :name 'Ann' .")
    repo.capture(name="bad")
    proxy.answer = lambda it: None if it.is_write and proxy.writes[1:] else proxy.forward(it)
    with pytest.raises(stillframe.StorageError, match="stopped at update 2 of 2"):
        repo.revert("bad")

    proxy.answer = proxy.forward
    _, safety = repo.interrupted_restores()[0].undo
    with pytest.raises(stillframe.Conflict) as raised:
        repo.revert("bad")
    assert f"Undo it with `repo.restore({safety!r})`" in raised.value.hint

    repo.restore(safety)
    repo.revert("bad")
    assert server.contents() == good and not repo.interrupted_restores()


@pytest.mark.parametrize("answer", [Answer(400, {}), Answer(204, {})])
def test_an_update_that_is_refused_or_ignored_changes_nothing(repo, server, proxy, answer):
    _, bad = changed(repo, server, proxy.address)
    proxy.answer = lambda call: answer if call.is_write else proxy.forward(call)
    with pytest.raises(stillframe.StorageError, match=r"safety snapshot .* was not written"):
        repo.restore("good")
    assert server.contents() == bad and not repo.interrupted_restores()


def test_temporary_names_that_are_left_behind_are_no_data(repo, any_server):
    with Proxy(any_server) as proxy:
        repo.capture(proxy.address, name="empty")
        any_server.load(LONG_LIST)
        repo.capture(name="list")
        proxy.answer = lambda it: None if it.is_write and proxy.writes[1:] else proxy.forward(it)
        with pytest.raises(stillframe.StorageError):
            repo.restore("empty")
        assert b"scratch" in any_server.dump() and not list(repo.status())

        proxy.answer = proxy.forward
        repo.restore("list")
        assert b"scratch" not in any_server.dump() and len(any_server.dump().splitlines()) == 81
