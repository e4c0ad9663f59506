"""What the page is given for its filters, its searches and a record's history."""

import pytest

import stillframe
from tests.web.served import serving
from tests.web.test_view_data import field_of

PAIR = {"old": "head~1", "new": "head"}


def titles(site, **filters):
    return [it["title"] for it in site.get("/view/changes", **PAIR, **filters)["cards"]]


@pytest.mark.long
@pytest.mark.parametrize("text", ["می\u200cخواهم", "a\u3000b", "1\u00a0kg", "👩\u200d💻", "end\n"])
def test_text_is_shown_as_written_and_is_found(site, text):
    field = field_of(f"one {text}", f"two {text}")
    assert field["new"] == ["", "two", f" {text}"]

    with site.repo.edit() as tx:
        tx.graph.put_entity("note", properties={"text": text})
    (card,) = site.get("/view/changes", **PAIR, search=text)["cards"]
    assert card["fields"][0]["new"] == [text]
    typed = " ".join(text.replace("\u200c", "").split())
    assert titles(site, search=typed) == ["note"]


@pytest.mark.parametrize(
    ("old", "new", "marked"),
    [
        ("今天天气很好，我们去公园", "今天天气很差，我们去学园", ["差", "学"]),
        ("a b, c", "a\u00a0b, d", ["⟨U+00A0⟩", "d"]),
        ("end", "end\n", ["↵\n"]),
    ],
)
def test_only_an_edit_is_marked_and_it_can_be_seen(old, new, marked):
    assert field_of(old, new)["new"][1::2] == marked


def test_a_sentence_put_before_a_long_text_removes_nothing():
    text = "The same few words come again and again. " * 420
    field = field_of(text, f"Something new is first! {text}")

    assert "".join(field["old"][1::2]) == ""
    assert [it.strip() for it in field["new"][1::2]] == ["Something new is first!"]


def test_a_filter_finds_changed_fields_and_names_in_titles_and_counts_them(site):
    for born in (1, 2):
        with site.repo.edit() as tx:
            tx.graph.put_entity(["p", 1], name="Grace", properties={"born": born, "age": 1})
            tx.graph.put_entity(["p", 2], name="Alan", properties={"born": 0, "age": born})
            tx.graph.put_relationship(["p", 1], "MET", ["p", 2], properties={"times": born})

    assert titles(site, search="born") == ["Grace"]
    assert titles(site, search="grace") == ["Grace", "Grace → Alan"]
    counted = site.get("/view/changes", **PAIR, search="grace", count=True)["counts"]
    assert counted == {"entities": {"modified": 1}, "relationships": {"modified": 1}}
    assert [it["title"] for it in site.get("/view/picture", **PAIR)["edges"]] == ["Grace → Alan"]

    found = site.get("/view/history", key="Grace → Alan")["entries"]
    assert [it["card"]["title"] for it in found] == ["Grace → Alan"] * 2


def test_each_pattern_lists_as_many_changes_as_it_counts(site):
    for is_damaged in (False, True):
        with site.repo.edit() as tx:
            for number in range(130):
                damage = 0 if number < 110 else -number if number < 120 else str(number)
                elev = damage if is_damaged else number + 1
                tx.graph.put_entity(f"a{number}", type="airport", properties={"elev": elev})

    (patterns,) = site.get("/view/story", **PAIR)["sections"]
    sizes = []
    for entry in patterns["entries"]:
        keys, page = set(), {"cursor": None}
        while not keys or page["cursor"]:
            cursor = {"cursor": page["cursor"]} if keys else {}
            page = site.get("/view/changes", **PAIR, part=entry["part"], **cursor)
            keys |= {it["key"] for it in page["cards"]}
        assert entry["title"][0][0].startswith(f"{len(keys)} ")
        sizes.append(len(keys))
    assert sizes == [10, 10, 110]


def test_the_picture_follows_an_ignored_field(site):
    picture = site.get("/view/picture", old="v1", new="v2", ignore=["born", "until"])

    assert "modified" not in {it["change"] for it in picture["nodes"] + picture["edges"]}


def test_history_follows_the_timeline_on_which_a_record_was_seen(site):
    site.repo.timelines.fork("trial")
    trial = site.repo.using(timeline="trial")
    for size in (1, 2):
        with trial.edit() as tx:
            tx.graph.put_entity("only-here", properties={"size": size})
    first = trial.log()[1].id

    found = site.get("/view/history", key="only-here", seen_in=first, timeline="main")
    assert (found["timeline"], len(found["entries"])) == ("trial", 2)
    assert (
        site.get("/view/history", key="ada", seen_in="v1", timeline="trial")["timeline"] == "trial"
    )


def test_the_timeline_is_searched_by_all_that_it_shows(site):
    version = site.repo.log()[1].id
    site.repo.snapshots.create(
        "x", at=version, description="Größe", tags=["q3-audit"], author="Zoë"
    )

    for text in ("GRÖSSE", "audit", "zoë", version[:8]):
        for route in ("/view/timeline", "/view/snapshots"):
            found = site.get(route, search=text)["entries"]
            assert {it["version"]["id"] for it in found} == {version}, (route, text)


def test_a_failed_rule_lists_its_records_but_is_kept_from_a_masked_reader():
    rules = [{"name": "Ann stays", "type": "Person", "max_removed": 0}]
    with stillframe.open(":memory:", mask_key="k" * 32) as repo, serving(repo) as site:
        with repo.edit() as tx:
            tx.graph.put_entity("a", type="Person", name="Ann", properties={"ssn": "123-45-6789"})
        repo.capture(rules=rules)
        for edit in (lambda graph: graph.delete_entity("a"), lambda graph: graph.put_entity("b")):
            with repo.edit() as tx:
                edit(tx.graph)
            repo.capture(rules=rules)

        good = site.get("/view/story", **PAIR)["check"]["baseline"]
        assert good == repo.log()[2].id
        (entry,) = site.get("/view/story", old=good, new="head")["check"]["entries"]
        cards = site.get("/view/changes", old=good, new="head", part=entry["part"])["cards"]
        assert [it["title"] for it in cards] == ["Ann"]

        repo.masking.set_for_readers(stillframe.Masking(fields=["ssn"]))
        assert site.get("/view/story", "reader", **PAIR)["check"]["entries"] == []


def test_an_erasure_drops_the_rules_that_were_kept_to_explain_a_failure(site):
    site.repo.capture(rules=[{"name": "Ada stays", "min_count": 99}])
    assert site.get("/view/story", **PAIR)["check"]["entries"]

    site.repo.forget("ada")
    assert site.get("/view/story", **PAIR)["check"]["entries"] == []
