"""Reading and writing one file with no repository, for the tests of the XML and JSON formats."""

import random
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from stillframe._errors import StillframeError
from stillframe._sources.interface import InputFile, Reading
from stillframe._sources.registry import format_named, format_of_files
from stillframe._values.encoding import encode


@dataclass
class Graph:
    """Records, and the `Content` that a writer is given."""

    items: list
    layout: dict = field(default_factory=dict)
    options: dict = field(default_factory=dict)
    warnings: list = field(default_factory=list)
    format: str | None = None

    @property
    def counts(self):
        return Counter(record.collection for record in self.items)

    @property
    def size(self):
        return self.counts["entities"], self.counts["relationships"]

    @property
    def state(self):
        """Equal for two graphs exactly when their diff is empty."""
        return Counter((each.collection, each.key, encode(each.value)) for each in self.items)

    def records(self, collection):
        return (record for record in self.items if record.collection == collection)

    def values(self, collection):
        return {record.key: record.value for record in self.records(collection)}


@dataclass
class Target:
    path: Path
    losses: list = field(default_factory=list)

    @property
    def file_name(self):
        return self.path.name

    def create(self, name):
        return self.path.with_name(name).open("wb")

    def report_loss(self, description):
        self.losses.append(description)


def read(path, format=None, *, salvage=False, **options):
    files, reading = [InputFile(path.name, path)], Reading(options=options, salvage=salvage)
    chosen = format_named(format) if format else format_of_files(files)
    records = list(chosen.read(files, reading))
    return Graph(records, reading.layout, options, reading.warnings, chosen.name)


def save(folder, content, name="file"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def write(graph, path, format):
    """Write as the repository does: another format gets no layout and no local ids."""
    if graph.format != format:
        graph = Graph([record._replace(local_id=None) for record in graph.items])

    target = Target(path)
    format_named(format).write(graph, target)
    return target


def rewritten(graph, folder, format=None):
    """What comes back from a file that the writer made."""
    format = format or graph.format
    options = graph.options if format == graph.format else {}
    return read(write(graph, folder / "rewritten", format).path, format, **options)


_SPLINTERS = [
    *(bytes([byte]) for byte in b'{}[]<>"&,:\n\\#\x00\xff'),
    *b'null 1 -1 1e999 true [] {} "" [[1]] "#(" \\ud800 &#1; &x; <a/> <graph/> <desc/>'.split(),
]


def _mutated(data, rng):
    for _ in range(rng.randint(1, 2)):
        start = rng.randrange(len(data))
        end = start + rng.choice([0, 1, 3, 12, 60])
        other = rng.randrange(len(data))
        splinter = rng.choice([b"", rng.choice(_SPLINTERS), data[other : other + 30]])

        # Replacing a whole quoted text or tag keeps the syntax, and so reaches deeper.
        opening, closing = rng.choice([(b"", b""), (b'"', b'"'), (b"<", b">")])
        if opening and (found := data.find(opening, start)) >= 0:
            start, end = found, data.find(closing, found + 1) + 1
        data = data[:start] + splinter + data[max(start, end) :] or b" "
    return data


def fuzz(folder, sample, format, rounds=400):
    """Count what is read and refused. Any error but Stillframe's own comes out."""
    rng, outcomes = random.Random(format), Counter()
    for _ in range(rounds):
        path = save(folder, _mutated(sample.encode(), rng))
        format_named(format).recognises(InputFile(path.name, path))
        try:
            graph = read(path, format, salvage=rng.random() < 0.3)
            state = graph.state
        except StillframeError:
            outcomes["refused"] += 1
        else:
            outcomes["read"] += 1
            outcomes["kept"] += rewritten(graph, folder).state == state
    return outcomes


JSON_AS_SAVED = {
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "empty lines": lambda text: "\n \n" + text.replace("\n", "\n\n") + "\n\n",
    "no final newline": str.rstrip,
}
