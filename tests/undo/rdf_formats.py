"""The test's own writers of the six RDF syntaxes, and a reader that uses rdflib."""

import json
import warnings
from collections import defaultdict
from xml.sax.saxutils import escape

import rdflib

from tests.undo.graphs import LISTS, NODE_FIELDS, SETS, Record, Shape
from tests.undo.json_formats import json_text
from tests.undo.property_formats import Format, plain_fields, xml_text

EX = "http://example.org/"
RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
INTEGER = "http://www.w3.org/2001/XMLSchema#integer"


class Rdf(Format):
    """`steps` is an RDF list, `knows` links to other resources, and an edge is a blank node."""

    has_graphs = False

    def __init__(self, name, suffix, rdflib_name):
        self.name, self.source, self._rdflib_name = name, f"graph.{suffix}", rdflib_name
        self.has_graphs = name in ("nquads", "trig")

    def shape(self, chance):
        fields = ("labels", *NODE_FIELDS, "tags", "knows", "steps")
        return Shape(fields, max_labels=3, is_rdf=True, has_comments=self.name != "jsonld")

    def write(self, version, shape):
        """A subclass gets comments, and trees of `(record, [(name, values)])`."""
        blanks = version.in_order(nodes=False)

        def tree(record):
            fields = plain_fields(record, version, shape).items()
            pairs = [(name, it if name in SETS else [it]) for name, it in fields]
            below = [tree(it) for it in blanks if record.is_node and it.ends == record.place]
            return record, pairs + ([("dose", below)] if below else [])

        items = [
            it if isinstance(it, str) else tree(it) for it in version.with_comments(nodes=True)
        ]
        items += [tree(it) for it in blanks if not it.ends]
        return {self.source: self.text(items, version.style)}

    def graph_of(self, record):
        is_named = self.has_graphs and record.place[0] and int(record.place[0][1:]) % 2
        return f"{EX}graph" if is_named else None

    def read(self, texts, shape):
        dataset, about = rdflib.Dataset(), defaultdict(lambda: defaultdict(list))
        graphs = defaultdict(set)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)
            dataset.parse(data=texts[self.source], format=self._rdflib_name)
            for subject, predicate, value, graph in dataset.quads():
                name = str(predicate).removeprefix(EX).removeprefix(RDF)
                about[subject]["labels" if name == "type" else name].append(value)
                graphs[subject].add(str(graph) if str(graph).startswith(EX) else None)

        found = []

        def plain(term):
            if term == rdflib.RDF.nil:
                return ()
            if isinstance(term, rdflib.BNode):
                cell = about.pop(term)
                (first,), (rest,) = cell["first"], cell["rest"]
                return (plain(first), *plain(rest))
            return term.toPython() if isinstance(term, rdflib.Literal) else term.removeprefix(EX)

        def take(subject, place):
            values, fields = about.pop(subject), {}
            for blank in values.pop("dose", ()):
                take(blank, (place[0], "dose", None))
            for name, terms in values.items():
                items = frozenset(map(plain, terms))
                fields[name] = items if name in SETS or len(items) > 1 else min(items)
            record = Record(0, place, {name: it for name, it in fields.items() if it != ()})
            assert graphs[subject] == {self.graph_of(record)}, "a triple is in another graph"
            found.extend([record] if fields else [])

        for subject in [it for it in about if not isinstance(it, rdflib.BNode)]:
            take(subject, (subject.removeprefix(EX),))
        for subject in list(about):
            take(subject, (None, None, None))
        return found


def _quoted(text):
    return json.dumps(text, ensure_ascii=False)


class Lines(Rdf):
    def text(self, items, style):
        lines = []
        for item in items:
            lines += [f"# {item}"] if isinstance(item, str) else self._lines(*item, style)
        return "".join(line + ("\r\n" if style.layout % 2 else "\n") for line in lines)

    def _lines(self, record, pairs, style):
        graph = self.graph_of(record)
        subject, end = self._subject(record, style), f" <{graph}> ." if graph else " ."
        for name, values in pairs[:: -1 if style.layout % 3 == 2 else 1]:
            start = f"{subject} <{RDF}type>" if name == "labels" else f"{subject} <{EX}{name}>"
            for value in values:
                if name == "dose":
                    yield f"{start} {self._subject(value[0], style)}{end}"
                    yield from self._lines(*value, style)
                elif name in LISTS:
                    cells = [*(f"_:{it}s{style.order}" for it in value), f"<{RDF}nil>"]
                    yield f"{start} {cells[0]}{end}"
                    for item, cell, rest in zip(value, cells, cells[1:], strict=False):
                        yield f"{cell} <{RDF}first> {_quoted(item)}{end}"
                        yield f"{cell} <{RDF}rest> {rest}{end}"
                elif name in ("labels", "knows"):
                    yield f"{start} <{EX}{value}>{end}"
                else:
                    suffix = f"^^<{INTEGER}>" if isinstance(value, int) else ""
                    yield f"{start} {_quoted(str(value))}{suffix}{end}"

    def _subject(self, record, style):
        return f"<{EX}{record.place[0]}>" if record.is_node else f"_:b{record.uid + style.order}"


class Turtle(Rdf):
    def text(self, items, style):
        prefix = "ex:" if style.layout % 4 < 3 else ":"
        joint, gap = [(" ;\n    ", "\n\n"), (" ; ", "\n"), (";", " ")][style.layout % 3]
        blocks = defaultdict(str)
        for item in items:
            if isinstance(item, str):
                blocks[None] += f"# {item}\n"
            else:
                record, pairs = item
                subject = prefix + record.place[0] if record.is_node else "[]"
                statement = f"{subject} {self._pairs(pairs, prefix, joint)} .{gap}"
                blocks[self.graph_of(record)] += statement

        named = f"{prefix}graph {{\n{blocks[EX + 'graph']}}}\n" if self.has_graphs else ""
        return f"@prefix {prefix} <{EX}> .\n\n{blocks[None]}{named}"

    def _pairs(self, pairs, prefix, joint):
        def term(name, value):
            if name == "dose":
                return f"[ {self._pairs(value[1], prefix, joint.replace('    ', ' ' * 8))} ]"
            if name in LISTS:
                return f"( {' '.join(map(_quoted, value))} )"
            return prefix + value if name in ("labels", "knows") else _quoted(value)

        return joint.join(
            f"{'a' if name == 'labels' else prefix + name} "
            + ", ".join(term(name, it) for it in values)
            for name, values in pairs
        )


class RdfXml(Rdf):
    def shape(self, chance):
        """Its lists cannot hold literals."""
        fields = ("labels", *NODE_FIELDS, "tags", "knows")
        return Shape(fields, max_labels=3, is_rdf=True, has_comments=True)

    def text(self, items, style):
        lines = [(0, f'<rdf:RDF xmlns:rdf="{RDF}" xmlns:ex="{EX}">')]
        for item in items:
            is_comment = isinstance(item, str)
            lines += [(1, f"<!-- {item} -->")] if is_comment else self._node(*item, 1, style)
        return xml_text([*lines, (0, "</rdf:RDF>")], is_minified=style.layout % 3 == 2)

    def _node(self, record, pairs, depth, style):
        about = f' rdf:about="{EX}{record.place[0]}"' if record.is_node else ""
        yield depth, f"<rdf:Description{about}>"
        yield from self._properties(pairs, depth + 1, style)
        yield depth, "</rdf:Description>"

    def _properties(self, pairs, depth, style):
        for name, value in ((name, it) for name, values in pairs for it in values):
            tag = "rdf:type" if name == "labels" else f"ex:{name}"
            if name == "dose" and style.layout % 2:
                yield depth, f'<{tag} rdf:parseType="Resource">'
                yield from self._properties(value[1], depth + 1, style)
                yield depth, f"</{tag}>"
            elif name == "dose":
                yield depth, f"<{tag}>"
                yield from self._node(*value, depth + 1, style)
                yield depth, f"</{tag}>"
            elif name in ("labels", "knows"):
                yield depth, f'<{tag} rdf:resource="{EX}{value}"/>'
            else:
                kind = f' rdf:datatype="{INTEGER}"' if isinstance(value, int) else ""
                yield depth, f"<{tag}{kind}>{escape(str(value))}</{tag}>"


class JsonLd(Rdf):
    def text(self, items, style):
        context = {"@vocab": EX, "ex": EX, "steps": {"@container": "@list"}}
        graph = [self._node(*it) for it in items]
        return json_text({"@context": context, "@graph": graph}, style.layout)

    def _node(self, record, pairs):
        node = {"@id": f"ex:{record.place[0]}"} if record.is_node else {}
        for name, values in pairs:
            if name == "dose":
                node[name] = [self._node(*it) for it in values]
            elif name == "knows":
                node[name] = [{"@id": f"ex:{it}"} for it in values]
            else:
                node[name.replace("labels", "@type")] = values if name in SETS else values[0]
        return node
