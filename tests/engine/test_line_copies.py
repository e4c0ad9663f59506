"""Any text that is stored as copies of an earlier one's lines comes back byte for byte."""

import random
from hashlib import sha256

import pytest

import stillframe
from stillframe._core.staged_work import Staged
from stillframe._records import moved_lines, roots
from stillframe._storage import base_lines, line_copies
from stillframe._tree.chunks import put_bytes, read_bytes
from tests.support.inside import run_sql, store_of, stored_bytes
from tests.support.reordered import copy_bases

LINES = {
    "plain": lambda it: it.randbytes(60).hex().encode() + b"\n",
    "CRLF": lambda it: it.randbytes(30).hex().encode() + b"\r,x\r\n",
    "repeated": lambda it: it.choice([b"\n", b"},\n", it.randbytes(200).hex().encode() + b"\n"]),
    "longer than a chunk": lambda it: it.randbytes(it.randrange(40_000)).hex().encode() + b"\n",
    "binary": lambda it: it.randbytes(200).replace(b"\n", b"\0") + b"\n",
}


def lines_of(kind, chance, size_bytes=600_000):
    lines = []
    while size_bytes > 0:
        lines.append(LINES[kind](chance))
        size_bytes -= len(lines[-1])
    return lines


class Versions:
    """Stores texts as the originals of one file, and reads each back from storage."""

    def __init__(self, repo):
        self.repo, self.originals, self.root = repo, None, None

    def add(self, text):
        staged = Staged(self.repo._context)
        self.root = put_bytes(staged.blocks, text, similar=self.root)
        file = roots.OriginalFile("", len(text), sha256(text).digest(), self.root)
        originals = roots.put_originals(staged.blocks, roots.Originals(None, (file,)))
        if self.originals:
            staged.earlier_originals[originals] = self.originals
        with staged.committing(roots.EMPTY._replace(originals=originals)):
            self.originals = originals

        assert (
            b"".join(read_bytes(store_of(self.repo).blocks.fresh(), self.root, len(text))) == text
        )
        return self.root


@pytest.fixture
def versions():
    with stillframe.open(":memory:") as repo:
        yield Versions(repo)


@pytest.mark.long
@pytest.mark.parametrize("kind", LINES)
def test_reordered_lines_return_exactly_and_cost_little(versions, kind):
    chance = random.Random(kind)
    lines = lines_of(kind, chance)
    first = versions.add(b"".join(lines))
    first_bytes = stored_bytes(versions.repo)

    for ending in (b"", b"no line feed", b"\r"):
        chance.shuffle(lines)
        versions.add(b"".join([*lines[:5], b"new\n", *lines[6:], ending]))

    assert copy_bases(versions.repo) == {first}
    assert stored_bytes(versions.repo) < 1.4 * first_bytes


def test_any_pieces_of_any_text_are_packed_faithfully_or_not_at_all(monkeypatch):
    monkeypatch.setattr(line_copies, "_MAX_LINE_BYTES", 12)
    chance, packed = random.Random(1), 0
    for _ in range(1500):
        old = line_copies.split_lines(bytes(chance.choices(b"aab\r\0\n", k=80)))
        text = b"".join(chance.choices([*old, b"new\n", b"?"], k=12))
        cuts = sorted(chance.sample(range(1, len(text)), 5))
        pieces = [text[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]

        chunks = list(line_copies.in_lines(pieces))
        assert [it.text for it in chunks] == pieces
        for chunk in chunks:
            assert b"".join(chunk) in text
            if copies := line_copies.LineIndex(old).pack(chunk):
                assert line_copies.unpack(copies.packed, old) == b"C\1" + chunk.text
                packed += 1
    assert packed > 6000


def test_a_row_holds_no_text_from_outside_its_chunk():
    line = b"a line that the base has\n"
    chunk = line_copies.ChunkInLines(b"secret ", b"a\n" + line + b"b", b" secret\n")
    assert b"secret" not in line_copies.LineIndex([line]).pack(chunk).packed


def test_a_base_that_lacks_too_much_gives_way_to_a_new_one(versions):
    chance = random.Random(1)
    lines = lines_of("plain", chance, 300_000)
    stored = []
    for _ in range(7):
        lines[:250] = lines_of("plain", chance, 250 * 121)
        chance.shuffle(lines)
        stored.append(versions.add(b"".join(lines)))

    bases = copy_bases(versions.repo)
    assert stored[0] in bases and 2 <= len(bases) <= 3


@pytest.mark.parametrize("why", ["in order", "other lines", "small", "large", "many lines"])
def test_other_files_are_stored_as_ever(versions, monkeypatch, why):
    if why == "large":
        monkeypatch.setattr(moved_lines, "MAX_BASE_BYTES", 500_000)
    if why == "many lines":
        monkeypatch.setattr(base_lines, "MAX_BASE_LINES", 1000)
    chance = random.Random(1)
    lines = lines_of("plain", chance, 200_000 if why == "small" else 600_000)
    versions.add(b"".join(lines))

    if why == "in order":
        del lines[::2]
    elif why == "other lines":
        lines = lines_of("plain", chance)
    else:
        chance.shuffle(lines)
    versions.add(b"".join(lines))

    assert not copy_bases(versions.repo) and not store_of(versions.repo).features.read()


def test_a_file_that_is_made_to_copy_from_itself_is_damage(versions):
    chance = random.Random(1)
    lines = lines_of("plain", chance)
    first = versions.add(b"".join(lines))
    second = versions.add(b"".join(reversed(lines)))
    run_sql(versions.repo, "UPDATE blocks SET base = ? WHERE base = ?", second, first)

    with pytest.raises(stillframe.SnapshotCorrupted):
        list(read_bytes(store_of(versions.repo).blocks.fresh(), second, sum(map(len, lines))))
