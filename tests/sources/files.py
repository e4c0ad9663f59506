"""Reading and writing files and folders with no repository."""

import csv
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from stillframe._sources import registry
from stillframe._sources.files.interface import InputFile, Reading
from stillframe._values.encoding import encode


@dataclass
class Graph:
    """What a reader gave, which is also the `Content` that a writer takes."""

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

    @property
    def entities(self):
        return self.values("entities")

    @property
    def relationships(self):
        return self.values("relationships")

    def records(self, collection):
        return (record for record in self.items if record.collection == collection)

    def values(self, collection):
        return {record.key: record.value for record in self.records(collection)}

    def from_elsewhere(self):
        """As another format's writer gets it: with no layout and no local ids."""
        items = [record._replace(local_id=None) for record in self.items]
        return Graph(items, options=self.options)


@dataclass
class Written:
    """A writer's `Output`. `path` is the file or, if there is no `file_name`, the folder."""

    path: Path
    file_name: str | None
    losses: list = field(default_factory=list)

    def create(self, name):
        folder = self.path.parent if self.file_name else self.path
        folder.mkdir(exist_ok=True)
        return (folder / name).open("wb")

    def report_loss(self, description):
        self.losses.append(description)


def save(folder, files):
    folder.mkdir(exist_ok=True)
    for name, content in files.items():
        save_file(folder, content, name)
    return folder


def save_file(folder, content, name="file"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def inputs(source):
    """The files of a source: a file, a folder or a list of files."""
    if isinstance(source, Path):
        source = [it for it in source.iterdir() if it.is_file()] if source.is_dir() else [source]
    return [InputFile(path.name, path) for path in sorted(source)]


def contents(source):
    return {file.name: file.path.read_bytes() for file in inputs(source)}


def texts(source):
    return {name: content.decode() for name, content in contents(source).items()}


def standard_rows(path):
    """A table as the standard library reads it."""
    with path.open(newline="", encoding="utf-8") as stream:
        return list(csv.reader(stream))


def read(source, /, format=None, *, salvage=False, **options):
    """With a format, every file is read. Without one, a folder's members are."""
    files = inputs(source)
    if format:
        chosen = registry.format_named(format)
    elif isinstance(source, Path) and source.is_dir():
        chosen = registry.format_of_folder(source.name, files)
        files = registry.members_of(chosen, files)
    else:
        chosen = registry.format_of_files(files)

    reading = Reading(options=options, salvage=salvage)
    records = list(chosen.read(files, reading))
    return Graph(records, reading.layout, options, reading.warnings, chosen.name)


def write(graph, path, format):
    return _write(graph, Written(path, path.name), format)


def write_folder(graph, folder, format):
    return _write(graph, Written(folder, None), format)


def _write(graph, output, format):
    content = graph if graph.format == format else graph.from_elsewhere()
    registry.format_named(format).write(content, output)
    return output


def rewritten(graph, folder, format=None):
    """What comes back from a file that the writer made."""
    format = format or graph.format
    return read(write(graph, folder / "rewritten", format).path, format, **graph.options)


def changes(old, new):
    for collection in old.counts | new.counts:
        before, after = old.values(collection), new.values(collection)
        for key in before | after:
            if encode(before.get(key)) != encode(after.get(key)):
                yield collection, before.get(key), after.get(key)


def summary(old, new, collection):
    """How many records were added, removed and modified."""
    found = Counter((not a, not b) for where, a, b in changes(old, new) if where == collection)
    return found[True, False], found[False, True], found[False, False]


JSON_AS_SAVED = {
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "empty lines": lambda text: "\n \n" + text.replace("\n", "\n\n") + "\n\n",
    "no final newline": str.rstrip,
}
