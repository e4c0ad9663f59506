"""The library names arguments, and the command line names flags, in the same hints."""

import ast
import json
import re
from pathlib import Path

import pytest

import stillframe
from stillframe._api.hint_wording import reword, reword_hint
from stillframe._errors import with_hint

SOURCE = Path(stillframe.__file__).parent
EXEMPT = {
    "_sources/stored_hints.py",  # Its text is stored.
    "_api/hint_wording.py",  # It turns arguments into flags.
}
FLAG_OR_COMMAND = re.compile(r"(?:^|[\s`(])--[a-z]|`stillframe |: stillframe ")


def library_strings():
    """Yield each string outside the command line, except docstrings and lists of arguments."""
    for path in SOURCE.rglob("*.py"):
        name = path.relative_to(SOURCE).as_posix()
        if name.startswith("_cli/") or name in EXEMPT:
            continue
        nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        for node in nodes:
            is_text = isinstance(node, ast.Constant) and isinstance(node.value, str)
            if is_text and node not in docstrings:
                yield f"{name}:{node.lineno}", node.value


@pytest.mark.long
def test_no_string_in_the_library_names_a_flag_or_a_command():
    def is_allowed(place, text):
        # `Restore.undo`, the journal and calls of git hold arguments, one word to a string.
        is_argument = place.startswith("_operations/") and re.fullmatch("--[a-z-]+=?", text)
        return is_argument or "`createdb " in text

    named = [it for it in library_strings() if FLAG_OR_COMMAND.search(it[1])]
    assert [it for it in named if not is_allowed(*it)] == []


@pytest.mark.long
def test_every_call_in_a_hint_is_a_method_of_the_repository():
    calls = {it for _, text in library_strings() for it in re.findall(r"`repo\.([\w.]+)\(", text)}
    assert "snapshots.undelete" in calls
    with stillframe.open(":memory:") as repo:
        for call in calls:
            found = repo
            for name in call.split("."):
                found = getattr(found, name)
            assert callable(found)


@pytest.mark.parametrize(
    ("code", "shown"),
    [
        ("`lossy=True`", "--lossy"),
        ("`safety_file=FILE`", "--safety-file FILE"),
        ("`format='csv'`", "--format csv"),
        ("`port=0`", "--port 0"),
        ("`options=...`", "--option"),
        ("`options={'source': COLUMN, 'id': 'a b'}`", "--option source=COLUMN --option id='a b'"),
        ("`stillframe.open(timeline=...)`", "--timeline"),
        ("`repo.restore('head', to=TARGET)`", "`stillframe restore head --to TARGET`"),
        ("`repo.snapshots.list(deleted=True)`", "`stillframe list --deleted`"),
        ("`repo.timelines.fork(NAME)`", "`stillframe timeline fork NAME`"),
        ("`name`", "`name`"),
        ("`a=(`", "`a=(`"),
    ],
)
def test_code_becomes_a_flag_or_a_command(code, shown):
    assert reword_hint(f"Use {code}.") == f"Use {shown}."


def test_a_server_names_what_it_offers_itself():
    hint = "`repo.log()` or `repo.gc()`"
    assert reword_hint(hint, {"repo.log()": "memory_history"}) == (
        "memory_history or `stillframe gc`"
    )


def test_users_text_is_never_reworded(shell, memory):
    quoted = "`lossy=True`"
    assert reword(quoted) == quoted
    assert reword(with_hint(quoted, quoted)) == f"{quoted} --lossy"

    shell("snap", memory)
    assert quoted in shell("show", quoted, status=2).err
    Path("edges.csv").write_text(f"{quoted},source,target\n1,2,3\n")
    refusal = shell("snap", "edges.csv", "-o", "type=x", status=2)
    assert f"The columns are: {quoted}" in refusal.err


def test_a_stored_warning_keeps_its_text_and_is_shown_in_each_wording(shell, memory):
    Path("g.json").write_text(json.dumps({"nodes": [{"size": 1}], "links": []}))
    with stillframe.open(":memory:") as repo:
        (warning,) = repo.capture("g.json").warnings
        context = repo._context
        (stored,) = context.reader(context.store.versions.head("main").holding).extras.warnings

    assert warning.endswith('`options={"id": FIELD}` names their id.')
    assert stored == (
        "g.json: nodes with no `id` or `name` are identified by position;"
        " `--option id=FIELD` names their id."
    )
    assert "position; --option id=FIELD names" in shell("snap", "g.json").err
