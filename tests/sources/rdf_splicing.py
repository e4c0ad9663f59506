"""Splicing RDF with no repository, and checking the result with rdflib."""

import difflib
import logging
import re
import warnings
from collections import Counter, defaultdict
from itertools import islice

import rdflib

from stillframe._records.record import RecordChange
from stillframe._sources import registry
from stillframe._sources.files.splicing import SpliceRequest
from tests.sources.files import inputs, read, save_file

FORMATS = {
    "nt": "ntriples",
    "nq": "nquads",
    "ttl": "turtle",
    "trig": "trig",
    "rdf": "rdfxml",
    "owl": "rdfxml",
    "jsonld": "jsonld",
}
_RDFLIB_FORMATS = {"ntriples": "nt", "rdfxml": "xml", "jsonld": "json-ld"}
_REFINEMENTS = 6


def changes_between(present, wanted):
    old, new = ({(it.collection, it.key): it for it in each.items} for each in (present, wanted))
    pairs = (RecordChange(old.get(key), new.get(key)) for key in sorted(old.keys() | new.keys()))
    return [it for it in pairs if not (it.old and it.new) or it.old.value != it.new.value]


def applied(content, edits):
    pieces, position = [], 0
    for start, end, text in edits:
        assert position <= start <= end
        pieces += (content[position:start], text)
        position = end
    return b"".join((*pieces, content[position:]))


def saved(folder, name, content, suffix):
    (folder / name).mkdir(exist_ok=True)
    return save_file(folder / name, content, f"graph.{suffix}")


def spliced(folder, suffix, present, wanted, earlier=(), *, pair=list, **options):
    """The bytes of `present`, spliced so that they hold the graph of the text `wanted`."""
    format = FORMATS[suffix]
    path = saved(folder, "present", present, suffix)
    now = read(path, format, **options)
    goal = read(saved(folder, "wanted", wanted, suffix), format, **options)
    request = SpliceRequest(
        files=inputs(path),
        changes=pair(changes_between(now, goal)),
        earlier=[inputs(saved(folder, f"v{n}", it, suffix)) for n, it in enumerate(earlier)],
        options=options,
        layout=now.layout,
    )
    edits = registry.format_named(format).splice(request)

    result = applied(path.read_bytes(), edits.get(path.name, ()))
    assert read(saved(folder, "result", result, suffix), format, **options).state == goal.state
    return result


def version(text, first, second):
    """One version of a text in which `«old¦new»` is the first edit and `‹old¦new›` the second."""
    text = re.sub("«(.*?)¦(.*?)»", lambda found: found[1 + first], text, flags=re.DOTALL)
    return re.sub("‹(.*?)¦(.*?)›", lambda found: found[1 + second], text, flags=re.DOTALL)


def assert_exact_undo(folder, suffix, text, *, encode=str.encode, sides=(0, 1), originals=2):
    """Taking back the first edit leaves only the second. So does taking back its opposite."""
    for before in sides:
        a, b, c, expected = (
            encode(version(text, *edits))
            for edits in ((before, 0), (1 - before, 0), (1 - before, 1), (before, 1))
        )
        result = spliced(folder, suffix, c, expected, [a, b][:originals])
        assert result == expected, _difference(expected, result)
        if len(sides) > 1:
            # With no originals, the spelling is unknown, but the graph must still be right.
            spliced(folder, suffix, c, expected)


def _difference(expected, result):
    sides = (it.decode(errors="replace").splitlines(keepends=True) for it in (expected, result))
    return "".join(islice(difflib.unified_diff(*sides, "expected", "result"), 60))


def _without_string_type(term):
    is_typed = isinstance(term, rdflib.Literal) and term.datatype == rdflib.XSD.string
    return rdflib.Literal(str(term)) if is_typed else term


def rdflib_view(content, suffix):
    """The quads that rdflib reads, with each blank node named after its surroundings."""
    dataset, format = rdflib.Dataset(), FORMATS[suffix]
    logging.getLogger("rdflib.term").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        dataset.parse(data=content, format=_RDFLIB_FORMATS.get(format, format), publicID="urn:b:")
        quads = {tuple(map(_without_string_type, quad)) for quad in dataset.quads()}

    colours = {}

    def coloured(quad):
        return tuple(colours.get(it, 0) if isinstance(it, rdflib.BNode) else it for it in quad)

    for _ in range(_REFINEMENTS):
        around = defaultdict(list)
        for quad in quads:
            for place, term in enumerate(quad):
                if isinstance(term, rdflib.BNode):
                    around[term].append(hash((place, coloured(quad))))
        colours = {node: hash(tuple(sorted(seen))) for node, seen in around.items()}
    return Counter(map(coloured, quads))
