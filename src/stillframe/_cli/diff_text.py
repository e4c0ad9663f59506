"""A diff for a person: counts, then a bounded number of changes."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

from rich.text import Text

from stillframe._cli.formatting import SIGNS, columns, count, signed_counts
from stillframe._cli.record_text import Lookup, details, field_name, title
from stillframe._cli.terminal import Part, line
from stillframe._cli.value_text import shortened, spelled, spelled_pair
from stillframe._diff.fields import FieldChange
from stillframe._operations.explain.diffs import Change, ChangeKind, Diff, entity_in
from stillframe._records.keys import RELATIONSHIPS

_KINDS: tuple[ChangeKind, ...] = ("modified", "added", "removed")
# A diff of up to this many changes is shown whole. A larger one shows some of each kind.
_MAX_WHOLE = 40
_MAX_OF_A_KIND = 8
_MAX_FIELDS = 12
_MAX_FILES = 20
_MAX_FIELD_NAME_CHARACTERS = 40
_MAX_SIDE_BY_SIDE_CHARACTERS = 64
_LINE_CHARACTERS = 80
_INDENT = "    "


def diff_lines(diff: Diff, *, more: str, stat: bool = False, whole: bool = False) -> Iterator[Text]:
    """Yield the lines of a diff. `more` is a sentence that says how to see what is left out."""
    if not diff:
        yield line("No changes.")
        return

    yield from _counts(diff)
    yield from _files(diff, whole)
    total = sum(it.added + it.removed + it.modified for it in diff.summary.values())
    if not total:
        yield line("The bytes differ, but no record does.")
    if stat or not total:
        return

    yield line()
    shown, has_cut_fields = 0, False
    for change in diff if whole or total <= _MAX_WHOLE else _some_of_each_kind(diff):
        yield from change_lines(change, partial(entity_in, diff), whole=whole)
        shown += 1
        has_cut_fields = has_cut_fields or (not whole and len(change.fields) > _MAX_FIELDS)

    if shown < total:
        yield line((f"… and {count(total - shown, 'more changes')}. {more}", "dim"))
    elif has_cut_fields:
        yield line((more, "dim"))


def change_lines(change: Change, entities: Lookup, *, whole: bool = False) -> Iterator[Text]:
    sign, colour = SIGNS[change.change]
    value = change.new or change.old or {}
    heading = line((f"{sign} ", colour), title(change.collection, change.key, value, entities))

    # A relationship's key is long, so it is added only where it is likely to be wanted.
    wants_key = change.collection == RELATIONSHIPS and (whole or change.change == "modified")
    if wants_key and not heading.plain.endswith(change.key):
        heading = line(heading, (f"  {change.key}", "dim"))

    if change.change != "modified":
        rest = [f"{name} {spelled(item)}" for name, item in details(change.collection, value)]
        yield from _with_details(heading, rest, whole)
        return

    yield heading
    fields = change.fields if whole else change.fields[:_MAX_FIELDS]
    rows = [row for field in fields for row in _field_rows(field, whole)]
    yield from columns(rows, indent=_INDENT)
    if hidden := len(change.fields) - len(fields):
        yield line(_INDENT, (f"… and {count(hidden, 'more fields')}", "dim"))


def _with_details(heading: Text, rest: list[str], whole: bool) -> list[Text]:
    if whole or not rest:
        return [heading, *(line(_INDENT, (text, "dim")) for text in rest)]

    summary = (shortened(", ".join(rest), _LINE_CHARACTERS - len(_INDENT)), "dim")
    one_line = line(heading, _INDENT, summary)
    return (
        [one_line] if one_line.cell_len <= _LINE_CHARACTERS else [heading, line(_INDENT, summary)]
    )


def _counts(diff: Diff) -> Iterator[Text]:
    rows: list[list[Part]] = [
        [collection, *signed_counts(counts)]
        for collection, counts in diff.summary.items()
        if counts.added or counts.removed or counts.modified or counts.unchanged
    ]
    if diff.triples:
        rows.append(["triples", *signed_counts(diff.triples)[:2], ""])
    return columns(rows)


def _files(diff: Diff, whole: bool) -> Iterator[Text]:
    files = diff.files if whole else diff.files[:_MAX_FILES]
    names = [line(SIGNS[file.change], f" {file.name}") for file in files]
    if len(files) < len(diff.files):
        names.append(line(f"and {len(diff.files) - len(files):,} more"))
    if names:
        yield line("files: ", Text(", ").join(names))


def _some_of_each_kind(diff: Diff) -> Iterator[Change]:
    for collection, counts in diff.summary.items():
        for kind in _KINDS:
            changes = diff.changes(after=(collection, ""), change=kind)
            some = islice(changes, min(getattr(counts, kind), _MAX_OF_A_KIND))
            yield from (change for change in some if change.collection == collection)


def _field_rows(field: FieldChange, whole: bool) -> list[list[Part]]:
    name = field.path if whole else shortened(field_name(field.path), _MAX_FIELD_NAME_CHARACTERS)
    if field.change != "modified":
        sign, colour = SIGNS[field.change]
        text = spelled(field.new if field.change == "added" else field.old)
        return [[name, (f"{sign} {text if whole else shortened(text)}", colour)]]

    old, new = spelled_pair(field.old, field.new, whole=whole)
    if len(old) + len(new) <= _MAX_SIDE_BY_SIDE_CHARACTERS:
        return [[name, line((old, "red"), " → ", (new, "green"))]]
    return [[name, (f"  {old}", "red")], ["", line("→ ", (new, "green"))]]
