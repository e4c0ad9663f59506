"""A splicer for formats that have no writer. It only removes text, or copies it from a version."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import partial
from itertools import product

from stillframe._merge.values import same
from stillframe._records.record import ENTITIES, Record, RecordChange
from stillframe._sources.files.in_place.finding import Item
from stillframe._sources.files.in_place.pieces import MEMBER_MARK, ROLES, Piece, Row, TextEntry
from stillframe._sources.files.in_place.planning import ListPlan, Rewrite, plan_changes
from stillframe._sources.files.in_place.renumbering import Renumbering
from stillframe._sources.files.in_place.respelling import differing_names, is_same_record
from stillframe._sources.files.in_place.scanned_files import ScannedFile, Scanner, Statements
from stillframe._sources.files.in_place.shared_statements import swap_shared_statements
from stillframe._sources.files.in_place.versions import open_files
from stillframe._sources.files.splicing import CannotSplice, SpliceRequest, TextEdit
from stillframe._sources.files.syntax.siblings import NewItem


def splice_pieces(
    request: SpliceRequest,
    scan: Scanner,
    finish: Callable[[ScannedFile, SpliceRequest], list[TextEdit]] = lambda file, _: file.edits(),
) -> dict[str, list[TextEdit]]:
    """Return the edits for a request, by file.

    `finish` returns one file's edits, with any others that its format then needs.
    """
    files, versions = open_files(request, partial(ScannedFile, scan=scan))
    lists = [home for file in files for home in file.lists.values()]
    by_name = {home.name: home for home in lists}

    def home_of(record: Record, was_in: Statements | None) -> Statements | None:
        if was_in is None:
            raise CannotSplice(f"no version has the text of {record.key!r:.200}")
        # A row that is gone returns with the statement that holds it, and all that is in it.
        return by_name.get(was_in.name)

    changes = list(_as_statements(request.changes, files))
    for file, then in product(files, versions.first() or ()):
        if file.name == then.name:
            changes = swap_shared_statements(changes, file, then)

    plans = plan_changes(
        changes,
        lists,
        ([it for file in each for it in file.lists.values()] for each in versions),
        home_of,
        request.former_ids,
    )
    going = {id(home.entries[at]) for home, plan in plans.items() for at in plan.removed}
    for file in files:
        staying = (it for it in file.entries if id(it) not in going)
        ids = Renumbering(file, staying, request.former_ids)
        for home in (it for it in plans if it.file is file):
            _carry_out(home, plans[home], ids)

    edits = {file.source.name: file.text.file_edits(finish(file, request)) for file in files}
    return {name: made for name, made in edits.items() if made}


def _as_statements(
    changes: Iterable[RecordChange], files: Sequence[ScannedFile]
) -> Iterator[RecordChange]:
    """Yield the changes. An entity that was only implied can change only by gaining a statement."""
    entries = (entry for file in files for entry in file.lists[None].entries)
    implied = {it.record.key for it in entries if it.record and it.record.collection == ENTITIES}
    for old, new in changes:
        if not (old and old.collection == ENTITIES and old.key in implied):
            yield RecordChange(old, new)
        elif new:
            yield RecordChange(None, new)


def _carry_out(home: Statements, plan: ListPlan[Statements], ids: Renumbering) -> None:
    file = home.file
    # For each shared statement that has to be divided, the new text of some of its entries.
    divided: dict[Piece, dict[int, bytes | None]] = defaultdict(dict)

    def replace(entry: TextEntry, text: bytes | None) -> None:
        if entry.piece is None:
            for piece in entry.fields.values() if text is None else ():
                file.removed[piece.row].add(piece.start)
        elif entry.alone:
            divided[entry.piece][id(entry)] = text
        elif text is None:
            file.removed[entry.piece.row].add(entry.piece.start)
        else:
            file.replaced.add(TextEdit(entry.piece.start, entry.piece.end, text))

    for index in plan.removed:
        replace(home.entries[index], None)

    for index, rewrite in plan.changed.items():
        entry, earlier = home.entries[index], rewrite.earlier
        then = _entry_of(earlier) if earlier else None
        had = ids.record(earlier.record) if earlier else None
        is_as_then = bool(had and is_same_record(had, rewrite.new) and not entry.holds)
        if entry.piece and then and is_as_then and not then.piece:
            replace(entry, None)
        elif entry.alone and then and entry.alone == then.alone:
            continue  # What differs is inherited, and changes where it is set.
        elif not entry.alone and _edit_fields(file, entry, rewrite, ids, is_as_then=is_as_then):
            continue
        elif earlier and then and then.piece and is_as_then:
            replace(entry, then.alone or ids.text(earlier.home.file, then.piece, entry))
        else:
            raise CannotSplice(f"no version has the new text of {rewrite.new.key!r:.200}")

    for gap, rewrites in plan.inserted.items():
        _insert(home, gap, rewrites, ids)

    for piece, texts in divided.items():
        parts = [texts.get(id(it), it.alone) for it in file.sharing[piece]]
        if text := file.siblings(piece.row).separator().join(filter(None, parts)):
            file.replaced.add(TextEdit(piece.start, piece.end, text))
        else:
            file.removed[piece.row].add(piece.start)


def _entry_of(item: Item[Statements]) -> TextEntry:
    return item.home.entries[item.index]


def _insert(
    home: Statements, gap: int, rewrites: list[Rewrite[Statements]], ids: Renumbering
) -> None:
    returning = {id(_entry_of(it.earlier)) for it in rewrites if it.earlier}
    following = home.entries[gap].piece if gap < len(home) else None
    for rewrite in rewrites:
        assert rewrite.earlier is not None
        then, entry = rewrite.earlier.home.file, _entry_of(rewrite.earlier)
        if home.row is None or entry.piece is None:
            nothing = TextEntry(rewrite.new._replace(value={"properties": {}}), None)
            if rewrite.new.collection != ENTITIES:
                _edit_fields(home.file, nothing, rewrite, ids, is_as_then=False)
            continue

        sharing = then.sharing.get(entry.piece, [entry])
        if entry.alone and not all(id(it) in returning for it in sharing):
            item = NewItem(entry.alone)
        elif entry is sharing[0]:
            item = then.copy_of(entry.piece, ids.text(then, entry.piece))
        else:
            continue
        home.file.inserted[home.row].append((following.start if following else home.row.end, item))


def _edit_fields(
    file: ScannedFile,
    entry: TextEntry,
    rewrite: Rewrite[Statements],
    ids: Renumbering,
    *,
    is_as_then: bool,
) -> bool:
    """Change just the fields that differ. Return False, with nothing done, if that cannot be.

    With `is_as_then`, the whole earlier text would do, so a doubtful case is left to that.
    """
    assert entry.record is not None
    old, new = entry.record, rewrite.new
    then = _entry_of(rewrite.earlier) if rewrite.earlier else TextEntry(None, None)
    source = rewrite.earlier.home.file if rewrite.earlier else file
    if any(old.value.get(it) != new.value.get(it) for it in ("source", "target", "directed")):
        return False

    names = _changed_fields(old, new)
    for name in {it.partition(MEMBER_MARK)[0] for it in entry.fields if MEMBER_MARK in it} & names:
        maps = [it.value["properties"].get(name) for it in (old, new)]
        if all(type(it) is dict for it in maps):
            names ^= {name, *(name + MEMBER_MARK + it for it in differing_names(*maps))}
    rows: dict[Hashable, Row] = file.rows | {it.row.name: it.row for it in entry.fields.values()}
    rows |= {entry.content.name: entry.content} if entry.content else {}
    coming = [it for name, it in then.fields.items() if name in names and name not in entry.fields]
    unheld = {it.row: it.row.holder for it in coming if it.row.name not in rows}
    holders = [it for it in unheld.values() if it and it.row.name in rows]
    if len(holders) < len(unheld):
        return False
    if is_as_then and entry.piece:
        kinds = [{it.row.name for it in side.fields.values()} for side in (entry, then)]
        if kinds[0] != kinds[1] or not names <= {*entry.fields, *then.fields}:
            return False

    for name in names & entry.fields.keys():
        piece = entry.fields[name]
        if name in then.fields and not _goes(name, old, new):
            file.replaced.add(TextEdit(piece.start, piece.end, ids.text(source, then.fields[name])))
        else:
            file.removed[piece.row].add(piece.start)

    for holder in holders:
        unwanted = [it for it in then.fields.values() if it.row.holder == holder]
        text = ids.text(source, holder, without=[it for it in unwanted if it not in coming])
        row = rows[holder.row.name]
        file.inserted[row].append((row.start, source.copy_of(holder, text)))

    after: dict[Hashable, int] = {}
    for name, piece in sorted(then.fields.items(), key=lambda pair: pair[1].start):
        if name in entry.fields:
            after[entry.fields[name].row.name] = entry.fields[name].end
        elif name in names and piece.row not in unheld:
            row = rows[piece.row.name]
            item = source.copy_of(piece, ids.text(source, piece))
            file.inserted[row].append((after.get(row.name, row.start), item))
    return True


def _changed_fields(old: Record, new: Record) -> set[str]:
    names = set(differing_names(old.value["properties"], new.value["properties"]))
    roles = (it for it in ROLES if not same(old.value.get(it), new.value.get(it)))
    return names | {ROLES[it] for it in roles}


def _goes(name: str, old: Record, new: Record) -> bool:
    return name in old.value["properties"] and name not in new.value["properties"]
