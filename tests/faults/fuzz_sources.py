"""What must hold for any source, however odd: it is read or refused, and so is an undo in it."""

import random
from collections import Counter
from contextlib import suppress

import stillframe
from stillframe import StillframeError
from stillframe._operations.capture.members import unreadable_as_error
from stillframe._records.stored import encode_record
from stillframe._sources.files.interface import InputFile, Reading
from stillframe._sources.files.splicing import CannotSplice, SpliceRequest
from stillframe._sources.registry import format_named, is_live
from stillframe._values.encoding import encode
from tests.faults.fuzz_seeds import files_of
from tests.faults.mutating import mutation, with_edits
from tests.faults.operations import files_in, put_files
from tests.sources import files
from tests.sources.samples import SAMPLES
from tests.sources.undoing import changes_between

_TRIES_FOR_AN_EDIT = 12


def put(format, text, folder):
    """Write a text's files, and return the path that stands for them."""
    contents = files_of(format, text)
    if not contents:
        raise stillframe.SourceError("The text stands for no file.")
    put_files(folder, contents)
    is_folder = format in SAMPLES and SAMPLES[format].is_folder
    return folder if is_folder else folder / next(iter(contents))


def _records(format, source):
    if is_live(format):
        with stillframe.open(":memory:") as repo:
            repo.capture(source, format=format)
            view = repo.at()
            return [(name, *it) for name in view.counts for it in view.records.items(name)]

    paths = sorted(source.iterdir()) if source.is_dir() else [source]
    inputs, records = [InputFile(it.name, it) for it in paths], []
    with unreadable_as_error():
        format_named(format).recognises(inputs[0])
        for collection, key, value, _ in format_named(format).read(inputs, Reading()):
            encode_record(collection, key, value)
            records.append((collection, key, value))
    return records


def read(format, text, folder):
    """Return a source's records."""
    return _records(format, put(format, text, folder))


def _fields(records):
    """Count each field of some records as its place and its value."""

    def leaves(place, value):
        if not isinstance(value, dict):
            yield place, encode(value)
            return
        yield place, b"a map"
        for name, it in value.items():
            yield from leaves((*place, name), it)

    return Counter(it for *place, value in records for it in leaves(tuple(place), value))


def _places_changed(old, new):
    return {place for place, _ in (old - new) + (new - old)}


def _edit_that_reads(format, text, folder, chance, *, beside=None):
    """Return a mutation that changes a text's records, and does not touch the one `beside`."""
    before = _fields(read(format, text, folder))
    for _ in range(_TRIES_FOR_AN_EDIT):
        edit = mutation(text, chance)
        if beside and edit[0] <= beside[1] and beside[0] <= edit[1]:
            continue
        with suppress(StillframeError):
            if _fields(read(format, with_edits(text, edit), folder)) != before:
                return edit
    raise stillframe.SourceError("No edit was found.")


def _history(format, text, folder, chance):
    """Return a text before a bad edit, after it, after a later one, and with only that."""
    bad = _edit_that_reads(format, text, folder, chance)
    later = _edit_that_reads(format, text, folder, chance, beside=bad)
    once, both, wanted = (with_edits(text, *it) for it in ([bad], [bad, later], [later]))
    return chance.choice([(text, once, both, wanted), (once, text, wanted, both)])


def splice(format, text, folder):
    """Give a splicer a random change, with no repository, which is many times as quick.

    It may refuse, and even be wrong, since its result is read back. It must not break.
    """
    chance = random.Random(text)
    texts = [text, with_edits(text, _edit_that_reads(format, text, folder, chance))]
    chance.shuffle(texts)
    folder.mkdir(exist_ok=True)
    sources = [put(format, it, folder / str(number)) for number, it in enumerate(texts)]
    present, wanted = (files.read(it, format) for it in sources)
    if len({tuple(file.name for file in files.inputs(it)) for it in sources}) > 1:
        raise stillframe.SourceError("The edit was to a file's name.")

    request = SpliceRequest(
        files=files.inputs(sources[0]),
        changes=changes_between(present.items, wanted.items),
        earlier=[files.inputs(sources[1])] if chance.random() < 0.8 else [],
        options={},
        layout=present.layout,
    )
    try:
        edited = format_named(format).splice(request)
    except CannotSplice:
        return "refused"

    for name, edits in edited.items():
        places = [it for start, end, _ in edits or () for it in (start, end)]
        assert places == sorted(places), f"the edits of {name} overlap"
    return "spliced"


def _is_plain(format, records):
    """Return whether the two edits of a history are to different fields of distinct records.

    Only then is there just one right result. Blank nodes have no identity of their own, and a
    database's schema is not written back.
    """
    before, after, present, wanted = map(_fields, records)
    undone, later = _places_changed(before, after), _places_changed(after, present)
    changed = {place[:2] for place in undone | later}
    return (
        not undone & later
        and present - (after - before) + (before - after) == wanted
        and all(it[place, b"a map"] < 2 for it in (before, after, present) for place in changed)
        and not any("_:" in key for _, key in changed)
        and not (is_live(format) and {it for it, _ in changed} - {"entities", "relationships"})
    )


def revert(format, text, folder):
    """Make two random edits, and revert the first. Return what happened.

    A refusal must leave the bytes alone. Otherwise the source must hold what head does, and where
    there is just one right result, the records of the text that has only the second edit.
    """
    chance = random.Random(text)
    texts = _history(format, text, folder, chance)
    records = [read(format, it, folder) for it in texts]
    if len({frozenset(files_of(format, it)) for it in texts}) > 1:
        raise stillframe.SourceError("An edit was to a file's name.")

    with stillframe.open(":memory:") as repo:
        refs = [repo.capture(put(format, it, folder), format=format).version for it in texts[:3]]
        source, present = put(format, texts[2], folder), files_in(folder)

        # With a selection, the texts are not merged by line first, so the splicer does the work.
        everything = {it[0] for side in records for it in side} if chance.random() < 0.8 else ()
        try:
            repo.revert(refs[1].id, only=sorted(everything))
        except StillframeError:
            assert files_in(folder) == present, "a refusal changed the source"
            return "refused"

        try:
            found = _records(format, source)
            assert not repo.status(), "head is not what the source holds"
        except StillframeError as error:
            raise AssertionError("the source no longer reads") from error

    if not _is_plain(format, records):
        return "reverted"
    assert _fields(found) == _fields(records[3]), _story([*texts, *files_in(folder).values()])
    return "reverted, with the one right result"


def _story(texts):
    titles = ("before", "after", "present", "wanted")
    return "".join(
        f"\n##### {title}\n{text.decode(errors='replace')}"
        for title, text in zip([*titles, *["found"] * len(texts)], texts, strict=False)
    )
