"""`merge-file` on a 2 MB Turtle file, as a whole command."""

import tempfile
from pathlib import Path

from benchmarks.commands import stillframe
from benchmarks.measure import Row, check

_CLASSES = 8_400
_EDITS = 20
_REPEATS = 3
_HEADER = """\
@prefix ex: <http://example.org/ontology#> .
@prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
"""
_RESTRICTION = """ ,
        [ a owl:Restriction ; owl:onProperty ex:partOf ; owl:someValuesFrom ex:Class{} ]"""


def run(scale: float) -> list[Row]:
    """Each side edits 20 classes: other ones, or the same lines of the same ones."""
    count = max(int(_CLASSES * scale), 2 * _EDITS)
    ours = range(0, count, count // _EDITS)
    rows = []
    for label, theirs in (("lines apart", range(1, count, ours.step)), ("lines clash", ours)):
        with tempfile.TemporaryDirectory() as place:
            folder = Path(place)
            sides = {"base.ttl": ((), ()), "ours.ttl": (ours, ()), "theirs.ttl": ((), theirs)}
            for name, edits in sides.items():
                (folder / name).write_text(turtle(count, *edits))

            arguments = ("merge-file", *sides, "--output", "merged.ttl")
            seconds = [stillframe(folder, *arguments).seconds for _ in range(_REPEATS)]
            result = (folder / "merged.ttl").read_text()
            check(result == turtle(count, ours, theirs), "the merged file")
            name = f"`merge-file`, {len(result) / 1e6:.1f} MB of Turtle, {label}"
            rows.append(Row(name, seconds, max_value=2))
    return rows


def turtle(count: int, relabelled, reranked) -> str:
    classes = (
        f"\nex:Class{n} a owl:Class ;\n"
        f'    rdfs:label "{"Renamed" if n in relabelled else "Class"} {n}"@en ;'
        f" ex:rank {n + (n in reranked)} ;\n"
        f'    rdfs:comment "The things of kind {n}, which are told from the others by what they'
        ' are a part of."@en ;\n'
        f"    rdfs:subClassOf ex:Class{n // 2}{_RESTRICTION.format(n // 3) * (n % 5 == 0)} .\n"
        for n in range(count)
    )
    return _HEADER + "".join(classes)
