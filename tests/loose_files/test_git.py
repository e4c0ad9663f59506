"""The drivers, run by a real git."""

import gzip

from tests.loose_files.merging import MARKER

BASE, OURS, THEIRS = (b"id,p,q\na,%d,%d\n" % it for it in ((1, 1), (2, 1), (1, 3)))


def test_installing_twice_adds_nothing_and_the_users_lines_win(git):
    path = git.folder / ".gitattributes"
    path.write_bytes(b"big.ttl merge=lfs")
    git.install()
    git.install("my data/*.csv")
    first = path.read_bytes()
    git.install()
    git.install("my data/*.csv")

    assert path.read_bytes() == first
    found = git("check-attr", "merge", "big.ttl", "a.ttl", "my data/a.csv", "package.json")
    assert [it.split()[-1] for it in found.splitlines()] == [
        "lfs",
        "stillframe",
        "stillframe",
        "unspecified",
    ]


def test_installing_outside_git_is_refused(shell, tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    assert "no working tree" in shell("git", "install", status=2).err
    assert not list(tmp_path.iterdir())


def test_diff_and_log_show_records_of_changed_added_and_deleted_files(git):
    git.install("*.csv")
    git.commit("-my graph.csv", BASE)
    git.commit("-my graph.csv", OURS)
    assert 'p  "1" → "2"' in git("diff", "HEAD~1").replace("1 → 2", '"1" → "2"')
    assert "\n+    p " in git("show")

    (git.folder / "-my graph.csv").rename(git.folder / "other.txt")
    (git.folder / "new.csv").write_bytes(b"id\nz\n")
    git("add", "new.csv")
    shown = git("diff", "HEAD")
    assert "\n- a" in shown
    assert "\n+ z" in shown


def test_gzipped_files_merge(git):
    git.install("*.csv.gz")
    result, _ = git.merge("-it's.csv.gz", *map(gzip.compress, (BASE, OURS, THEIRS)))
    assert gzip.decompress(result) == b"id,p,q\na,2,3\n"


def test_a_file_that_both_sides_add_is_merged(git):
    git.install("*.csv")
    result, _ = git.merge("g.csv", None, b"id,p\na,1\nb,1\n", b"id,p\nb,2\nc,1\n", status=1)
    assert MARKER.findall(result) == [(b"b,1\n", b"b,2\n")]
    assert MARKER.sub(b"", result) == b"id,p\na,1\nc,1\n"


def test_a_file_that_does_not_parse_is_left_to_git(git):
    git.install("*.graphml")
    texts = (b"<graphml>\n%d\n-\n-\n%d\n" % it for it in ((1, 1), (2, 1), (1, 3)))
    result, said = git.merge("g.graphml", *texts)
    assert result == b"<graphml>\n2\n-\n-\n3\n"
    assert "git's own merge" in said
    assert "\n+3\n" in git("diff", "HEAD~1")
