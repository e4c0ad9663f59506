"""Each value merges by what it is."""

import pytest

import stillframe
from stillframe import Conflict, Vector
from stillframe._merge.conflicts import MergeConflict
from tests.merge.states import Blocks, node, reverted, state

ABSENT = MergeConflict.ABSENT


def merged(name, values, *on_conflict, format="csv"):
    """The field after a revert, given it before the reverted version, after it, and now."""
    blocks = Blocks()
    nodes = (node("a", **({} if it is ABSENT else {name: it})) for it in values)
    result = reverted(*(state(blocks, [it], format=format) for it in nodes), *on_conflict)
    return result.reader.get("entities", "a")["properties"].get(name, ABSENT)


@pytest.mark.parametrize(
    ("format", "name", "before", "after", "now", "wanted"),
    [
        ("mcp-memory", "observations", [*"abc"], [*"bc"], [*"bca"], [*"bca"]),
        ("mcp-memory", "observations", [*"abc"], [*"c"], [*"cad"], [*"bcad"]),
        ("mcp-memory", "observations", ABSENT, ["wrong"], ["wrong", "right"], ["right"]),
        ("csv", "tags", [*"xy"], [*"y"], [*"zyx"], [*"zyx"]),
        ("csv", "tags", [*"axb"], [*"ayb"], [*"bza"], [*"bzax"]),
        ("csv", "text", "a\nb\nc", "A\nb\nc", "A\nb\nc\nd\n", "a\nb\nc\nd\n"),
        ("csv", "text", "a\r\nb", "A\r\nb", "A\r\nB", "a\r\nB"),
        ("csv", "text", "a", "a\nwrong", "a\nwrong\nright", "a\nright"),
        ("lightrag", "source_id", "a", "a<SEP>b", "c<SEP>b<SEP>a", "c<SEP>a"),
        ("graphml", "source_id", "a<SEP>b", "b", "b<SEP>c", "a<SEP>b<SEP>c"),
        ("neo4j", "source_id", ABSENT, "a", "a<SEP>b", "b"),
        ("csv", "map", {"x": 1, "y": 1}, {"x": 2, "y": 1}, {"x": 2}, {"x": 1}),
        ("csv", "map", {"x": None}, {}, {"y": None}, {"x": None, "y": None}),
        (
            "csv",
            "rows",
            [{"id": 1, "x": 1}, {"id": 2, "x": 1}],
            [{"id": 1, "x": 2}, {"id": 2, "x": 2}],
            [{"id": 1, "x": 2}, {"id": 2, "x": 2, "y": 0}],
            [{"id": 1, "x": 1}, {"id": 2, "x": 1, "y": 0}],
        ),
    ],
)
def test_changes_that_go_together(format, name, before, after, now, wanted):
    assert merged(name, (before, after, now), format=format) == wanted


@pytest.mark.parametrize(
    ("format", "name", "before", "after", "now"),
    [
        ("csv", "xyz", [1, 1, 2], [0, 1, 1], [1, 1, 0]),
        ("csv", "line", [[0, 1], [2, 3]], [[9, 1], [2, 3]], [[9, 1], [2, 3.5]]),
        ("csv", "embedding", [1.0, 1.0], [0.0, 1.0], [0.0, 2.0]),
        ("csv", "n", 1, 2, True),
        ("csv", "n", None, 2, ABSENT),
        ("csv", "text", "a b", "A b", "A B"),
        ("csv", "text", "a\nb", "a\nB", "a\nC"),
        ("csv", "text", "a\nb\nc", "a\nc", "a\nB\nc"),
        ("csv", "steps", [*"bcda"], [*"abcd"], [*"bcd"]),
        ("csv", "source_id", "a", "a<SEP>b", "a<SEP>b<SEP>c"),
        ("lightrag", "description", "a", "a<SEP>b", "a summary of both"),
        ("mcp-memory", "observations", ["tea"], ["coffee"], ["juice"]),
    ],
)
def test_changes_that_clash(format, name, before, after, now):
    values = (before, after, now)
    with pytest.raises(Conflict) as caught:
        merged(name, values, format=format)

    (conflict,) = caught.value.details
    assert (conflict.path, conflict.theirs, conflict.base, conflict.ours) == (
        f"properties.{name}",
        *values,
    )
    assert [merged(name, values, it, format=format) for it in ("take", "keep")] == [before, now]


@pytest.mark.parametrize(
    ("before", "after", "now", "wanted"),
    [
        ("AB", "ABC", "AC", "A"),
        ("A", "AB", "ABC", "AC"),
        ("AB", "A", "", "B"),
        ("A", "AB", "B", ""),
    ],
)
def test_labels_are_a_set_with_one_spelling(before, after, now, wanted):
    blocks = Blocks()
    *states, wanted = (state(blocks, [node("a", labels=it)]) for it in (before, after, now, wanted))
    assert reverted(*states).state == wanted.holding.state


def test_two_replacements_of_a_type_conflict():
    blocks = Blocks()
    with pytest.raises(Conflict, match="type was changed later"):
        reverted(*(state(blocks, [node("a", labels=it)]) for it in "ABC"))


def atom_after_revert(*updates, **options):
    with stillframe.open(":memory:") as repo:
        with repo.edit() as tx:
            tx.memory.add(id="a", **updates[0])
        for fields in updates[1:]:
            with repo.edit() as tx:
                tx.memory.update("a", **fields)
        done = repo.revert("head~1", **options)
        return repo.at().records.get("atoms", "a"), done.warnings


def embedded(content, number):
    return {"content": content, "embedding": Vector.of([number]), "embedding_model": "m"}


def test_an_embedding_follows_its_text():
    old, wrong = embedded("old", 1), embedded("wrong", 2)
    assert atom_after_revert(old, wrong, {"embedding": [3.0]}) == (old, ())
    assert atom_after_revert(old, wrong, embedded("new", 3), on_conflict="take")[0] == old

    atom, _ = atom_after_revert(old, wrong | {"tags": "t"}, {"metadata": {"n": 1}}, field="content")
    assert atom == old | {"tags": {"t": 1.0}, "metadata": {"n": 1}}


def test_an_embedding_of_neither_text_is_removed_with_a_warning():
    atom, (warning,) = atom_after_revert(
        embedded("a\nb", 1), embedded("A\nb", 2), embedded("A\nB", 3)
    )
    assert atom == {"content": "a\nB"}
    assert "Embeddings that were removed" in warning


def test_a_vector_among_properties_follows_the_field_that_it_is_named_after():
    blocks = Blocks()

    def states(*rows):
        return [state(blocks, [node("a", fact=text, fact_embedding=[n])]) for text, n in rows]

    before, after, now = states(("old", 1.0), ("wrong", 2.0), ("wrong", 2.5))
    assert reverted(before, after, now).state == before.holding.state

    *merging, wanted = states(("a\nb", 1.0), ("A\nb", 2.0), ("A\nB", 3.0), ("a\nB", 3.0))
    result = reverted(*merging)
    assert result.state == wanted.holding.state
    assert "approximate" in result.merged.warnings[0]
