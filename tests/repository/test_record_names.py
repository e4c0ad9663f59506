"""Whatever a diff prints for a record is accepted in place of its key."""

import pytest

import stillframe
from stillframe._operations.explain.story.listing import names_in
from stillframe._operations.explain.story.phrases import plain_text
from tests.support.graphs import put
from tests.support.outside import real_data

LONG = "A name that is far too long to be printed whole " * 2


@pytest.fixture
def repo():
    with stillframe.open(":memory:") as repo:
        yield repo


@pytest.fixture
def places(repo):
    put(repo, start={})
    with repo.edit() as tx:
        tx.graph.put_entity("1", type="airport", name="Gatwick", properties={"code": "LGW"})
        tx.graph.put_entity("2", type="country", properties={"code": "AF"})
        tx.graph.put_entity("3", type="continent", properties={"code": "AF"})
        tx.graph.put_entity("4", name="2")
        tx.graph.put_entity(["city", 7])
        tx.graph.put_entity(8, name=LONG)
        tx.graph.put_relationship("1", "route", "2")
        tx.graph.put_relationship("1", "near", 99, directed=False)
        tx.graph.put_relationship("1", "flight", "3", discriminator="am")
        tx.graph.put_relationship("1", "flight", "3", discriminator="pm")
        tx.graph.put_claim("c1", subject="1", predicate="opened", object=1958)
        tx.memory.add("Likes tea", id="m1")
    return repo


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("Gatwick", "1"),
        ("LGW", "1"),
        ("entities:LGW", "1"),
        ("AF (country)", "2"),
        ("AF (continent)  3", "3"),
        ("2", "2"),
        ("city 7", '#("city",7)'),
        ("8", "#8"),
        (LONG[:59] + "…", "#8"),
        ("Gatwick -[route]-> AF", "1 -[route]-> 2"),
        ("LGW -[near]- 99", "#99 -[near]- 1"),
        ("Gatwick -[flight]-> AF [pm]", "1 -[flight]-> 3 [pm]"),
        ("Gatwick opened 1958", "c1"),
        ('"Likes tea"', "m1"),
    ],
)
def test_a_name_serves_wherever_a_key_does(places, text, key):
    assert places.at().find(text).key == key
    assert [it.key for it in places.diff("head~1", only=text)] == [key]
    assert [it.change.key for it in places.history(text)] == [key]


@pytest.mark.parametrize(
    ("text", "candidates"),
    [
        ("AF", ("entities:2", "entities:3")),
        ("LGW -[flight]-> AF", tuple(f"relationships:1 -[flight]-> 3 [{it}m]" for it in "ap")),
    ],
)
def test_a_name_of_several_records_lists_them(places, text, candidates):
    for call in (places.at().find, places.history, lambda it: places.diff("head~1", only=it)):
        with pytest.raises(stillframe.AmbiguousRef) as caught:
            call(text)
        assert caught.value.candidates == candidates
        assert all(it in str(caught.value) for it in candidates)


def test_a_type_tells_records_of_one_name_apart(places):
    assert [it.key for it in places.diff("head~1", only="AF", type="country")] == ["2"]
    assert [it.change.key for it in places.history("AF", type="continent")] == ["3"]


def test_a_name_of_no_record_lists_the_nearest(places):
    with pytest.raises(stillframe.NotFound, match="Did you mean 'Gatwick'"):
        places.at().find("gatwik")
    with pytest.raises(stillframe.InvalidInput, match=r"Did you mean 'Gatwick -\[route\]-> AF'"):
        places.diff("head~1", only="Gatwick -[rout]-> AF")
    assert places.history("gatwik") == []


def test_history_finds_a_record_that_is_gone_or_renamed(places):
    with places.edit() as tx:
        tx.graph.put_entity("1", type="airport", name="London Gatwick")
    assert [it.change.change for it in places.history("Gatwick")] == ["modified", "added"]
    assert [it.change.change for it in places.history("Gatwick -[route]-> AF")] == ["added"]

    put(places, **{"1": None, "2": None})
    put(places, **{"3": None})
    assert [it.change.change for it in places.history("LGW")] == ["removed", "modified", "added"]
    assert len(places.history("London Gatwick -[route]-> AF")) == 2
    assert places.validity("LGW", collection="entities") == []
    with pytest.raises(
        stillframe.AmbiguousRef, match=r"2 \(country\)\n  - entities:3 \(continent\)"
    ):
        places.history("AF")


def test_a_key_of_the_past_wins_over_a_present_name(repo):
    put(repo, old={})
    put(repo, old=None, new={"name": "old"})
    assert {it.change.key for it in repo.history("old")} == {"old"}


def test_history_takes_a_selection(repo):
    for values in ({"n": 1, "m": 1}, {"n": 2, "m": 1}, {"n": 2, "m": 2}, {"n": 3, "m": 3}, None):
        put(repo, a=values)

    entries = repo.history("a", field="n")
    assert [[it.new for it in entry.change.fields] for entry in entries] == [[], [3], [2], []]
    assert repo.history("a", field="n", take=2) == entries[:2]
    assert len(repo.history("a", where="m=2")) == 2
    assert repo.history("a", where="m=9") == []
    with pytest.raises(stillframe.InvalidInput, match=r"the field 'nn'\. Did you mean 'n'"):
        repo.history("a", field="nn")


def two_versions(repo, folder, **options):
    for path in sorted(real_data(folder).iterdir())[:2]:
        repo.capture(path, **options)


@pytest.mark.long
@pytest.mark.parametrize(
    ("folder", "options"),
    [
        ("air-routes-csv", {"key": "type,code"}),
        ("graphrag-verbs", {}),
        ("mcp-mindstrike", {}),
        ("schemaorg", {}),
        ("schemaorg", {"options": {"links": "relationships"}}),
    ],
)
def test_the_headings_of_real_diffs_lead_back_to_their_records(repo, folder, options):
    two_versions(repo, folder, **options)
    diff = repo.diff("head~1")

    for change in {(it.collection, it.change): it for it in diff}.values():
        value = change.new or change.old
        heading = plain_text(names_in(diff).title(change.collection, change.key, value))
        for text in {heading, heading.partition("  ")[0]}:
            try:
                assert change in list(repo.diff("head~1", only=text))
            except stillframe.AmbiguousRef as error:
                assert f"{change.collection}:{change.key}" in error.candidates


@pytest.mark.long
def test_real_codes_and_prefixed_names(repo):
    two_versions(repo, "air-routes-csv", key="type,code")
    assert repo.at().find("LGW") == ("entities", '#("airport","LGW")')
    assert repo.at().find("LGW -[route]-> JFK").collection == "relationships"

    two_versions(repo, "schemaorg", key=())
    for text in ("Airport", "schema:Airport", "<https://schema.org/Airport>"):
        assert repo.at().find(text).key == "https://schema.org/Airport"
        assert repo.history(text)[-1].change.key == "https://schema.org/Airport"
