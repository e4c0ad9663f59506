"""RDF merges as statements: objects are sets, and blank nodes are followed through their edits."""

import itertools
import random

import pytest

from stillframe import Conflict
from stillframe._merge.alignment import aligned_changes, follow
from stillframe._sources.files.rdf.merge_rules import RdfRules
from stillframe._sources.merge_rules import merge_rules_of
from stillframe._values.encoding import decode
from tests.merge.states import Blocks, all_records, rdf_state, restored, reverted

PREFIXES = "@prefix : <http://e/> . @prefix owl: <http://www.w3.org/2002/07/owl#> .\n"


@pytest.fixture(params=["properties", "relationships"])
def read(request, tmp_path):
    blocks, numbers = Blocks(), itertools.count()

    def read(text):
        path = tmp_path / f"{next(numbers)}.ttl"
        path.write_text(PREFIXES + text + " ." * bool(text))
        return rdf_state(blocks, path, links=request.param)

    return read


def axiom(source, note):
    return f'[] a owl:Axiom ; owl:annotatedSource {source} ; :by "me" ; :note "{note}"'


# The text before the reverted version, after it, now, and after the revert.
MERGES = [
    (
        "[] :dose 5; :note 1",
        "[] :dose 500; :note 1",
        "[] :dose 500; :note 2",
        "[] :dose 5; :note 2",
    ),
    (":a :p 0, 3", ":a :p 0", ":a :p 0, 1", ":a :p 0, 1, 3"),
    ("", ":a :p 1", ":a :p 1, 2", ":a :p 2"),
    (":a :q 0", ":a :q 0; :p 1", ":a :q 0; :p 1, 2", ":a :q 0; :p 2"),
    (":a a :A, :B", ":a a :A, :B, :C", ":a a :A, :C", ":a a :A"),
    (":a :p 1", ":a :p 2", ":a :p 1, 3", ":a :p 1, 3"),
    (":a :p :b", ":a :p :c", ":a :p :c. :d :p :c", ":a :p :b. :d :p :c"),
    (":a :p [:v 1]", ":a :q 1", ":a :q 1; :p [:v 1]", ":a :p [:v 1]"),
    (":a :p []", ":a :q 1", ":a :q 1, 2", ":a :p []; :q 2"),
    (
        ":a :p [:k 1; :v 1], [:k 2; :v 2]",
        ":a :p [:k 1; :v 8], [:k 2; :v 2]",
        ":a :p [:k 1; :v 8; :w 0], [:k 2; :v 9]",
        ":a :p [:k 1; :v 1; :w 0], [:k 2; :v 9]",
    ),
    (
        ":a :p [:x [:v 1; :w 1]; :y 1]",
        ":a :p [:x [:v 2; :w 1]; :y 1]",
        ":a :p [:x [:v 2; :w 2]; :y 2]",
        ":a :p [:x [:v 1; :w 2]; :y 2]",
    ),
    (":a :p (0 1 2 3)", ":a :p (1 2 3)", ":a :p (1 2 4 5)", ":a :p (0 1 2 4 5)"),
    (":a :p (1 2 3)", ":a :p (1 9 2 3)", ":a :p (1 9 2 3 4)", ":a :p (1 2 3 4)"),
    (":a :p [:v 1], [:v 1]", ":a :p [:v 1]", ":a :p [:v 1]; :q 1", ":a :p [:v 1], [:v 1]; :q 1"),
    (":a :q 1", ":a :q 1; :p [:v 1]", ":a :q 1; :p [:v 1], [:v 1]", ":a :q 1; :p [:v 1]"),
    (
        ":a :p _:x. :b :p _:x. _:x :v 1; :n _:y. _:y :n _:x",
        ":a :p _:x. :b :p _:x. _:x :v 2; :n _:y. _:y :n _:x",
        ":a :p _:x. :b :p _:x. _:x :v 2; :n _:y. _:y :n _:x; :w 1",
        ":a :p _:x. :b :p _:x. _:x :v 1; :n _:y. _:y :n _:x; :w 1",
    ),
    (':a :p "_:b"', ':a :p "_:b", [:v 1]', ':a :p "_:b", "_:c", [:v 1]', ':a :p "_:b", "_:c"'),
    (axiom(":a", 1), axiom(":b", 2), axiom(":c", 3), f"{axiom(':a', 1)}. {axiom(':c', 3)}"),
]


@pytest.mark.parametrize(("before", "after", "now", "wanted"), MERGES)
def test_changes_that_go_together_are_all_made(read, before, after, now, wanted):
    before, after, now, wanted = map(read, (before, after, now, wanted))
    assert reverted(before, after, now).state == wanted.holding.state
    assert reverted(now, after, before).state == wanted.holding.state


CONFLICTS = [
    (":a :p 1", ":a :p 2", ":a :p 3", "both edited"),
    (":a :p :b", ":a :p :c", ":a :p :d", "both edited"),
    (":a :p 1", ":a :p 2", "", "edited and removed"),
    (":a :p [:v 1; :k 0]", ":a :p [:v 2; :k 0]", ":a :p [:v 3; :k 0]", "both edited"),
    (":a :p [:v 1]", ":a :p 2", ":a :p 3", "both edited"),
    ("", ":a :p [:v 1]", ":a :p [:v 1; :w [:x 1]]", "edited and removed"),
    (":a :p [:v 1]", ":a :p [:v 2]", "", "edited and removed"),
    ("", ":a a :T", ":a a :T; :p [:v 1]", "edited and removed"),
    (":a :p (1 3)", ":a :p (1 2 3)", ":a :p (1 2)", "edited and removed"),
    (":a :p (2 3 4 1)", ":a :p (1 2 3 4)", ":a :p (2 3 4)", "both edited"),
    ("[] :v 1; :w 1", "[] :v 2; :w 2", "[] :v 3; :w 3", "cannot tell which record"),
    (
        ":a :p [:v 1; :w 1], [:v 2; :w 1]",
        ":a :p [:v 1; :w 1], [:v 1; :w 1]",
        ":a :p [:v 1; :w 1], [:v 1; :w 2]",
        "cannot tell which record",
    ),
]


@pytest.mark.parametrize(("before", "after", "now", "kind"), CONFLICTS)
def test_a_conflict_is_settled_for_ours_or_theirs_whole(read, before, after, now, kind):
    before, after, now = map(read, (before, after, now))
    with pytest.raises(Conflict) as caught:
        reverted(before, after, now)

    (conflict,) = caught.value.details
    assert conflict.kind == kind
    assert reverted(before, after, now, "keep").state == now.holding.state
    resolve = [conflict.to_json() | {"choice": "take"}]
    assert reverted(before, after, now, resolve=resolve).state == before.holding.state


@pytest.mark.parametrize(
    ("policy", "objects"), [("p=max", "10"), (":p=min", "9"), ("p=union", "9, 10")]
)
def test_a_predicate_has_a_policy_of_its_own(read, policy, objects):
    states = (read(f":a :p {it}") for it in (10, 2, 9))
    assert reverted(*states, policy).state == read(f":a :p {objects}").holding.state


def test_an_edited_blank_node_is_one_pair(read):
    before, after = read("[] :dose 5; :note 1"), read("[] :dose 500; :note 1")
    ((old, new),) = reverted(before, after, after).merged.changes
    assert [old.key, new.key] == [next(it.keys("entities")) for it in (after, before)]


def test_a_restored_subject_brings_its_blank_nodes_and_nothing_else(read):
    old, now = read(":a :p [:q [:v 1]]; :r :b. :b :p [:v 2]"), read(":b :p [:v 3]")
    wanted = read(":a :p [:q [:v 1]]; :r :b. :b :p [:v 3]")
    assert restored(old, now, only="http://e/a").state == wanted.holding.state
    assert restored(now, old, only="http://e/b").state == wanted.holding.state


def test_only_the_chosen_predicate_is_put_back(read):
    old, now = (
        read(":a :p 1; :q 1; :r [:p 1; :q 1; :k 0]"),
        read(":a :p 2; :q 2; :r [:p 2; :q 2; :k 0]"),
    )
    wanted = read(":a :p 1; :q 2; :r [:p 1; :q 2; :k 0]")
    assert restored(old, now, field="http://e/p").state == wanted.holding.state


def test_a_diff_and_a_history_can_follow_an_edited_blank_node(read):
    old, new = read(":a :p [:v 1; :x [:w 1]]"), read(":a :p [:v 2; :x [:w 1]]")
    rules = merge_rules_of(old, new)

    (change,) = aligned_changes(old, new, "entities", rules, pairs_blank_nodes=True)
    before, after = (decode(it)["properties"] for it in (change.old, change.new))
    assert [name for name in before if before[name] != after[name]] == ["http://e/v"]
    assert follow(old, new, "entities", change.old_key, rules) == change.new_key
    assert not list(aligned_changes(old, new, "relationships", rules, pairs_blank_nodes=True))
    assert change.old_key in {it.key for it in aligned_changes(old, new, "entities") if not it.new}


@pytest.mark.long
def test_a_long_list_is_no_deep_recursion(read):
    items = list(map(str, range(1500)))
    lists = (["-1", *items], items, [*items, "-2"], ["-1", *items, "-2"])
    before, after, now, wanted = (read(f":a :p ({' '.join(it)})") for it in lists)
    assert reverted(before, after, now).state == wanted.holding.state


@pytest.mark.parametrize("seed", range(40))
def test_edits_to_different_fields_of_nested_blank_nodes_never_conflict(read, seed):
    """Each node has a true identity, which its two fields `k` and `l` show but no label does."""
    rng, fresh = random.Random(seed), itertools.count(100)
    parents = {node: rng.choice([":a", ":b", None, *range(node)]) for node in range(10)}
    first = {(node, field): next(fresh) for node in parents for field in "uv"}
    first |= {(subject, "u"): 0 for subject in (":a", ":b")}

    def text(values):
        def term(node):
            return node if type(node) is str else f"_:n{node}"

        lines = [f"{term(node)} :{field} {value}" for (node, field), value in values.items()]
        lines += [f"{term(node)} :k {node}; :l {node}; :m {node}" for node in parents]
        lines += [f"{term(it)} :has {term(node)}" for node, it in parents.items() if it is not None]
        rng.shuffle(lines)
        return ". ".join(lines)

    places = rng.sample(sorted(first, key=str), 6)
    bad, later = ({place: next(fresh) for place in part} for part in (places[:3], places[3:]))
    versions = (first, first | bad, first | bad | later, first | later)
    before, after, now, wanted = (read(text(it)) for it in versions)
    assert reverted(before, after, now).state == wanted.holding.state


def random_triples(rng, count):
    subjects = [":a", ":b", *(f"_:n{number}" for number in range(5))]
    objects = [*subjects, "1", "2", "3"]
    predicates = [":p", ":q", "a"]
    return {
        f"{rng.choice(subjects)} {rng.choice(predicates)} {rng.choice(objects)}"
        for _ in range(count)
    }


@pytest.mark.long
def test_any_graph_merges_to_what_reading_its_triples_gives(read):
    for seed in range(60):
        rng = random.Random(seed)
        base = random_triples(rng, 7)
        sides = [
            set(rng.sample(sorted(base), len(base) - 1)) | random_triples(rng, 1) for _ in "ab"
        ]
        before, now, after = (read(". ".join(sorted(it))) for it in (*sides, base))
        assert reverted(before, after, after).state == before.holding.state, seed

        for choice in ("keep", "take"):
            result = reverted(before, after, now, choice)
            triples = (
                it for each in all_records(result.reader) for it in RdfRules().statements(each)
            )
            assert result.state == read(". ".join(map(" ".join, triples))).holding.state, seed
