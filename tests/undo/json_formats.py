"""The test's own writers of the JSON formats, and readers that use only `json`."""

import json

from tests.undo.graphs import NODE_FIELDS, Shape
from tests.undo.property_formats import COLLECTIONS, Format, plain_fields, records_of

_ALL_FIELDS = ("labels", *NODE_FIELDS, *COLLECTIONS)


def json_text(value, layout):
    """A document that is pretty, minified or on one line, with its fields sorted or not."""
    spacing = [{"indent": 2}, {"separators": (",", ":")}, {}, {"indent": "\t"}][layout % 4]
    text = json.dumps(value, ensure_ascii=False, sort_keys=layout % 5 == 4, **spacing)
    return text + "\n" * (layout % 3 > 0)


def json_lines(values, layout):
    style = {"separators": (",", ":") if layout % 2 else None, "sort_keys": layout % 5 == 4}
    lines = (json.dumps(it, ensure_ascii=False, **style) for it in values)
    return "\n".join(lines) + "\n" * (layout % 3 > 0)


def parsed(text):
    def without_repeats(pairs):
        assert len(dict(pairs)) == len(pairs), "an object has one field twice"
        return dict(pairs)

    return json.loads(text, object_pairs_hook=without_repeats)


class JsonFormat(Format):
    """A subclass spells a node and an edge, and says how a file holds them."""

    def write(self, version, shape):
        nodes = [
            self.node(version.node_id(it.place[0]), plain_fields(it, version, shape))
            for it in version.in_order(nodes=True)
        ]
        edges = []
        for it in version.in_order(nodes=False):
            source, target = map(version.node_id, it.ends)
            fields = plain_fields(it, version, shape)
            edges.append(self.edge(source, it.place[1], target, it.id, fields, shape))
        return {self.source: self.text(nodes, edges, shape, version.style.layout)}

    def read(self, texts, shape):
        return records_of(shape, *self.contents(texts[self.source], shape))

    def text(self, nodes, edges, shape, layout):
        return json_lines(nodes + edges, layout)


class NodeLink(JsonFormat):
    name, source = "node-link", "graph.json"

    def shape(self, chance):
        return Shape(_ALL_FIELDS, directed=chance.random() < 0.6, keyed=chance.random() < 0.25)

    def node(self, id, fields):
        return {"id": id, "type": fields.pop("labels")[0]} | fields

    def edge(self, source, kind, target, id, fields, shape):
        ends = {"source": source, "target": target, "type": kind}
        return ({"id": id} if id else {}) | ends | fields

    def text(self, nodes, edges, shape, layout):
        return json_text({"directed": shape.directed, "nodes": nodes, "links": edges}, layout)

    def contents(self, text, shape):
        document = parsed(text)
        assert document.keys() == {"directed", "nodes", "links"}
        assert document["directed"] == shape.directed
        return self._items(document["nodes"], document["links"])

    def _items(self, nodes, edges):
        for node in nodes:
            node["labels"] = [node.pop("type")]
        return [(it.pop("id"), it) for it in nodes], [
            (it.pop("source"), it.pop("type"), it.pop("target"), it.pop("id", None), it)
            for it in edges
        ]


class Cytoscape(NodeLink):
    name, source = "cytoscape", "graph.cyjs"

    def shape(self, chance):
        return Shape(_ALL_FIELDS, edge_ids=chance.random() < 0.6, keyed=chance.random() < 0.25)

    def text(self, nodes, edges, shape, layout):
        nodes, edges = ([{"data": it} for it in items] for items in (nodes, edges))
        return json_text({"elements": {"nodes": nodes, "edges": edges}}, layout)

    def contents(self, text, shape):
        elements = parsed(text)["elements"]
        return self._items(*([it["data"] for it in elements[name]] for name in ("nodes", "edges")))


class McpMemory(JsonFormat):
    name, source = "mcp-memory", "memory.jsonl"

    def shape(self, chance):
        return Shape(("labels", "observations", *NODE_FIELDS[1:]))

    def node(self, id, fields):
        return {"type": "entity", "name": id, "entityType": fields.pop("labels")[0]} | fields

    def edge(self, source, kind, target, id, fields, shape):
        return {"type": "relation", "from": source, "to": target, "relationType": kind} | fields

    def contents(self, text, shape):
        nodes, edges = [], []
        for it in map(parsed, text.splitlines()):
            if it.pop("type") == "entity":
                it["labels"] = [it.pop("entityType")]
                nodes.append((it.pop("name"), it))
            else:
                edges.append((it.pop("from"), it.pop("relationType"), it.pop("to"), None, it))
        return nodes, edges


class StillframeLines(JsonFormat):
    name, source = "stillframe", "graph.jsonl"

    def shape(self, chance):
        return Shape(_ALL_FIELDS, directed=chance.random() < 0.7, keyed=chance.random() < 0.2)

    def node(self, id, fields):
        value = {"type": fields.pop("labels")[0]}
        value |= {"name": fields.pop("name")} if "name" in fields else {}
        return {"collection": "entities", "key": id, "value": value | {"properties": fields}}

    def edge(self, source, kind, target, id, fields, shape):
        value = {"source": source, "type": kind, "target": target}
        value |= {} if shape.directed else {"directed": False}
        return {"collection": "relationships", "value": value | {"properties": fields}}

    def contents(self, text, shape):
        nodes, edges = [], []
        for line in map(parsed, text.splitlines()):
            it = line["value"]
            it |= it.pop("properties")
            if line["collection"] == "entities":
                it["labels"] = [it.pop("type")]
                nodes.append((line["key"], it))
            else:
                assert it.pop("directed", True) == shape.directed
                edges.append((it.pop("source"), it.pop("type"), it.pop("target"), None, it))
        return nodes, edges


class Apoc(JsonFormat):
    """Each relationship holds a copy of its two nodes, which must follow them."""

    name, source = "apoc", "all.json"
    copies_nodes = True

    def __init__(self, layout):
        self._layout = layout

    def shape(self, chance):
        return Shape(_ALL_FIELDS, max_labels=3, edge_ids=True, keyed=chance.random() < 0.25)

    def node(self, id, fields):
        return {"type": "node", "id": id, "labels": fields.pop("labels"), "properties": fields}

    def edge(self, source, kind, target, id, fields, shape):
        about = {"type": "relationship", "id": id, "label": kind, "properties": fields}
        return about | {"start": source, "end": target}

    def text(self, nodes, edges, shape, layout):
        copies = self._copies(nodes)
        for edge in edges:
            edge |= {end: copies.get(edge[end], {"id": edge[end]}) for end in ("start", "end")}
        if self._layout == "JSON_LINES":
            return json_lines(nodes + edges, layout)
        if self._layout == "ARRAY_JSON":
            return json_text(nodes + edges, layout)
        if self._layout == "JSON":
            return json_text({"nodes": nodes, "rels": edges}, layout)

        # Sorting the fields would also put the records in another order.
        nodes, edges = ({it["id"]: it for it in items} for items in (nodes, edges))
        return json_text({"nodes": nodes, "rels": edges}, layout % 4)

    def contents(self, text, shape):
        if self._layout == "JSON_LINES":
            items = list(map(parsed, text.splitlines()))
        elif self._layout == "ARRAY_JSON":
            items = parsed(text)
        elif self._layout == "JSON":
            items = [it for part in parsed(text).values() for it in part]
        else:
            pairs = [pair for part in parsed(text).values() for pair in part.items()]
            assert all(key == it["id"] for key, it in pairs)
            items = [it for _, it in pairs]

        nodes = [it for it in items if it["type"] == "node"]
        copies, edges = self._copies(nodes), []
        for it in items:
            if it["type"] == "relationship":
                ends = it["start"], it["end"]
                assert all(end == copies.get(end["id"], end) for end in ends), "a copy is stale"
                edges.append(
                    (ends[0]["id"], it["label"], ends[1]["id"], it["id"], it["properties"])
                )
        return [
            (it["id"], {"labels": it.get("labels", [])} | it["properties"]) for it in nodes
        ], edges

    def _copies(self, nodes):
        return {node["id"]: {k: it for k, it in node.items() if k != "type"} for node in nodes}
