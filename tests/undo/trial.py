"""One random history: committing it, undoing a part of it, and judging the result."""

import random
import re
from dataclasses import replace
from difflib import unified_diff
from itertools import pairwise, product

import stillframe
from tests.undo.graphs import LISTS, NODE_FIELDS, Author, Shape
from tests.undo.json_formats import Apoc, Cytoscape, McpMemory, NodeLink, StillframeLines
from tests.undo.oracle import Choice, Oracle, signature
from tests.undo.property_formats import (
    COLLECTIONS,
    EdgeList,
    GraphML,
    Neo4jTables,
    Tables,
    plain_fields,
    records_of,
)
from tests.undo.rdf_formats import EX, JsonLd, Lines, RdfXml, Turtle

FORMATS = {
    "csv-edges": Tables("edges"),
    "csv-nodes": Tables("nodes"),
    "csv-folder": Tables("nodes", "edges"),
    "tsv": Tables("nodes", "edges", separator="\t"),
    "neo4j-csv": Neo4jTables("nodes", "edges"),
    "edge-list": EdgeList(),
    "mcp-memory": McpMemory(),
    "stillframe": StillframeLines(),
    "apoc-lines": Apoc("JSON_LINES"),
    "apoc-array": Apoc("ARRAY_JSON"),
    "apoc-fields": Apoc("JSON"),
    "apoc-keys": Apoc("JSON_ID_AS_KEYS"),
    "node-link": NodeLink(),
    "cytoscape": Cytoscape(),
    "graphml": GraphML(),
    "ntriples": Lines("ntriples", "nt", "nt"),
    "nquads": Lines("nquads", "nq", "nquads"),
    "turtle": Turtle("turtle", "ttl", "turtle"),
    "trig": Turtle("trig", "trig", "trig"),
    "rdfxml": RdfXml("rdfxml", "rdf", "xml"),
    "jsonld": JsonLd("jsonld", "jsonld", "json-ld"),
    "edited": None,
}


class Trial:
    """`run` returns a word for what happened, or fails. A kind and a seed always give the same."""

    def __init__(self, kind, seed, folder):
        chance = random.Random(f"{kind} {seed}")
        self._format, self._folder = FORMATS[kind], folder / "data"
        self._shape = self._format.shape(chance) if self._format else _shape_of_edits(chance)
        self._versions = versions = self._history(chance)

        last = len(versions) - 1
        self._action = chance.choice(["version"] * 5 + ["range", "range", "author", "restore"])
        self._after = last if self._action == "restore" else chance.randint(1, last - 1)
        is_long = self._action in ("range", "restore")
        self._before = chance.randrange(self._after) if is_long else self._after - 1
        self._sides = versions[self._before], versions[self._after], versions[last]
        self._choice = self._chosen(chance)
        self._leaves_last_unsaved = self._format and chance.random() < 0.15

    def run(self):
        oracle = Oracle(self._shape, *self._sides, self._choice)
        self._folder.mkdir(parents=True)
        with stillframe.open(self._folder.parent / ".stillframe") as repo:
            refs = self._commit_all(repo)
            held = self._held(repo)
            try:
                result = self._undo(repo, refs)
            except stillframe.Conflict as conflict:
                assert self._choice.on_conflict == "stop", "a decided conflict stopped the undo"
                assert oracle.may_conflict, f"a needless conflict: {conflict}"
                assert self._held(repo) == held, "a conflict changed something"
                return "conflict"

            assert not result.losses
            assert not [it for it in result.warnings if "anew" in it], result.warnings
            records = self._records(repo)
            right = self._matching(oracle, records, result)
            names = {it.place[0] for it in records if it.is_node}
            if self._shape.node_fields and not all(names.issuperset(it.ends) for it in records):
                assert self._shape.is_rdf or result.warnings, "an edge dangles unsaid"
                right = []
            if self._format is None:
                return "right"
            assert self._leaves_last_unsaved or not repo.status(), "head is not what the file holds"

        self._check_comments()
        return "right bytes" if oracle.is_plain and self._check_bytes(right) else "right"

    def __str__(self):
        """The three versions that matter and the call, for a failure's message."""
        parts = [f"{self._action} {self._before}..{self._after} {self._choice}", str(self._shape)]
        if self._format is None:
            return "\n\n".join(parts + ["\n".join(signature(it.records)) for it in self._sides])

        texts = ["".join(self._written(it).values()) for it in self._sides]
        texts.append("".join(self._texts().values()))
        titles = ("the undone change", "later changes", "the undo")
        changes = zip(titles, pairwise(texts), strict=True)
        return "\n".join([*parts, texts[0], *(_difference(*it, title) for title, it in changes)])

    def _history(self, chance):
        """Return versions of which each makes a commit."""
        while True:
            versions = Author(chance, self._shape).history()
            seen = [self._written(it) if self._format else signature(it.records) for it in versions]
            if all(old != new for old, new in pairwise(seen)):
                return versions

    def _chosen(self, chance):
        """Return a choice whose selection names something that the undone change touched."""
        before, after, _ = self._sides
        decision = chance.choice(("stop", "stop", "stop", "keep", "take"))
        decision = "stop" if self._action == "restore" else decision
        if self._action != "restore" and chance.random() < 0.75:
            return Choice(decision)

        changed = [it for it in before.records if it not in after.records]
        changed += [it for it in after.records if it not in before.records]
        changed = [it for it in changed if it.is_node or not self._shape.is_rdf]
        record = chance.choice(changed or before.records[:1])
        name = chance.choice(sorted(record.fields.keys() - {"labels"}))
        kind = min(record.fields["labels"]) if record.is_node else record.place[1]
        selections = [{"type": kind}, {"field": name}, {"type": kind, "field": name}]
        if record.is_node and not self._shape.repeats_ids:
            selections += [{"only": record.place[0]}] * 2
        if name in ("city", "state", "code"):
            selections += [{"where": (name, record.fields[name])}] * 4
        return Choice(decision, **chance.choice(selections))

    def _undo(self, repo, refs):
        choice, prefix = self._choice, EX if self._shape.is_rdf else ""
        names = {"only": choice.only, "type": choice.type, "field": choice.field}
        arguments = {name: prefix + it for name, it in names.items() if it}
        if choice.where:
            arguments["where"] = {prefix + choice.where[0]: choice.where[1]}
        if choice.on_conflict != "stop":
            arguments["on_conflict"] = choice.on_conflict

        if self._action == "restore":
            return repo.restore(refs[self._before], **arguments)
        if self._action == "author":
            return repo.revert(f"{refs[0]}..{refs[-1]}", by=f"author{self._after}", **arguments)
        if self._action == "range":
            return repo.revert(f"{refs[self._before]}..{refs[self._after]}", **arguments)
        return repo.revert(refs[self._after], **arguments)

    def _commit_all(self, repo):
        refs, shape, format = [], self._shape, self._format
        for number, version in enumerate(self._versions):
            writer = repo.using(author=f"author{number}") if self._action == "author" else repo
            if format is None:
                _edit(writer, version, shape)
            else:
                for name, text in self._written(version).items():
                    (self._folder / name).write_bytes(text.encode())
                if self._leaves_last_unsaved and version is self._versions[-1]:
                    break
                writer.capture(
                    self._folder / format.source,
                    format=format.name,
                    options=format.options(shape),
                    key=["code"] if shape.keyed else None,
                )
            refs.append(repo.log()[0].id)
        return refs

    def _written(self, version):
        return self._format.write(version, self._shape)

    def _texts(self):
        return {it.name: it.read_bytes().decode() for it in sorted(self._folder.iterdir())}

    def _held(self, repo):
        return self._texts() if self._format else repo.log()[0].id

    def _records(self, repo):
        if self._format is None:
            return _edited_records(repo.at("head").graph, self._shape)
        return self._format.read(self._texts(), self._shape)

    def _matching(self, oracle, records, result):
        """Return the oracle's outcomes that the records are equal to."""
        had_conflict = bool(getattr(result, "conflicts", ()))
        ids = {(it.uid, it.id) for version in self._sides for it in version.records if it.id}
        ids_last = len(ids) == len(dict(ids)) == len({id for _, id in ids})

        def view(records):
            if self._format is None:
                records = [replace(it, place=self._shape.group(it)) for it in records]
            return signature(records, with_ids=ids_last)

        found, allowed = (
            view(records),
            [it for it in oracle.outcomes if it.had_conflict <= had_conflict],
        )
        assert allowed, "there should have been a conflict"
        assert oracle.may_conflict or not had_conflict, f"a needless conflict: {result.conflicts}"
        right = [it for it in allowed if view(it.records) == found]
        if not right:
            nearest = min(
                (view(it.records) for it in allowed), key=lambda it: len({*it} ^ {*found})
            )
            lines = [f"- {it}" for it in nearest if nearest.count(it) > found.count(it)]
            lines += [f"+ {it}" for it in found if found.count(it) > nearest.count(it)]
            raise AssertionError("\n".join(["wrong records", *lines]))
        return right if ids_last else []

    def _check_comments(self):
        before, after, now = self._sides
        present, text = ("".join(it.values()) for it in (self._written(now), self._texts()))
        for number in set(now.comments) - (set(after.comments) - set(before.comments)):
            comment = f"remark {number}."
            assert text.count(comment) == present.count(comment), f"{comment!r} is gone or doubled"

    def _check_bytes(self, outcomes):
        """Compare the files with the oracle's own rendering. Return whether there was one."""
        before, after, now = self._sides
        outcomes = [it for it in outcomes if self._has_one_spelling(it.records)]
        if not outcomes or before.comments != after.comments:
            return False

        records, found = outcomes[0].records, self._texts()
        used = {name for it in records for name in it.fields}
        undone = (now.columns - (after.columns - before.columns)) | (before.columns - after.columns)
        # A column that is left empty may stay, unless it is plain that the undone change added it.
        is_plain = self._choice.is_whole and after.columns == now.columns
        doubtful = set() if is_plain else (before.columns | now.columns) - used
        doubtful -= before.columns & after.columns & now.columns
        headers = [(undone | used) - doubtful]
        for name in doubtful:
            headers += [it | {name} for it in headers]

        texts = [self._written(replace(now, records=records, columns=it)) for it in headers]
        spelling = str if self._has_one_order(records) else sorted
        for expected in texts:
            if all(spelling(expected.get(name, "")) == spelling(it) for name, it in found.items()):
                return spelling is str
        wanted, got = ("".join(it[name] for name in sorted(it)) for it in (texts[0], found))
        raise AssertionError(_difference(wanted, got, "wrong bytes"))

    def _has_one_spelling(self, records):
        """In a file that was since written in another style, only plain values have one."""
        before, after, now = self._sides
        if before.style != after.style or any(
            type(it) is frozenset and name not in ("labels", "tags", "knows")
            for record in records
            for name, it in record.fields.items()
        ):
            return False
        # A predicate that returns with its blank node may stand beside the same one, added later.
        present, had = {it.uid for it in now.records}, {it.place for it in after.records}
        returning = {it.place for it in records if it.uid not in present} - had
        if self._shape.is_rdf and any(it.place in returning for it in now.records):
            return False
        # A list that the merge leaves empty is spelled in no version. Here it counts as absent.
        sides = [{it.uid: it.fields for it in side.records} for side in self._sides]
        for record, name in product(records, LISTS):
            if name not in record.fields and all(name in it.get(record.uid, ()) for it in sides):
                return False
        # A record that is there twice needs a second id or label.
        if len({it.uid for it in records}) < len(records):
            return False
        if after.style == now.style:
            return True

        def outline(records):
            return {
                it.uid: {k: type(v) if type(v) in (int, str) else v for k, v in it.fields.items()}
                for it in records
            }

        return outline(records) == outline(now.records) and before.columns == after.columns

    def _has_one_order(self, records):
        """What returns and what came later may stand in either order, where they meet."""
        before, after, now = self._sides
        if before.columns - after.columns and now.columns - after.columns:
            return False

        olds, written, present = ({it.uid: it for it in side.records} for side in self._sides)
        for uid in olds.keys() & written.keys() & present.keys():
            returning, later = (_parts(it[uid]) - _parts(written[uid]) for it in (olds, present))
            if {name for name, _ in returning} & {name for name, _ in later}:
                return False

        returning = {it.uid for it in records} - present.keys()
        later = (present.keys() - olds.keys()) | (set(now.comments) - set(before.comments))
        edited = {it.place[0] for it in now.records if it.is_node and it not in before.records}
        if self._format.copies_nodes and any(
            it.uid in returning and edited.intersection(it.ends) for it in records
        ):
            return False

        order = sorted({*(it.uid for it in records), *now.comments}, key=now.position)
        for is_node in (True, False):
            kind = {it.uid for it in records if it.is_node == is_node}
            kind |= {it for it in now.comments if it % 2 == is_node}
            for pair in pairwise(it for it in order if it in kind):
                if returning.intersection(pair) and later.intersection(pair):
                    return False
        return not (self._shape.is_rdf and returning and later)


def _parts(record):
    """A record's fields as `("", name)`, and the items of its sets as `(name, item)`."""
    sets = {name: it for name, it in record.fields.items() if type(it) is frozenset}
    return {("", it) for it in record.fields} | {(name, it) for name in sets for it in sets[name]}


def _difference(old, new, title):
    """Long lines are cut after punctuation, so that a minified file is legible too."""
    sides = (re.findall(r"[^\n]{1,160}\n|[^\n;>}]*(?:[;>}]\n?|\n|$)", it) for it in (old, new))
    lines = unified_diff(*([repr(it)[1:-1] for it in side] for side in sides), lineterm="", n=2)
    return "\n".join([f"===== {title}", *list(lines)[2:]])


def _shape_of_edits(chance):
    fields = ("labels", *NODE_FIELDS, *COLLECTIONS)
    return Shape(fields, max_labels=3, directed=chance.random() < 0.7)


def _edit(repo, version, shape):
    """Commit a version through `edit`, as a program that numbers its parallel edges in order."""
    with repo.edit() as tx:
        for entity in list(tx.graph.entities()):
            tx.graph.delete_entity(entity.id)
        for node in version.in_order(nodes=True):
            fields = plain_fields(node, version, shape)
            labels, name = fields.pop("labels"), fields.pop("name", None)
            tx.graph.put_entity(node.place[0], labels=labels, name=name, properties=fields)

        groups = []
        for edge in version.in_order(nodes=False):
            groups.append(shape.group(edge))
            tx.graph.put_relationship(
                *edge.place,
                directed=shape.directed,
                properties=plain_fields(edge, version, shape),
                occurrence=groups.count(groups[-1]),
            )


def _edited_records(graph, shape):
    nodes = []
    for it in graph.entities():
        fields = dict(it.properties) | {"labels": it.labels or [it.type] * bool(it.type)}
        nodes.append((it.id, fields | ({"name": it.name} if it.name else {})))
    edges = [(it.source, it.type, it.target, None, it.properties) for it in graph.relationships()]
    return records_of(shape, nodes, edges)
