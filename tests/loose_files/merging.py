"""Merging three texts, and choosing among conflict markers."""

import re
from itertools import product

import pytest

import stillframe
from stillframe._api.loose_files import run_merge
from stillframe._operations.loose_files.merging import FileMergeRequest
from stillframe._operations.loose_files.texts import ThreeSides

MARKER = re.compile(rb"(?ms)^<{7} ours\r?\n(.*?)^={7}\r?\n(.*?)^>{7} theirs\r?\n")


def written(folder, name, *texts):
    paths = [folder / f"{side}-{name}" for side in ("base", "ours", "theirs")]
    for path, text in zip(paths, texts, strict=True):
        path.write_bytes(text.encode() if isinstance(text, str) else text)
    return paths


def merged(folder, name, *texts, **keywords):
    paths = written(folder, name, *texts)
    assert stillframe.merge_file(*paths, **keywords).warnings == ()
    return paths[1].read_bytes().decode()


def marked(folder, name, *texts):
    paths = ThreeSides(*written(folder, name, *texts))
    with pytest.raises(stillframe.Conflict):
        run_merge(FileMergeRequest(paths=paths, output=paths.ours, marker_size=7))
    return paths.ours.read_bytes()


def with_sides(text, sides):
    """The text with one side of each marker: 1 for ours, and 2 for theirs."""
    sides = iter(sides)
    return MARKER.sub(lambda found: found[next(sides)], text)


def every_choice(text):
    count = len(MARKER.findall(text))
    assert count
    return [with_sides(text, sides) for sides in product((1, 2), repeat=count)]
