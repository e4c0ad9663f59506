"""Seeded random histories of RDF files, in every syntax."""

import random

import pyoxigraph
import pytest

from stillframe._records.record import RecordChange
from stillframe._sources.files.rdf.syntaxes import SYNTAXES
from tests.sources.rdf_documents import Author, Style, printed
from tests.sources.rdf_splicing import FORMATS, rdflib_view, spliced

pytestmark = pytest.mark.long

SUFFIXES = ["ttl", "trig", "rdf", "jsonld"]
SEEDS = range(25)


def converted(document, suffix, chance):
    """The graph as another tool writes it: flat, shuffled, and with new blank-node labels."""
    syntax = next(it for it in SYNTAXES if it.name == FORMATS[suffix])
    text = printed(document, "trig" if syntax.has_graphs else "ttl", Style())
    quads = list(pyoxigraph.parse(text, pyoxigraph.RdfFormat.TRIG))
    quads.sort(key=lambda _: chance.random())

    labels = {}

    def term(it):
        if type(it) is not pyoxigraph.BlankNode:
            return it
        return labels.setdefault(it, pyoxigraph.BlankNode(f"n{len(labels)}"))

    return pyoxigraph.serialize(
        [pyoxigraph.Quad(*map(term, quad)) for quad in quads], format=syntax.parser_format
    )


def paired_at_random(chance):
    def pair(changes):
        olds, news = [it.old for it in changes], [it.new for it in changes]
        chance.shuffle(news)
        return [RecordChange(*it) for it in zip(olds, news, strict=True)]

    return pair


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_one_edit_is_undone_to_the_byte(tmp_path, suffix):
    for seed in SEEDS:
        chance = random.Random(seed)
        author, style = Author(chance), Style.random(chance)
        document = author.document()
        before, after = (printed(it, suffix, style) for it in (document, author.edited(document)))

        assert spliced(tmp_path, suffix, after, before, [before, after]) == before, seed


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_one_edit_is_undone_in_the_style_that_the_file_has_since_been_given(tmp_path, suffix):
    for seed in SEEDS:
        chance = random.Random(seed)
        author = Author(chance)
        old, new = Style("e", "  "), Style("x", chance.choice(["\t", None]), "\r\n")
        document = author.document()
        edited = author.edited(document)
        earlier = [printed(it, suffix, old) for it in (document, edited)]
        present, expected = (printed(it, suffix, new) for it in (edited, document))

        assert spliced(tmp_path, suffix, present, expected, earlier) == expected, seed


@pytest.mark.parametrize("suffix", [*SUFFIXES, "nt", "nq"])
def test_any_graph_is_reached_whatever_was_done_to_the_files(tmp_path, suffix):
    for seed in SEEDS:
        chance = random.Random(seed)
        author = Author(chance)
        history = [author.document()[:6]]
        for _ in range(8):
            history.append(author.edited(history[-1]))

        def text(document, chance=chance):
            if suffix in ("nt", "nq") or chance.random() < 0.3:
                return converted(document, suffix, chance)
            shuffled = chance.sample(document, len(document))
            return printed(chance.choice([document, shuffled]), suffix, Style.random(chance))

        present, wanted = text(history[-1]), text(history[1])
        earlier = [text(it) for it in history[chance.randrange(2) :][: chance.randrange(3)]]
        links = chance.choice(["properties", "relationships"])
        pair = paired_at_random(chance)

        result = spliced(tmp_path, suffix, present, wanted, earlier, pair=pair, links=links)

        assert rdflib_view(result, suffix) == rdflib_view(wanted, suffix), seed
