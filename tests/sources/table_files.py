"""Drives the readers and writers of tables without a repository."""

import csv
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from stillframe._sources.interface import InputFile, Reading
from stillframe._sources.registry import format_named
from stillframe._values.encoding import encode


@dataclass
class Graph:
    """What a reader gave, in the shape that a writer takes."""

    all: list
    layout: dict = field(default_factory=dict)
    options: dict = field(default_factory=dict)
    warnings: list = field(default_factory=list)

    @property
    def counts(self):
        return Counter(record.collection for record in self.all)

    @property
    def exact(self):
        """Equal only for graphs with the same records, down to each value's type."""
        return sorted((each.collection, each.key, encode(each.value)) for each in self.all)

    @property
    def entities(self):
        return {record.key: record.value for record in self.records("entities")}

    @property
    def relationships(self):
        return {record.key: record.value for record in self.records("relationships")}

    def records(self, collection):
        return (record for record in self.all if record.collection == collection)


@dataclass
class _Output:
    folder: Path
    file_name: str | None

    def create(self, name):
        return (self.folder / name).open("xb")


def save(folder, files):
    folder.mkdir(exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return [folder / name for name in files]


def inputs(paths):
    return [InputFile(path.name, path) for path in sorted(paths)]


def read(paths, format="csv", *, options=None, salvage=False):
    reading = Reading(options=options or {}, salvage=salvage)
    records = list(format_named(format).read(inputs(paths), reading))
    return Graph(records, reading.layout, options or {}, reading.warnings)


def write(graph, folder, format="csv", *, file_name=None):
    """Write into a new folder, and return its files."""
    folder.mkdir()
    format_named(format).write(graph, _Output(folder, file_name))
    return sorted(folder.iterdir())


def texts(paths):
    return {path.name: path.read_bytes().decode() for path in paths}


def standard_rows(path):
    """A file as the standard library reads it."""
    with path.open(newline="", encoding="utf-8") as stream:
        return list(csv.reader(stream))
