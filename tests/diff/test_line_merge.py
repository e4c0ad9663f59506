import random
import shutil
import subprocess

import pytest

from stillframe._diff import line_merge
from stillframe._diff.line_merge import differing_lines, their_hunks


@pytest.fixture(autouse=True, params=["aligned", "cut at anchors"])
def sizes(request, monkeypatch):
    if request.param == "cut at anchors":
        monkeypatch.setattr(line_merge, "_MAX_ALIGNED_BYTES", 200)
        monkeypatch.setattr(line_merge, "_ANCHOR_BYTES", 8)
        monkeypatch.setattr(line_merge, "_COMPARED_BYTES", 16)


def applied(text, hunks, other):
    for start, end, new_start, new_end in reversed(hunks):
        text = text[:start] + other[new_start:new_end] + text[end:]
    return text


def merged(base, ours, theirs):
    hunks = list(their_hunks(base, ours, theirs))
    return None if None in hunks else applied(ours, hunks, theirs)


def test_hunks_are_whole_lines_that_lead_from_one_text_to_the_other():
    chance = random.Random(0)
    for _ in range(2000):
        old = bytes(chance.choices(b"ab\n", k=chance.randrange(400)))
        new = old
        for _ in range(chance.randrange(5)):
            at = chance.randrange(len(new) + 1)
            inserted = bytes(chance.choices(b"abc\n", k=chance.randrange(9)))
            new = new[:at] + inserted + new[at + chance.randrange(9) :]

        hunks = list(differing_lines(old, new))
        assert applied(old, hunks, new) == new
        for hunk in hunks:
            for text, at in zip((old, old, new, new), hunk, strict=True):
                assert at in (0, len(text)) or text[at - 1 : at] == b"\n"


@pytest.mark.parametrize(
    ("ours", "theirs", "result"),
    [
        ("A b c", "a B c", "A B c"),
        ("a B c", "a B c", "a B c"),
        ("a x c", "a y c", None),
        ("a b c x", "a b c y", None),
        ("a x b c", "a B c", "a x B c"),
        ("a B c", "a x b c", "a x B c"),
        ("a x b c", "c", None),
        ("b c", "a b", "b"),
    ],
)
def test_changes_merge_unless_they_overlap(ours, theirs, result):
    def lines(words):
        return words and "".join(f"{word}\n" for word in words.split()).encode()

    assert merged(lines("a b c"), lines(ours), lines(theirs)) == lines(result)


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_what_git_merges_cleanly_is_merged_the_same(tmp_path):
    chance, clean = random.Random(1), 0
    base = [f"line {number}\n" for number in range(300)]
    for round in range(40):
        texts = {"base": base}
        for side in ("ours", "theirs"):
            lines = texts[side] = list(base)
            for edit in range(3):
                at = chance.randrange(len(lines))
                lines[at : at + chance.randrange(3)] = [f"{side} {round} {edit}\n"] * (at % 2)
        for name, lines in texts.items():
            (tmp_path / name).write_text("".join(lines))

        command = ["git", "merge-file", "-p", "ours", "base", "theirs"]
        git = subprocess.run(command, cwd=tmp_path, capture_output=True)
        if git.returncode == 0:
            clean += 1
            assert merged(*("".join(it).encode() for it in texts.values())) == git.stdout
    assert clean > 20
