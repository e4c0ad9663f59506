"""Running a splicer with no repository."""

from collections import defaultdict, deque

import pytest

import stillframe
from stillframe._records.record import RecordChange
from stillframe._sources import registry
from stillframe._sources.files.in_place import record_lists
from stillframe._sources.files.splicing import SpliceRequest
from stillframe._values.encoding import encode
from tests.sources.files import inputs, read, save


@pytest.fixture(params=["reading", "searching"])
def either_way(request, monkeypatch):
    """Small files are read whole. This also has them searched, as large ones are."""
    if request.param == "searching":
        monkeypatch.setattr(record_lists, "_MIN_SEARCHED_BYTES", 0)


def changes_between(present, wanted):
    """Pair records that are equal, then those with the same key and local id, then the same key."""
    olds, news, changes = list(present), list(wanted), []
    for by_value, by_id in ((True, True), (True, False), (False, True), (False, False)):

        def mark(record, by_value=by_value, by_id=by_id):
            value, local_id = record.value if by_value else None, record.local_id if by_id else None
            return record.collection, record.key, encode([value, local_id])

        waiting = defaultdict(deque)
        for record in olds:
            waiting[mark(record)].append(record)

        unpaired = []
        for record in news:
            if not waiting[mark(record)]:
                unpaired.append(record)
                continue
            old = waiting[mark(record)].popleft()
            if not by_value:
                changes.append(RecordChange(old, record))
        olds, news = [record for records in waiting.values() for record in records], unpaired
    return (
        changes + [RecordChange(it, None) for it in olds] + [RecordChange(None, it) for it in news]
    )


def spliced(
    folder, format, present, wanted, earlier=None, *, adjust=None, salvage=False, **options
):
    """Return `present`, spliced to have the records of `wanted`.

    Each version is the content of one file, or a map from names to contents. `adjust` may alter
    the list of changes. The result is checked as the repository would check it.
    """
    is_folder = isinstance(present, dict)
    run = folder / str(len(list(folder.iterdir())))
    run.mkdir()

    def saved(name, version):
        return save(run / name, version if is_folder else {"file": version})

    def graph(path):
        return read(path, format, salvage=salvage, **options)

    source = saved("present", present)
    now, then = graph(source), graph(saved("wanted", wanted))
    changes = changes_between(now.items, then.items)
    request = SpliceRequest(
        files=inputs(source),
        changes=adjust(changes) if adjust else changes,
        earlier=[] if earlier is None else [inputs(saved("earlier", earlier))],
        options=options,
        layout=now.layout,
    )

    result = {file.name: file.path.read_bytes() for file in request.files}
    for name, edits in registry.format_named(format).splice(request).items():
        if edits is None:
            del result[name]
            continue

        assert edits, "an unedited file is not named"
        parts, position, content = [], 0, result.get(name, b"")
        for start, end, text in edits:
            assert position <= start <= end <= len(content)
            parts += (content[position:start], text)
            position = end
        result[name] = b"".join(parts) + content[position:]

    assert graph(save(run / "result", result)).state == then.state, result
    if not is_folder:
        return result["file"].decode() if isinstance(present, str) else result["file"]
    is_text = all(isinstance(content, str) for content in present.values())
    return {name: content.decode() if is_text else content for name, content in result.items()}


def undone(folder, format, original, first, second=None, **options):
    """Make two edits and take back the first. Each is a function, or pairs of old and new text.

    Asserts that the result is the original with only the second edit.
    """
    wanted = _edited(original, second)
    present = _edited(_edited(original, first), second)
    assert present != wanted
    result = spliced(folder, format, present, wanted, original, **options)
    assert result == wanted, _first_difference(result, wanted)


def _edited(content, edit):
    if callable(edit):
        return edit(content)
    for old, new in (edit or {}).items():
        assert old in content
        content = content.replace(old, new)
    return content


def without_local_ids(changes):
    """As the repository asks for a returning edge whose id has been given to another."""
    return [RecordChange(old, new if old else new._replace(local_id=None)) for old, new in changes]


def _first_difference(result, wanted):
    result, wanted = repr(result), repr(wanted)
    differing = (
        at for at, pair in enumerate(zip(result, wanted, strict=False)) if len({*pair}) > 1
    )
    start = max(next(differing, 0) - 100, 0)
    return f"\n{result[start : start + 300]}\n{wanted[start : start + 300]}"


def reverted(path, *texts):
    """Take a snapshot of each text in turn, revert the second, and return the file's text."""
    with stillframe.open(":memory:") as repo:
        for number, text in enumerate(texts):
            path.write_bytes(text.encode())
            repo.capture([path])
            repo.snapshots.create(f"s{number}")
        repo.revert("s1")
    return path.read_bytes().decode()


def check_revert(path, original, first, second):
    """As `undone`, through a repository. Then the same again, with the first edit the other way."""
    once, wanted = _edited(original, first), _edited(original, second)
    both = _edited(once, second)
    for *texts, expected in ((original, once, both, wanted), (once, original, wanted, both)):
        result = reverted(path, *texts)
        assert result == expected, _first_difference(result, expected)
