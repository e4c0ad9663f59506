"""Parsing only the changed lines gives exactly what a full read gives."""

import os
import random
import sqlite3
from collections import Counter
from contextlib import closing

import pytest

import stillframe
from stillframe._core import reading_marks
from stillframe._operations.capture import changed_lines
from stillframe._operations.capture.excerpts import excerpts
from stillframe._operations.capture.source_reader import SourceReader
from stillframe._storage.staging import Staging
from stillframe._tree import chunks
from tests.sources.line_files import SOURCES, Text, full_outcome, outcome

SEEDS = range(int(os.environ.get("STILLFRAME_LINE_SEEDS", "2")))
STEPS = 15


@pytest.fixture(autouse=True)
def full_reads(monkeypatch):
    """Let small files have many chunks and be read by line. Give the list of full reads."""
    monkeypatch.setattr(changed_lines, "MIN_BYTES", 0)
    monkeypatch.setattr(changed_lines, "MAX_EXCERPT_SHARE", 2)
    for name, size in {"MIN": 64, "AVERAGE": 256, "MAX": 1024}.items():
        monkeypatch.setattr(chunks, f"_{name}_CHUNK_BYTES", size)

    calls, parse = [], SourceReader._parsed_in_full

    def counted(*arguments, **options):
        calls.append(None)
        return parse(*arguments, **options)

    monkeypatch.setattr(SourceReader, "_parsed_in_full", counted)
    return calls


@pytest.mark.long
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", SOURCES)
def test_any_edits_give_the_holding_and_warnings_of_a_full_read(tmp_path, full_reads, kind, seed):
    rng = random.Random(f"{kind} {seed}")
    texts = [Text(rng, tmp_path, *it) for it in SOURCES[kind]]
    paths, by_line = [text.path for text in texts], 0

    with stillframe.open(":memory:") as repo:
        format = repo.capture(paths) and repo._context.store.versions.head("main").source.format
        plain = [(list(it.lines), it.header) for it in texts]
        for _ in range(STEPS):
            text, is_odd = rng.choice(texts), rng.random() < 0.4
            for number in range(rng.randint(1, 3)):
                text.edit(is_odd=is_odd and not number)
            text.write(is_ended=rng.random() < 0.8)

            full_reads.clear()
            found = outcome(repo, paths, format=format)
            is_by_line = not full_reads
            by_line += is_by_line
            assert found == full_outcome(paths, format=format)

            # An oddity stays for a while, so that it is also moved, repeated and removed.
            if is_by_line:
                plain = [(list(it.lines), it.header) for it in texts]
            elif isinstance(found, str) or rng.random() < 0.5:
                for text, (lines, header) in zip(texts, plain, strict=True):
                    text.lines, text.header = list(lines), header
                    text.write()
                repo.capture(paths, format=format)
        assert repo.verify().ok
    assert by_line or seed >= 2


@pytest.mark.parametrize("seed", range(40))
def test_excerpts_leave_out_the_same_lines_and_keep_both_ends(seed):
    rng = random.Random(seed)
    pool = [rng.randbytes(rng.choice([0, 4, 30, 900])).hex().encode() for _ in range(40)]
    old = [*rng.choices(pool, k=rng.randrange(300)), b"end"]
    new = list(old)
    for _ in range(rng.randrange(4)):
        start, other = rng.randrange(len(new)), rng.randrange(len(old))
        new[start : min(start + rng.randrange(30), len(new) - 1)] = old[other : other + 25]

    with stillframe.open(":memory:") as repo:
        blocks = Staging(repo._context.store.blocks, locked=False)
        roots = [chunks.put_bytes(blocks, b"\n".join(it)) for it in (old, new)]
        cut = [it.split(b"\n") for it in excerpts(blocks, *roots, 5)]

    for whole, excerpt in zip((old, new), cut, strict=True):
        assert (excerpt[:5], excerpt[-16:]) == (whole[:5], whole[-16:])
        assert Counter(excerpt) <= Counter(whole)
    assert Counter(old) - Counter(cut[0]) == Counter(new) - Counter(cut[1])


def captured(repo, tmp_path, kind="memory", **options):
    text = Text(random.Random(0), tmp_path, *SOURCES[kind][0])
    repo.capture(text.path, **options)
    return text


def reword(text, place):
    text.lines[place] = (
        text.lines[place].replace("n", "m", 1)
        if text.header
        else (text.lines[place].replace('"w', '"ww').replace("<x:w", "<x:ww"))
    )
    text.write()


@pytest.mark.parametrize("kind", ["memory", "nodes", "triples"])
def test_status_snapshots_and_a_revert_parse_no_whole_file(tmp_path, full_reads, kind):
    with stillframe.open(tmp_path / "repo") as repo:
        text = captured(repo, tmp_path, kind)
        original = text.lines[250]
        full_reads.clear()

        reword(text, 250)
        assert repo.status()
        bad = repo.capture().version
        reword(text, 270)
        repo.capture()
        repo.revert(bad.id)
        assert original.encode() in text.path.read_bytes()

        reword(text, 290)
        found = outcome(repo, text.path)
        assert not full_reads
        assert found == full_outcome(text.path)


@pytest.mark.parametrize(
    "options",
    [
        {"salvage": True},
        {"key": "observations"},
        {"records_only": True},
        {"mask": stillframe.Masking(fields=["observations"], key="k" * 32)},
    ],
    ids=lambda it: next(iter(it)),
)
def test_other_ways_of_reading_are_never_built_on(tmp_path, full_reads, options):
    with stillframe.open(":memory:", mask_key="k" * 32) as repo:
        reword(captured(repo, tmp_path, **options), 250)
        repo.capture()
    assert len(full_reads) == 2


def test_new_options_or_another_reader_mean_a_full_read(tmp_path, full_reads, monkeypatch):
    with stillframe.open(":memory:") as repo:
        text = captured(repo, tmp_path, "edges")
        reword(text, 250)
        repo.capture(options={"directed": "false"})
        reword(text, 260)
        monkeypatch.setattr(changed_lines, "code_digest", lambda: b"a later release")
        repo.capture()
    assert len(full_reads) == 3


def test_an_erasure_leaves_no_mark_and_is_followed_by_a_full_read(tmp_path, full_reads):
    with stillframe.open(tmp_path / "repo") as repo:
        text = captured(repo, tmp_path)
        reword(text, 240)
        repo.capture()
        assert repo.forget("n100", with_source=True).ok
        assert reading_marks.recent(repo._context.store) == []

        text.path.write_bytes(text.path.read_bytes().replace(b'"ww', b'"www'))
        full_reads.clear()
        found = outcome(repo, text.path)
        assert len(full_reads) == 1
        assert found == full_outcome(text.path)


def test_damage_to_the_previous_state_is_healed_and_not_inherited(tmp_path):
    with stillframe.open(tmp_path / "repo") as repo:
        text = captured(repo, tmp_path)
        index = repo.at()._reader.extras.incoming
    with closing(sqlite3.connect(tmp_path / "repo" / "repository.sqlite")) as database, database:
        database.execute("UPDATE blocks SET data = x'00' WHERE hash = ?", (index,))

    reword(text, 250)
    with stillframe.open(tmp_path / "repo") as repo:
        assert reading_marks.recent(repo._context.store)
        assert outcome(repo, text.path) == full_outcome(text.path)
        assert repo.verify().ok
