"""Telling a git repository to use Stillframe's drivers, and falling back to git's own merge."""

import json
import os
import re
import shlex
import subprocess
from codecs import BOM_UTF8
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote

from stillframe._errors import FeatureNotAvailable, InvalidInput, StorageError
from stillframe._sources import registry
from stillframe._storage.atomic_files import atomically_written

_ATTRIBUTES = "diff=stillframe merge=stillframe"
# Its value lists the key's fields. They are percent-encoded, since git ends a value at a space.
_KEY_ATTRIBUTE = "stillframe-key"
# Files with these suffixes are often no graph, or no text.
_DOUBTFUL_SUFFIXES = {".json", ".jsonl", ".ndjson", ".xml", ".parquet"}


@dataclass(frozen=True)
class GitSetup:
    """What `git install` did.

    `added` holds those of the `patterns` that the file `attributes` did not have yet.
    """

    attributes: str
    patterns: tuple[str, ...]
    added: tuple[str, ...]


def install_drivers(
    program: Sequence[str], patterns: Sequence[str], key: Sequence[str] = ()
) -> GitSetup:
    """Set up the git repository around the working folder. `program` runs Stillframe."""
    if key and not patterns:
        raise InvalidInput("A key needs a pattern for the files that have it. Nothing was changed.")
    chosen = {pattern: _quoted(pattern) for pattern in patterns or _usual_patterns()}

    top = _git("rev-parse", "--show-toplevel")
    if top.returncode:
        cause = os.fsdecode(top.stderr).strip().partition("\n")[0]
        raise InvalidInput(f"This is no working tree of git ({cause}). Nothing was changed.")
    path = Path(os.fsdecode(top.stdout.rstrip(b"\r\n"))) / ".gitattributes"
    if path.is_symlink():
        raise InvalidInput(f"{path} is a link, which git does not follow. Nothing was changed.")

    _configure(shlex.join([*program, "git"]))
    old = path.read_bytes() if path.exists() else b""
    present = [os.fsdecode(it.strip()) for it in old.removeprefix(BOM_UTF8).splitlines()]
    lines = {pattern: _line_to_add(it, key, present) for pattern, it in chosen.items()}
    added = tuple(filter(lines.get, chosen))
    if added:
        with atomically_written(path) as stream:
            # The last line wins. The user's own overrule the usual patterns, but not named ones.
            stream.write(_with_lines(old, [lines[it] for it in added], at_end=bool(patterns)))
    return GitSetup(str(path), tuple(chosen), added)


def key_in_attributes(path: str) -> tuple[str, ...]:
    """Return the key that git's attributes give to a path. It is empty if they give none."""
    try:
        answer = _git("check-attr", "-z", _KEY_ATTRIBUTE, "--", path).stdout
    except FeatureNotAvailable:
        return ()
    # The answer is the path, the attribute and its value.
    value = os.fsdecode(answer.removesuffix(b"\0").rpartition(b"\0")[2])
    if value in ("unspecified", "unset", "set"):
        return ()
    return tuple(unquote(field) for field in value.split(",") if field)


def merge_as_git_does(base: str, ours: str, theirs: str, marker_size: int) -> bool:
    """Merge by line into `ours`, and return whether that was clean."""
    labels = ("-L", "ours", "-L", "base", "-L", "theirs")
    done = _git("merge-file", f"--marker-size={marker_size}", *labels, "--", ours, base, theirs)
    return done.returncode == 0


def _line_to_add(pattern: str, key: Sequence[str], present: Sequence[str]) -> bytes:
    """Return the line that a quoted pattern needs, which is empty if `present` will do."""
    plain = f"{pattern} {_ATTRIBUTES}"
    keyed = f"{plain} {_KEY_ATTRIBUTE}="
    with_keys = [it for it in present if it.startswith(keyed)]
    if not key:
        return b"" if plain in present or with_keys else os.fsencode(plain)
    line = keyed + ",".join(quote(os.fsencode(field), safe=":/") for field in key)
    return b"" if with_keys[-1:] == [line] else os.fsencode(line)


def _usual_patterns() -> list[str]:
    formats = (it for it in registry.formats().values() if not it.shares_suffixes)
    suffixes = sorted({suffix for it in formats for suffix in it.suffixes} - _DOUBTFUL_SUFFIXES)
    return [f"*{suffix}{zipped}" for suffix in suffixes for zipped in ("", ".gz")]


def _quoted(pattern: str) -> str:
    if not pattern.strip() or not pattern.isprintable() or pattern.startswith(("!", "[attr]")):
        raise InvalidInput(f"{pattern!r} cannot be a pattern of git's. Nothing was changed.")
    return json.dumps(pattern, ensure_ascii=False) if re.search(r'^#|[ "]', pattern) else pattern


def _configure(command: str) -> None:
    settings = {
        "merge.stillframe.name": "Stillframe's merge of records",
        # Git quotes the path that it puts in place of %P.
        "merge.stillframe.driver": f"{command.replace('%', '%%')} merge-driver -- %O %A %B %L %P",
        "diff.stillframe.command": f"{command} diff-driver --",
        # `git log -p` and `git show` run no diff command unless asked, but do convert to text.
        "diff.stillframe.textconv": f"{command} textconv --",
        "diff.stillframe.xfuncname": "^[^ ].*$",
    }
    for name, value in settings.items():
        if (done := _git("config", "--local", "--replace-all", name, value)).returncode:
            raise StorageError(
                f"git could not set {name}: {os.fsdecode(done.stderr).strip()}",
                hint="Run this again once that is mended.",
            )


def _with_lines(old: bytes, lines: Sequence[bytes], *, at_end: bool) -> bytes:
    newline = b"\r\n" if b"\r\n" in old else b"\n"
    new = b"".join(line + newline for line in lines)
    if at_end:
        return old + (newline if old and not old.endswith(b"\n") else b"") + new
    rest = old.removeprefix(BOM_UTF8)
    return old[: len(old) - len(rest)] + new + rest


def _git(*arguments: str) -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(["git", *arguments], capture_output=True, check=False)
    except FileNotFoundError:
        raise FeatureNotAvailable("git is not installed. Nothing was changed.") from None
