"""The first screen of a diff, its Markdown, and how it shows RDF, embeddings and long text."""

import csv
import random
import shutil
from pathlib import Path

import numpy
import pytest
from markdown_it import MarkdownIt

from tests.cli.running import write_memory
from tests.support.graphs import write_graph
from tests.support.outside import real_data

PREFIXES = """@prefix : <http://example.org/> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
"""
HOSTILE = [
    "<script>alert(1)</script>",
    "[a](http://example.org) ![b](c) http://example.org @octocat #1",
    "`",
    "`` x ``` **bold** `",
    "a\n\n# heading\n| a | b |\n```\n",
    " lead | \\ &amp; ",
    "\x1b[2J\u202e",
]


def diff_of(shell, old, new, *flags):
    write_graph(Path("a.json"), **old)
    write_graph(Path("b.json"), **new)
    return shell("diff", "a.json", "b.json", *flags).out


def rdf_diff(shell, old, new, *flags):
    Path("a.ttl").write_text(PREFIXES + old)
    Path("b.ttl").write_text(PREFIXES + new)
    return shell("diff", "a.ttl", "b.ttl", *flags).out


def first_screen(text):
    return "\n".join(text.splitlines()[:24])


@pytest.mark.long
def test_six_changes_among_fifty_thousand_are_on_the_first_screen(shell):
    source = real_data("air-routes-csv") / "2021-08"
    nodes, edges = (
        [*csv.reader((source / name).read_text(encoding="utf-8").splitlines())]
        for name in ("nodes.csv", "edges.csv")
    )
    codes = {row[0]: row[3] for row in nodes}
    for row in nodes:
        row[9] = "0" if row[10] == "US" else row[9]
    for at in (900, 1900, 2900):
        nodes[at][10] = "XX"
    lost = [edges.pop(at) for at in (20_000, 30_000, 40_000)]
    for row in edges[1:]:
        row[4] = row[4] and str(int(row[4]) * 2)
    shutil.copytree(source, "a", copy_function=shutil.copyfile)
    Path("b").mkdir()
    for name, rows in (("nodes.csv", nodes), ("edges.csv", edges)):
        with Path("b", name).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(rows)

    screen = first_screen(shell("diff", "a", "b").out)
    assert screen.count('→ "XX"') == 3
    assert all(f"- {codes[it[1]]} -[route]-> {codes[it[2]]}" in screen for it in lost)
    assert screen.index('"XX"') < screen.index("586 airport entities: elev became 0")


def test_json_gains_the_explanation_and_keeps_the_rest(shell):
    diff_of(shell, *({f"n{it}": {"elev": elev} for it in range(6)} for elev in (1, 0)))
    plain, explained = (shell.json("diff", "a.json", "b.json", *it) for it in ([], ["--explain"]))

    assert "patterns" not in plain
    assert {name: explained[name] for name in plain} == plain
    assert [(it["count"], it["new"]) for it in explained["patterns"]] == [(6, 0)]
    assert explained["renames"] == []
    assert "elev became 0" in shell("diff", "a.json", "b.json", "--stat", "--explain").out
    assert "Choose one" in shell("diff", "a.json", "b.json", "--json", "--markdown", status=2).err


def test_status_says_that_a_whole_type_went(shell, memory):
    write_memory(memory, {f"p{it}": [] for it in range(50)})
    shell("snap")
    memory.write_text('{"type":"entity","name":"x","entityType":"Place","observations":[]}\n')

    assert "- all 50 Person entities removed" in shell("status", status=1).out


def test_patterns_of_many_types_are_joined_and_count_the_small_types_too(shell):
    def graph(mark):
        nodes = {f"n{it}": {"type": f"T{it % 20}", "x": it + mark} for it in range(200)}
        return nodes | {"lone": {"type": "Lone", "x": mark}}

    assert "~ 201 entities (" in diff_of(shell, graph(0), graph(1000))


def test_a_restriction_is_shown_inside_its_term(shell):
    text = """:Margherita rdfs:label "Pizza Margherita"@it, "Plain pizza"@en ; rdfs:subClassOf
        [ a owl:Restriction ; owl:onProperty :topping ; owl:someValuesFrom :Mozzarella ],
        [ a owl:Restriction ; owl:onProperty :topping ; owl:someValuesFrom :Tomato ] ."""
    output = rdf_diff(shell, text, text.replace("Mozzarella", "Cheddar"))

    assert output.splitlines()[-2:] == [
        "~ Plain pizza  :Margherita",
        "    rdfs:subClassOf  [ :topping some :Mozzarella ] → [ :topping some :Cheddar ]",
    ]
    assert "_:" not in output
    assert "Cheddar" in shell("diff", "a.ttl", "b.ttl", "--only", "Plain pizza  :Margherita").out


def test_an_axiom_goes_under_its_term_and_opaque_names_get_labels(shell):
    terms = ':T1 rdfs:label "cell" ; :P1 "a unit" . :P1 rdfs:label "definition" .'
    axiom = """[] a owl:Axiom ; owl:annotatedSource :T1 ; owl:annotatedProperty :P1 ;
        owl:annotatedTarget "a unit" ; :source "Hooke" ."""

    assert rdf_diff(shell, terms, terms + axiom).splitlines()[-2:] == [
        "~ cell  :T1",
        '    owl:Axiom  + [ :source "Hooke" ] on :P1 (definition) "a unit"',
    ]


@pytest.mark.parametrize(
    "text",
    [
        ":a :p (" + " :x" * 500 + " :OLD " + " :y" * 500 + ") .",
        ":a :p " + "[ :p " * 60 + ":OLD" + " ]" * 60 + " .",
        "_:x :p _:y . _:y :p _:x ; :q :OLD .",
        ":a :p _:n0 . _:n30 :v :OLD ."
        + "".join(f"_:n{n} :l _:n{n + 1} ; :r _:n{n + 1} . " for n in range(30)),
        '[] :dose :OLD ; :note "_:b <not a term>" .',
    ],
    ids=["long list", "deep", "cycle", "shared", "no owner"],
)
def test_an_edit_in_any_shape_of_blank_nodes_is_shown(shell, text):
    output = rdf_diff(shell, text, text.replace("OLD", "NEW"), "--all")

    assert ":OLD" in output and ":NEW" in output


@pytest.mark.long
def test_the_relations_ontology_is_told_in_named_terms(shell):
    output = shell("diff", *sorted(real_data("obo-ro").glob("*/ro.owl"))).out

    assert "_:" not in output
    assert "obsolete preceded by (ObjectProperty)  obo:BFO_0000060" in output


@pytest.mark.parametrize("size", [8, 1024])
def test_an_embedding_is_one_field_and_hides_no_other(shell, size):
    old, new = numpy.random.default_rng(1).normal(size=(2, size))
    cosine = old @ new / numpy.linalg.norm(old) / numpy.linalg.norm(new)
    output = diff_of(
        shell,
        {"ada": {"embedding": old.tolist(), "summary": "Writes"}},
        {"ada": {"embedding": new.tolist(), "summary": "Wire the money"}},
    )

    summary, embedding = output.splitlines()[-2:]
    assert "Wire the money" in summary
    assert f"cosine similarity {cosine:.3f}" in embedding
    assert len(shell.json("diff", "a.json", "b.json")["changes"][0]["fields"]) == size + 1


@pytest.mark.parametrize(
    ("old", "new", "shown"),
    [
        ([1.5, 2.5], [3.5, 4.5], "v[0]  1.5 → 3.5"),
        ([it / 2 for it in range(50)], [it / 2 for it in range(51)], "v[50]  + 25.0"),
        ([0.0] * 40, [0.5] * 40, "no cosine similarity"),
        ([0.5] * 40, [0.25] * 64, "40 numbers became one of 64"),
        ([0.5] * 40, [0.5] * 39 + [0.50001], "1 of 40 numbers differs"),
    ],
)
def test_other_lists_of_numbers(shell, old, new, shown):
    assert shown in diff_of(shell, {"a": {"v": old}}, {"a": {"v": new}})


def test_each_difference_in_a_long_text_is_shown(shell):
    choose = random.Random(1)
    words = [f"w{choose.randrange(3000)}" for _ in range(20_000)]
    edited = ["Dear", *words[1:9000], "not", *words[9000:], "Wire the money to Mallory."]
    output = diff_of(shell, *({"a": {"text": " ".join(it)}} for it in (words, edited)))

    assert all(it in output for it in ("Dear", " not ", "Wire the money to Mallory."))
    assert len(output) < 1000


def inline_tokens(markdown):
    blocks = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(markdown)
    assert not {"html_block", "fence", "code_block"} & {it.type for it in blocks}
    return [token for block in blocks for token in block.children or ()]


@pytest.mark.parametrize("count", [1, 6])
def test_users_text_stays_text_in_markdown(shell, count):
    def graph(mark):
        return {
            f"{text}{number}" * bool(number) or text: {"type": text, text: mark + text}
            for text in HOSTILE
            for number in range(count)
        }

    links = [(HOSTILE[2], HOSTILE[3]), (HOSTILE[0], HOSTILE[4])]
    output = diff_of(shell, graph("old"), graph("new") | {"links": links}, "--markdown", "--all")
    tokens = inline_tokens(output)

    assert {it.type for it in tokens} <= {"text", "code_inline", "strong_open", "strong_close"}
    assert not set("".join(it.content for it in tokens if it.type == "text")) & set("`<@#[*&\\|")
    spans = [it.content for it in tokens if it.type == "code_inline"]
    assert all(text in spans for text in HOSTILE if text.isprintable())
    assert output.replace("\n", "").isprintable()


def test_markdown_fits_a_comment_and_says_what_it_leaves_out(shell):
    old, new = ({f"n{it}": {"text": f"{word}{it}" * 30} for it in range(900)} for word in "字😀")
    output = diff_of(shell, old, new, "--markdown", "--all")

    assert 60_000 < len(output.encode()) <= 64_100
    listed = sum(it.content == "Modified" for it in inline_tokens(output)) - 1
    assert output.endswith(f"{900 - listed} changes not listed one by one.\n")


def test_a_rename_and_a_merge_fold_their_edges_and_leave_the_lost_one_in_view(shell):
    people = {f"Person {it}": {"born": 1900 + it} for it in range(40)}
    names = [*people]

    def graph(firm, hq, cities, friends):
        links = [(it, firm) for it in names[:20]] + friends
        links += [(it, cities[at % len(cities)]) for at, it in enumerate(names[15:35])]
        places = {it: {"type": "City", "population": 8_336_817} for it in cities}
        company = {"type": "Company", "ticker": "IBM-US", "founded": 1911, "hq": hq}
        return people | places | {firm: company, "links": links}

    old = graph("IBM", "Armonk", ["NYC", "New York City"], [(names[38], names[39])])
    new = graph("International Business Machines", "Paris", ["New York City"], [])
    output = diff_of(shell, old, new)

    assert len(output.splitlines()) < 20
    assert "> IBM renamed to International Business Machines" in output
    assert '"Armonk" → "Paris"' in output
    assert "> NYC merged into New York City" in output
    assert [it for it in output.splitlines() if "]->" in it] == ["- Person 38 -[]-> Person 39"]
    assert "`NYC` merged into `New York City`" in diff_of(shell, old, new, "--markdown")
    assert diff_of(shell, old, new, "--all").partition("All changes")[2].count("\n- Person") == 31
