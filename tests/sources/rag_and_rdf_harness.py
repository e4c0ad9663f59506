"""Reading and writing files and whole folders with no repository."""

import random
from collections import Counter
from contextlib import suppress

from stillframe._errors import StillframeError
from stillframe._sources import registry
from stillframe._sources.interface import InputFile, Reading
from stillframe._values.encoding import encode
from tests.sources.graph_files import Graph


class Read(Graph):
    def from_elsewhere(self):
        return Read([record._replace(local_id=None) for record in self.items], options=self.options)


class Written:
    def __init__(self, target, *, is_folder):
        self.file_name = None if is_folder else target.name
        self.folder = target if is_folder else target.parent
        self.losses = []

    def create(self, name):
        self.folder.mkdir(exist_ok=True)
        return (self.folder / name).open("wb")

    def report_loss(self, description):
        self.losses.append(description)


def save(folder, files):
    folder.mkdir(exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def read(path, *, salvage=False, **options):
    if path.is_dir():
        files = [InputFile(each.name, each) for each in sorted(path.iterdir()) if each.is_file()]
        file_format = registry.format_of_folder(path.name, files)
        files = registry.members_of(file_format, files)
    else:
        files = [InputFile(path.name, path)]
        file_format = registry.format_of_files(files)

    reading = Reading(options=options, salvage=salvage)
    records = list(file_format.read(files, reading))
    return Read(records, reading.layout, options, reading.warnings, file_format.name)


def write(content, format_name, target):
    """The losses that the writer reported. A target without a suffix is a folder."""
    output = Written(target, is_folder=not target.suffix)
    registry.format_named(format_name).write(content, output)
    return output.losses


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


def mutations(data, count):
    chance = random.Random(len(data))
    for _ in range(count):
        start = chance.randrange(len(data))
        end = start + chance.choice([0, 1, 1, 1, 8, len(data)])
        other = chance.randrange(len(data))
        patch = chance.choice(
            [b"", chance.randbytes(1), data[other : other + chance.randrange(12)]]
        )
        yield data[:start] + patch + data[end:]


def read_or_refuse(path):
    """The result, whose values can all be stored, or None after a `StillframeError`."""
    with suppress(StillframeError):
        result = read(path)
        encode(result.layout)
        assert result.state.total() == len(result.items)
        return result
    return None
