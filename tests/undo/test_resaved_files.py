"""A revert or a merge after the file was saved another way never joins lines or mixes styles."""

import pytest

import stillframe
from tests.loose_files.merging import written

# Each format's header, and its line for a name.
FORMATS = {
    "memory.jsonl": ([], '{"type":"entity","name":"%s","entityType":"P","observations":[]}'),
    "edges.csv": (["source,target"], "%s,z"),
    "g.nt": ([], '<urn:%s> <urn:p> "1" .'),
    "g.ttl": (["@prefix : <urn:> ."], ":%s :p 1 ."),
    "g.edgelist": ([], "%s z 1"),
    "settings.yaml": ([], "%s: 1"),
    "settings.toml": ([], "%s = 1"),
}


def as_usual(text):
    return text


def without_last_ending(text):
    return text.removesuffix("\n")


def with_crlf(text):
    return text.replace("\n", "\r\n")


def with_crlf_between(text):
    return with_crlf(without_last_ending(text))


def with_mark(text):
    return "\ufeff" + text


def with_tabs(text):
    return text.replace(" ", "\t")


# The names at first and after an edit at one end, and how the file is saved before and after.
CASES = [
    *((name, "abcd", "abcde", as_usual, without_last_ending) for name in FORMATS),
    *((name, "abcd", "abcde", as_usual, with_crlf) for name in FORMATS),
    *((name, "abcd", "abcde", with_crlf, as_usual) for name in FORMATS),
    # An edit in place puts a key of TOML last.
    *((name, "bcde", "abcde", as_usual, with_crlf) for name in FORMATS if "toml" not in name),
    *((name, "abcd", "abcde", without_last_ending, with_crlf_between) for name in FORMATS),
    ("memory.jsonl", "bcde", "abcde", as_usual, with_mark),
    ("g.edgelist", "abcd", "abcde", as_usual, with_tabs),
]
every_case = pytest.mark.parametrize(("name", "few", "more", "old_way", "new_way"), CASES)


def saved(name, names, way):
    header, line = FORMATS[name]
    return way("".join(f"{it}\n" for it in (*header, *(line % it for it in names)))).encode()


def reverted(folder, name, *texts):
    """Return the file after the second of three versions is taken back."""
    with stillframe.open(folder / ".stillframe") as repo:
        for snapshot, text in zip("ABC", texts, strict=True):
            (folder / name).write_bytes(text)
            repo.capture(folder / name, name=snapshot)
        repo.revert("B")
    return (folder / name).read_bytes()


@every_case
def test_a_line_returns_in_the_style_that_the_file_has_now(
    tmp_path, name, few, more, old_way, new_way
):
    texts = saved(name, more, old_way), saved(name, few, old_way), saved(name, few, new_way)
    result, wanted = reverted(tmp_path, name, *texts), saved(name, more, new_way)
    # A statement of RDF returns with its line ending, even as the last line.
    assert result == wanted or (name.endswith((".nt", ".ttl")) and result == wanted + b"\n")


@every_case
def test_a_later_line_never_differs_from_the_reverted_ones(
    tmp_path, name, few, more, old_way, new_way
):
    texts = saved(name, few, old_way), saved(name, few, new_way), saved(name, more, new_way)
    assert reverted(tmp_path, name, *texts) in {saved(name, more, it) for it in (old_way, new_way)}


@every_case
@pytest.mark.parametrize("is_ours_resaved", [False, True])
def test_a_merge_has_one_style(tmp_path, name, few, more, old_way, new_way, is_ours_resaved):
    sides = [saved(name, few, new_way), saved(name, more, old_way)]
    paths = written(
        tmp_path, name, saved(name, few, old_way), *sides[:: 1 if is_ours_resaved else -1]
    )
    stillframe.merge_file(*paths)
    assert paths[1].read_bytes() in {saved(name, more, it) for it in (old_way, new_way)}
