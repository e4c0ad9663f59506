"""The test's own writers of tables, edge lists and GraphML, and readers from other libraries.

A format has `shape(chance)`, `write(version, shape)`, which gives texts by file name, and
`read(texts, shape)`, which gives records whose `uid` is unknown.
"""

import csv
import io
from xml.sax.saxutils import escape

import networkx

from tests.undo.graphs import (
    EDGE_FIELDS,
    INTEGERS,
    LISTS,
    NODE_FIELDS,
    POINTS,
    SETS,
    Record,
    Shape,
)

COLLECTIONS = ("tags", "steps", "spot")


class Format:
    """`name` is Stillframe's for it. `source` is the file to capture, or "" for the folder."""

    name = source = ""
    copies_nodes = False

    def options(self, shape):
        return {}


def declared(version, shape, *, nodes):
    """The names of the columns of the nodes or of the edges, in order."""
    names = shape.node_fields if nodes else shape.edge_fields
    return ["code"] * nodes + [it for it in names if it in version.columns]


def plain_fields(record, version, shape):
    """A record's fields in the order of the columns, with lists for sets."""
    names = declared(version, shape, nodes=record.is_node)
    values = {it: record.fields[it] for it in names if it in record.fields}
    return {
        name: sorted(it) if isinstance(it, frozenset) else list(it) if type(it) is tuple else it
        for name, it in values.items()
    }


def records_of(shape, nodes, edges):
    """Return records, given `(id, fields)` and `(source, type, target, id, fields)`."""
    names = {id: fields["code"] for id, fields in nodes}
    assert shape.repeats_ids or len(names) == len(nodes), "two nodes have one id"
    assert shape.keyed or all(id == name for id, name in names.items()), "a node has another id"
    ids = [edge[3] for edge in edges]
    assert not shape.edge_ids or len(set(ids) - {None}) == len(ids), "the edge ids are not unique"

    found = [Record(0, (names[id],), _typed(fields)) for id, fields in nodes]
    for source, kind, target, id, fields in edges:
        place = (names.get(source, source), kind, names.get(target, target))
        found.append(Record(0, place, _typed(fields), id))
    return found


def _typed(fields):
    for name in fields.keys() & set(SETS):
        assert len(set(fields[name])) == len(fields[name]), "a set has a repeat"
    kinds = dict.fromkeys(SETS, frozenset) | dict.fromkeys((*LISTS, *POINTS), tuple)
    typed = {name: kinds[name](it) if name in kinds else it for name, it in fields.items()}
    return {name: it for name, it in typed.items() if it not in ((), frozenset())}


class Tables(Format):
    """A node table, an edge table, or a folder with both."""

    name = "csv"
    _HEADINGS = {  # noqa: RUF012
        "born": "born:int",
        "tags": "tags:string[]",
        "steps": "steps:string[]",
        "spot": "spot:int[]",
    }

    def __init__(self, *tables, separator=","):
        self._tables, self._separator = tables, separator
        self._suffix = ".tsv" if separator == "\t" else ".csv"
        self.source = tables[0] + self._suffix if len(tables) == 1 else ""

    def shape(self, chance):
        has_nodes, has_edges = ("nodes" in self._tables), ("edges" in self._tables)
        return Shape(
            node_fields=("labels", *NODE_FIELDS, *COLLECTIONS) if has_nodes else (),
            edge_fields=EDGE_FIELDS if has_edges else (),
            max_labels=3,
            edge_ids=has_edges and chance.random() < 0.5,
            directed=self.name != "csv" or chance.random() < 0.7,
            keyed=has_nodes and has_edges and chance.random() < 0.25,
            repeats_ids=not has_edges and chance.random() < 0.5,
        )

    def options(self, shape):
        return {} if shape.directed else {"directed": "false"}

    def write(self, version, shape):
        layout, texts = version.style.layout, {}
        for table in self._tables:
            nodes = table == "nodes"
            names = ["id"] if nodes else ["id"] * shape.edge_ids + ["source", "type", "target"]
            names += declared(version, shape, nodes=nodes)
            if layout % 5 == 4:
                names.reverse()

            text = io.StringIO()
            writer = csv.DictWriter(
                text,
                names,
                delimiter=self._separator,
                lineterminator="\r\n" if layout % 2 else "\n",
                quoting=csv.QUOTE_ALL if layout % 3 == 2 else csv.QUOTE_MINIMAL,
            )
            writer.writerow({it: self._headings(nodes).get(it, it) for it in names})
            writer.writerows(self._row(it, version, shape) for it in version.in_order(nodes=nodes))
            texts[table + self._suffix] = text.getvalue()
        return texts

    def read(self, texts, shape):
        rows = {"nodes": [], "edges": []}
        for table in self._tables:
            names = {it: name for name, it in self._headings(table == "nodes").items()}
            text = io.StringIO(texts[table + self._suffix], newline="")
            for row in csv.DictReader(text, delimiter=self._separator, strict=True):
                cells = {names.get(heading, heading): it for heading, it in row.items() if it}
                rows[table].append({name: self._value(name, it) for name, it in cells.items()})

        nodes = [(it.pop("id"), it) for it in rows["nodes"]]
        edges = [
            (it.pop("source"), it.pop("type"), it.pop("target"), it.pop("id", None), it)
            for it in rows["edges"]
        ]
        return records_of(shape, nodes, edges)

    def _headings(self, nodes):
        return self._HEADINGS

    def _row(self, record, version, shape):
        fields = plain_fields(record, version, shape).items()
        row = {name: ";".join(map(str, it)) if type(it) is list else it for name, it in fields}
        if record.is_node:
            return row | {"id": version.node_id(record.place[0])}
        source, kind, target = record.place
        row |= {"source": version.node_id(source), "type": kind, "target": version.node_id(target)}
        return row | ({"id": record.id} if record.id else {})

    def _value(self, name, cell):
        if name in POINTS:
            return map(int, cell.split(";"))
        if name in (*SETS, *LISTS):
            return cell.split(";")
        return int(cell) if name in INTEGERS else cell


class Neo4jTables(Tables):
    name = "neo4j-csv"

    def shape(self, chance):
        fields = ("labels", *NODE_FIELDS, *COLLECTIONS)
        return Shape(node_fields=fields, max_labels=3, keyed=chance.random() < 0.25)

    def _headings(self, nodes):
        if nodes:
            return self._HEADINGS | {"id": ":ID", "labels": ":LABEL"}
        return {"source": ":START_ID", "type": ":TYPE", "target": ":END_ID", "year": "year:long"}


class EdgeList(Format):
    name, source = "edge-list", "graph.edgelist"

    def shape(self, chance):
        return Shape(node_fields=(), directed=chance.random() < 0.6, has_comments=True)

    def options(self, shape):
        return {} if shape.directed else {"directed": "false"}

    def write(self, version, shape):
        lines = []
        for it in version.with_comments(nodes=False):
            if isinstance(it, str):
                lines.append(f"# {it}")
            else:
                source, kind, target = it.place
                attributes = {"type": kind} | plain_fields(it, version, shape)
                lines.append(f"{source} {target} {attributes!r}")
        end = "\r\n" if version.style.layout % 2 else "\n"
        return {self.source: "".join(line + end for line in lines)}

    def read(self, texts, shape):
        lines = texts[self.source].splitlines()
        graph = networkx.parse_edgelist(lines, create_using=networkx.MultiDiGraph)
        edges = [(a, it.pop("type"), b, None, it) for a, b, it in graph.edges(data=True)]
        return records_of(shape, [], edges)


class GraphML(Format):
    name, source = "graphml", "graph.graphml"

    def shape(self, chance):
        return Shape(
            node_fields=("labels", *NODE_FIELDS),
            edge_ids=chance.random() < 0.5,
            directed=chance.random() < 0.6,
            keyed=chance.random() < 0.25,
            has_comments=True,
        )

    def write(self, version, shape):
        layout = version.style.layout
        names = [("node", it) for it in ("code", *shape.node_fields)]
        names += [("edge", it) for it in ("type", *shape.edge_fields)]
        # networkx numbers its keys anew on each save.
        numbers = range(len(names))[:: -1 if layout % 4 == 3 else 1]
        keys = {name: f"d{number}" for (_, name), number in zip(names, numbers, strict=True)}

        lines = [(0, '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">')]
        for owner, name in names:
            if name in ("code", "type") or name in version.columns:
                title, kind = name.replace("labels", "type"), "long" * (name in INTEGERS)
                about = f'attr.name="{title}" attr.type="{kind or "string"}"'
                lines.append((1, f'<key id="{keys[name]}" for="{owner}" {about}/>'))
        lines.append((1, f'<graph edgedefault="{self._direction(shape)}">'))
        for it in (*version.with_comments(nodes=True), *version.with_comments(nodes=False)):
            if isinstance(it, str):
                lines.append((2, f"<!-- {it} -->"))
            elif layout % 3 == 1:
                lines.append(
                    (2, "".join(text for _, text in self._lines(it, version, shape, keys)))
                )
            else:
                lines += self._lines(it, version, shape, keys)
        lines += [(1, "</graph>"), (0, "</graphml>")]
        return {self.source: xml_text(lines, is_minified=layout % 3 == 2)}

    def read(self, texts, shape):
        # Read as directed, so that swapped ends show.
        text, mark = texts[self.source], f'edgedefault="{self._direction(shape)}"'
        assert mark in text
        graph = networkx.parse_graphml(
            text.replace(mark, 'edgedefault="directed"'), force_multigraph=True
        )
        # networkx makes up an empty node for an end that has none. The trial judges such an edge.
        nodes = [(id, it | {"labels": [it["type"]]}) for id, it in graph.nodes(data=True) if it]
        assert len(nodes) == text.count("<node ") and graph.size() == text.count("<edge ")

        for _, fields in nodes:
            del fields["type"]
        edges = [
            (a, it.pop("type"), b, id if isinstance(id, str) else None, it)
            for a, b, id, it in graph.edges(keys=True, data=True)
        ]
        return records_of(shape, nodes, edges)

    def _direction(self, shape):
        return "directed" if shape.directed else "undirected"

    def _lines(self, record, version, shape, keys):
        fields = plain_fields(record, version, shape)
        if record.is_node:
            tag, attributes = "node", f'id="{version.node_id(record.place[0])}"'
            fields["labels"] = fields["labels"][0]
        else:
            source, target = map(version.node_id, record.ends)
            tag, attributes = "edge", f'source="{source}" target="{target}"'
            attributes = f'id="{record.id}" {attributes}' if record.id else attributes
            fields = {"type": record.place[1]} | fields
        data = [(3, f'<data key="{keys[k]}">{escape(str(it))}</data>') for k, it in fields.items()]
        return [(2, f"<{tag} {attributes}>"), *data, (2, f"</{tag}>")]


def xml_text(lines, *, is_minified):
    """Join pairs of a depth and a text into a document."""
    texts = (text if is_minified else f"{'  ' * depth}{text}\n" for depth, text in lines)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + "".join(texts)
