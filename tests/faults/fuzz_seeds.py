"""Sources to start fuzzing from, each as one text that can be mutated.

A text holds several files, each after a line with its name. A mutation of a zip, a Parquet file or
a database seldom gets past its checksums, so these are also given as what they are made from.
"""

import io
import json
import random
import re
import sqlite3
import tempfile
import zipfile
from contextlib import closing
from datetime import date
from functools import cache
from pathlib import Path

import stillframe
from stillframe._sources.registry import formats
from tests.sources import line_files, rag_and_rdf_samples, test_graph_languages, test_sif_and_obo
from tests.sources.samples import SAMPLES
from tests.support.values import EVERY_KIND
from tests.undo.graphs import Author
from tests.undo.trial import FORMATS as WRITERS

_NAME_LINE = re.compile(rb"\n=== ([^\n]+) ===\n")
_IN_WORKBOOK = "graph.xlsx/"
_MAX_SQL_STEPS = 100_000

_DOT = """\
// Kept by hand.
digraph "G" {
  rankdir=LR; node [shape=box];
  a [label="Ada \\"L\\"" + " x", born=1815];
  b [label=<<b>Brass</b>>]
  subgraph cluster_0 { label="Old"; c; d [color=red] }
  a -> b -> c [weight=1.50]; /* a chain */
  a:port -> { c d };
}
"""
_PLAIN = {
    "notes.md": "# Ann\nlikes tea\n\n- one\n- two\r\nlives in Leeds",
    "agent.json": '{"name": "Ada", "tools": [{"id": 1, "on": true}, null],\n "n": {"x": 1.50}}\n',
    "chat.jsonl": '{"id": 1, "text": "Hello"}\n{"id": 2, "text": "Bye", "tags": ["a"]}\n',
    "agent.yaml": "# Kept.\nname: Ada  # too\nbase: &b {x: 1, y: [2, 3]}\ncopy: *b\ntools:\n"
    "  - id: 1\n    text: |\n      one\n      two\n  - 'two'\nwhen: 2026-01-01\n",
    "agent.toml": '# Kept.\nname = "Ada"  # too\na.b = [1, 2]\n\n[model]\nsize = 1_000\n'
    "of = { x = 1 }\n\n[[tools]]\nid = 1\n\n[[tools]]\nid = 2\ntext = '''one\ntwo'''\n",
}
_SQL = """\
CREATE TABLE people (id INTEGER PRIMARY KEY, name TEXT UNIQUE, born REAL, more JSON, face BLOB);
CREATE TABLE knows (a REFERENCES people, b REFERENCES people, PRIMARY KEY (a, b)) WITHOUT ROWID;
CREATE TABLE log (line TEXT COLLATE NOCASE, size AS (length(line)));
CREATE INDEX by_year ON people (born DESC) WHERE born > 0;
CREATE VIEW names AS SELECT name FROM people;
INSERT INTO people VALUES (1, 'Ada', 1815.5, '{"likes": ["tea"], "n": 1}', x'00ff');
INSERT INTO people VALUES (2, 'Charles', NULL, '[]', NULL);
INSERT INTO people VALUES (3, 'Mary', 1780, NULL, NULL);
INSERT INTO knows VALUES (1, 2);
INSERT INTO log VALUES ('one');
INSERT INTO log VALUES ('two');
"""
_VECTORS = """{"embedding_dim": 1, "matrix": "AACAPwAAgL8=", "data": [
 {"__id__": "ent-1", "entity_name": "Ada", "content": "Ada\\nA writer"},
 {"__id__": "ent-2", "entity_name": "Engine", "content": "Engine\\nBrass"}]}"""
_MORE = {
    "gexf": [{"graph.gexf": test_graph_languages.GEXF}],
    "gml": [{"graph.gml": test_graph_languages.GML}],
    "pajek": [{"graph.net": test_graph_languages.PAJEK}],
    "dot": [{"graph.dot": _DOT}],
    "obo": [{"graph.obo": test_sif_and_obo.OBO}],
    "lightrag": [
        rag_and_rdf_samples.lightrag_files() | {"vdb_entities.json": _VECTORS},
        {"graph_chunk_entity_relation.graphml": rag_and_rdf_samples.LIGHTRAG_GRAPH},
    ],
    "files": [{name: text} for name, text in _PLAIN.items()],
    "sqlite": [{"agent.db.sql": _SQL}],
}
_KINDS_OF_LINES = {
    "mcp-memory": ["memory"],
    "csv": ["nodes", "edges", "tables"],
    "ntriples": ["triples"],
    "nquads": ["quads"],
}
SOURCE_FORMATS = (*SAMPLES, "files", "sqlite")


def seeds(format):
    return [_joined(files) for files in _sources(format)]


def long_seeds(format):
    """Return texts of some hundred lines, for a format that has `line_rules`."""
    return [_joined(files) for files in _long_sources(format)]


def files_of(format, text):
    """Return the files that a text stands for. There are none if they cannot be made."""
    names = {name for it in (*_sources(format), *_long_sources(format)) for name in it}
    _, *parts = _NAME_LINE.split(text)
    named = zip((it.decode("latin-1") for it in parts[::2]), parts[1::2], strict=True)
    try:
        return _assembled({name: content for name, content in named if name in names})
    except Exception:
        return {}


def _joined(files):
    contents = {name: it.encode() if isinstance(it, str) else it for name, it in files.items()}
    return b"".join(f"\n=== {name} ===\n".encode() + it for name, it in contents.items())


@cache
def _sources(format):
    sources = [*_MORE.get(format, ()), *_random_graphs(format)]
    if format == "sqlite":
        return [*sources, _assembled({"agent.db.sql": _SQL.encode()})]
    if format not in SAMPLES:
        return sources

    sample = SAMPLES[format]
    sources.append(sample.make())
    if formats()[format].write and not sample.is_folder:
        sources.append({sample.main: _every_kind_as(format, sample.main)})
    if format == "xlsx":
        sheets = {name: it for name, it in _workbook_parts().items() if "/sheet" in name}
        sources.append({_IN_WORKBOOK + name: it for name, it in sheets.items()})
    if format == "graphrag":
        tables = rag_and_rdf_samples.graphrag_tables().items()
        sources.append({f"{name}.rows": json.dumps(rows, indent=0) for name, rows in tables})
    return sources


@cache
def _long_sources(format):
    sources = []
    for kind in _KINDS_OF_LINES.get(format, ()):
        with tempfile.TemporaryDirectory() as folder:
            chance = random.Random(kind)
            texts = [line_files.Text(chance, Path(folder), *it) for it in line_files.SOURCES[kind]]
            sources.append({it.path.name: it.path.read_bytes() for it in texts})
    return sources


@cache
def _workbook_parts():
    from tests.sources.workbooks import workbook

    rows = [[f"n{it}", f"note {it}", 1815 + it, date(2026, 1, it), it > 2] for it in range(1, 5)]
    nodes = [["id", "note", "born", "seen", "known"], *rows, ["sum", " a & b", "=C2+C3"]]
    edges = [["source", "target", "weight"], ["n1", "n2", 1.5], ["n2", "n3"]]
    archive = zipfile.ZipFile(io.BytesIO(workbook(Nodes=nodes, Edges=edges)))
    return {name: archive.read(name) for name in archive.namelist()}


def _random_graphs(format):
    """Yield graphs of the model of an undo, in each of its layouts of a format."""
    for kind, writer in WRITERS.items():
        for seed in range(3) if writer and writer.name == format else ():
            chance = random.Random(f"{kind} {seed}")
            shape = writer.shape(chance)
            yield writer.write(Author(chance, shape).history()[0], shape)


def _every_kind_as(format, name):
    """A file with each kind of value that the format can spell, which mutation would not find."""
    with stillframe.open(":memory:") as repo, tempfile.TemporaryDirectory() as folder:
        with repo.edit() as tx:
            values = {f"v{number}": it for number, it in enumerate(EVERY_KIND)}
            tx.graph.put_entity("a", type="T", name="A", properties=values)
            tx.graph.put_entity("b")
            tx.graph.put_relationship("a", "R", "b", properties={"weight": 0.5})
            tx.graph.put_claim("c", subject="a", predicate="p", object="o", confidence=0.5)
        repo.export("head", Path(folder, name), format=format, lossy=True)
        return Path(folder, name).read_bytes()


def _assembled(parts):
    files, zipped = {}, {}
    for name, content in parts.items():
        if name.startswith(_IN_WORKBOOK):
            zipped[name.removeprefix(_IN_WORKBOOK)] = content
        elif name.endswith(".rows"):
            table = {name.removesuffix(".rows"): json.loads(content)}
            files |= rag_and_rdf_samples.parquet_files(table)
        elif name.endswith(".sql"):
            files[name.removesuffix(".sql")] = _database(content.decode())
        else:
            files[name] = content

    if zipped:
        with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
            for name, content in (_workbook_parts() | zipped).items():
                archive.writestr(zipfile.ZipInfo(name), content)
        files[_IN_WORKBOOK.rstrip("/")] = stream.getvalue()
    return files


def _database(script):
    with closing(sqlite3.connect(":memory:")) as database:
        database.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
        database.set_progress_handler(lambda: True, _MAX_SQL_STEPS)
        database.execute("PRAGMA page_size = 512")
        database.executescript(script)
        return database.serialize()
