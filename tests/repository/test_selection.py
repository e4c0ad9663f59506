"""Choosing by record, type, field and value."""

from datetime import date

import pytest

import stillframe
from stillframe._operations.write_back.job import Request
from stillframe._operations.write_back.request_text import flags_of
from stillframe._records.field_lookup import with_fields_of
from stillframe._records.selection import Selection
from tests.support.graphs import put, write_graph

TURTLE = """@prefix ex: <http://example.org/ns#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
ex:a a ex:Drug, ex:Thing ; rdfs:label "Aspirin"@en ; ex:dose {dose} ; ex:see ex:b .
ex:b a ex:Thing ; rdfs:label "{label}" .
"""


@pytest.fixture
def repo():
    with stillframe.open(":memory:") as repo:
        yield repo


def airports(repo, elev, city):
    with repo.edit() as tx:
        place = {"elev": elev, "tenant": "acme", "address": {"city": city, "zip": "007"}}
        tx.graph.put_entity("1", type="airport", name="Gatwick", properties=place)
        hub = {"elev": elev + 0.0, "tenant": "bolt", "roles": ["cargo", "mail"]}
        tx.graph.put_entity("2", labels=["airport", "hub"], properties=hub)
        tx.graph.put_entity("3", type="country", properties={"elev": str(elev), "seat": city})
        tx.graph.put_relationship("1", "route", "2", properties={"dist": elev})
        tx.memory.add(city, id="note", replace=True, tags=["urgent"], metadata={"tenant": "acme"})


@pytest.fixture
def changed(repo):
    airports(repo, 196, "London")
    airports(repo, 0, "Crawley")
    return lambda **selection: [it.key for it in repo.diff("head~1", **selection)]


@pytest.mark.parametrize(
    ("selection", "keys"),
    [
        ({"type": "airport"}, ["1", "2"]),
        ({"type": ["hub", "country"]}, ["2", "3"]),
        ({"type": "route"}, ["1 -[route]-> 2"]),
        ({"type": "text"}, ["note"]),
        ({"field": "elev"}, ["1", "2", "3"]),
        ({"field": "properties.seat"}, ["3"]),
        ({"field": ["address.city", "dist"]}, ["1", "1 -[route]-> 2"]),
        ({"field": "properties['address'].city"}, ["1"]),
        ({"field": ["name", "address.zip"]}, []),
        ({"where": "elev=0"}, ["1", "2", "3"]),
        ({"where": {"elev": 196}}, ["1", "2", "3"]),
        ({"where": "elev=1.96e2"}, ["1", "2"]),
        ({"where": "address.zip=7"}, []),
        ({"where": "roles=mail"}, ["2"]),
        ({"where": "tags=urgent"}, ["note"]),
        ({"where": "type=hub"}, ["2"]),
        ({"where": "tenant=acme"}, ["1", "note"]),
        ({"where": ["tenant=bolt", "seat=London"]}, ["2", "3"]),
        ({"where": {"tenant": ["acme", "bolt"], "elev": 0}}, ["1", "2"]),
        ({"type": "airport", "where": "tenant=acme", "field": "elev"}, ["1"]),
        ({"only": ["1", "3"], "type": "airport"}, ["1"]),
    ],
)
def test_kinds_must_all_hold_and_repeats_are_alternatives(changed, selection, keys):
    assert changed(**selection) == keys


def test_a_field_is_shown_alone_and_the_counts_are_of_the_chosen_records(repo, changed):
    diff = repo.diff("head~1", field="address.city")
    (change,) = diff

    assert [it.path for it in change.fields] == ["properties.address.city"]
    assert change.new["properties"]["elev"] == 0
    assert str(repo.diff("head~1", type="airport", field="address")) == "+0 -0 ~1 =0"
    assert str(repo.diff("head~1", field="tenant")) == "+0 -0 ~0 =3"


def test_a_record_that_comes_or_goes_is_chosen_if_it_has_the_field(repo):
    put(repo, a={"n": 1}, b={})
    put(repo, a=None, b=None, c={"n": 1}, d={})
    assert [it.key for it in repo.diff("head~1", field="n")] == ["a", "c"]


def test_booleans_dates_and_large_numbers_are_compared_exactly(repo):
    put(repo, z={})
    put(repo, a={"v": True}, b={"v": 1}, c={"v": date(2026, 3, 1)}, d={"v": 2**53}, e={"v": None})

    found = {"True": "a", "1": "b", "2026-03-01": "c", str(2**53 + 1): "", "null": "e"}
    for text, keys in (found | {"1e99999999999999999999": ""}).items():
        assert [it.key for it in repo.diff("head~1", where=f"v={text}")] == list(keys)


@pytest.mark.parametrize(
    ("selection", "message"),
    [
        ({"type": "Airport"}, "the type 'Airport'. Did you mean 'airport'"),
        ({"field": ["elev", "elevv"]}, "the field 'elevv'. Did you mean 'elev'"),
        ({"field": "roles[0]"}, "Did you mean 'roles'"),
        ({"where": "tennant=acme"}, "Did you mean 'tenant'"),
        ({"where": "tenant"}, "not FIELD=VALUE"),
        ({"where": {"tenant": {"a": 1}}}, "cannot compare"),
        ({"type": 7}, "`type` takes a string"),
    ],
)
def test_a_slip_is_an_error_and_not_an_empty_diff(changed, selection, message):
    with pytest.raises(stillframe.InvalidInput, match=message):
        changed(**selection)


def test_rdf_names_are_taken_in_full_with_a_prefix_or_by_their_last_part(repo, tmp_path):
    file = tmp_path / "g.ttl"
    file.write_text(TURTLE.format(dose="5.0", label="Old"), encoding="utf-8")
    repo.capture(file)
    file.write_text(TURTLE.format(dose=500, label="New"), encoding="utf-8")

    def changed(**selection):
        return [it.key[-1] for it in repo.status(**selection)]

    for name in ("Drug", "ex:Drug", "http://example.org/ns#Drug", "<http://example.org/ns#Drug>"):
        assert changed(type=name) == changed(where=f"rdf:type={name}") == ["a"]
    assert changed(field="rdfs:label") == changed(field="label") == ["b"]
    assert changed(field="properties['http://example.org/ns#dose']") == ["a"]
    for condition in ("ex:dose=5", "label=Aspirin", "see=ex:b"):
        assert changed(where=condition) == ["a"]


@pytest.mark.parametrize(
    "where",
    [{"tenant": "acme", "elev": 0}, {"tenant": ["acme", "bolt"]}, {"tenant": []}, "tenant=bolt"],
)
def test_the_command_that_finishes_a_restore_chooses_the_same_records(changed, where):
    flags = list(flags_of(Request(action="restore", ref="x", selection=Selection.of(where=where))))
    assert set(flags[::2]) == {"--where"}
    assert changed(where=flags[1::2]) == changed(where=where)


def test_status_takes_a_selection(repo, tmp_path):
    write_graph(tmp_path / "g.json", a={"n": 1, "m": 1}, b={"n": 1})
    repo.capture(tmp_path / "g.json")
    write_graph(tmp_path / "g.json", a={"n": 1, "m": 2}, b={"n": 1})

    assert repo.status(field="m")
    assert not repo.status(field="n")


def test_a_bare_key_is_told_from_a_record_named_alone(repo, changed):
    old, new = (repo.at(ref)._reader for ref in ("head~1", "head"))
    chosen = Selection.of(only=["Gatwick", "entities:2"]).bind(old, new)

    assert [chosen.is_named_bare("entities", key) for key in "123"] == [True, False, False]
    assert [chosen.is_named_alone("entities", key) for key in "123"] == [False, True, False]


@pytest.mark.parametrize(
    ("value", "other", "result"),
    [
        ({"p": {"a": 1, "b": 1}}, {"p": {"a": 2, "b": 2}}, {"p": {"a": 2, "b": 1}}),
        ({"p": {"a": 1, "b": 1}}, {}, {"p": {"b": 1}}),
        ({"p": {"a": 1}}, {"p": {"b": 2}}, {"p": {}}),
        ({"p": {"a": 1}}, {}, {}),
        ({}, {"p": {"a": 2, "b": 2}}, {"p": {"a": 2}}),
    ],
)
def test_narrowing_takes_the_chosen_field_and_no_other(value, other, result):
    assert with_fields_of(value, other, [("p", "a")]) == result
