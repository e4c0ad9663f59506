"""The splicer for SIF. An item is one target of a line, or a node that stands alone on one."""

from collections import defaultdict
from itertools import groupby

from stillframe._records.record import ENTITIES, Record, RecordChange
from stillframe._sources.files.in_place.planning import ListPlan, Rewrite, plan_changes
from stillframe._sources.files.in_place.record_lists import RecordList, ids_of
from stillframe._sources.files.in_place.versions import open_files
from stillframe._sources.files.interface import InputFile
from stillframe._sources.files.sif.reader import is_header, records_of, word_pattern
from stillframe._sources.files.splicing import SpliceRequest, TextEdit
from stillframe._sources.files.syntax.delimited import STRIPPED_LINE, matching_lines
from stillframe._sources.files.syntax.siblings import NewItem
from stillframe._sources.files.syntax.source_text import SourceText
from stillframe._sources.files.text_input import encoding_of

# A line's source and type come before its targets.
_LEADING_WORDS = 2


def splice(request: SpliceRequest) -> dict[str, list[TextEdit]]:
    present, earlier = open_files(request, _Targets)
    changes = [RecordChange(*map(_if_written, change)) for change in request.changes]
    plans = plan_changes([*filter(any, changes)], present, earlier)
    return {home.file.name: home.text.file_edits(_edits(home, it)) for home, it in plans.items()}


def _if_written(record: Record | None) -> Record | None:
    """Return a record, or None for a node that only edges mention, which has no text."""
    is_implied = record and record.collection == ENTITIES and not record.value["properties"]
    return None if is_implied else record


class _Targets(RecordList):
    """The items of one file. `places` has each one's line, and its index among that line's."""

    def __init__(self, file: InputFile, request: SpliceRequest) -> None:
        super().__init__(file.name)
        self.file = file
        self.text = text = SourceText(file.path, encoding_of(file, request.options))
        self.lines = matching_lines(text.data, STRIPPED_LINE, text.start, first=text.start)

        texts = [self.line(index) for index in range(len(self.lines))]
        self.has_tabs = any("\t" in it for it in texts)
        self.words = [word_pattern(self.has_tabs).findall(it) for it in texts]
        # A line of blanks other than spaces and tabs has no word.
        counts = (len(it[_LEADING_WORDS:] if it[1:] else it) for it in self.words)
        self.places = [(line, at) for line, count in enumerate(counts) for at in range(count)]
        self.has_header = bool(self.words) and is_header(self.words[0])
        del self.places[: self.has_header]

    def line(self, index: int) -> str:
        return self.lines.text(index).decode()

    def __len__(self) -> int:
        return len(self.places)

    def record(self, index: int) -> Record:
        line, at = self.places[index]
        words = self.words[line]
        return records_of(words[:_LEADING_WORDS] + words[_LEADING_WORDS + at :][:1])[0]


def _edits(home: _Targets, plan: ListPlan[_Targets]) -> list[TextEdit]:
    # For each line that changes, the words that stand in place of each of its items.
    slots: dict[int, list[list[str]]] = {}
    new_lines: dict[int, list[Rewrite[_Targets]]] = defaultdict(list)
    rewritten: dict[int, list[str]] = {}

    def slot(index: int) -> list[str]:
        line, at = home.places[index]
        if line not in slots:
            slots[line] = [[it] for it in home.words[line][_LEADING_WORDS:]] or [[]]
        return slots[line][at]

    for index in plan.removed:
        slot(index).clear()
    for index, rewrite in plan.changed.items():
        line, _ = home.places[index]
        if len(home.words[line]) > _LEADING_WORDS + 1:
            slot(index).clear()
            new_lines[line + 1].append(rewrite)
        else:
            rewritten[line] = _words(rewrite.new)

    for gap, rewrites in plan.inserted.items():
        before = home.places[gap - 1][0] if gap else home.has_header - 1
        leading = 0
        for rewrite in rewrites:
            target = _words(rewrite.new)[-1]
            if gap and before not in rewritten and _shared_line(rewrite, home.words[before]):
                slot(gap - 1).append(target)
            elif (
                gap < len(home)
                and (after := home.places[gap][0]) not in rewritten
                and _shared_line(rewrite, home.words[after])
            ):
                slot(gap).insert(leading, target)
                leading += 1
            else:
                new_lines[before + 1].append(rewrite)

    removed = {line for line, its_slots in slots.items() if not any(its_slots)}
    for line in slots.keys() - removed:
        targets = (word for words in slots[line] for word in words)
        rewritten[line] = [*home.words[line][:_LEADING_WORDS], *targets]

    lines = home.lines
    edits = [
        TextEdit(lines.starts[line], lines.ends[line], _respaced(words, home, line))
        for line, words in rewritten.items()
    ]
    inserted = {gap: _new_lines(home, rewrites) for gap, rewrites in new_lines.items()}
    return [*edits, *lines.edits(removed, inserted)]


def _shared_line(rewrite: Rewrite[_Targets], words: list[str]) -> bool:
    """Return whether an edge that returns once stood on one line with a target among `words`."""
    if rewrite.earlier is None or not words[1:]:
        return False
    home = rewrite.earlier.home
    then = home.words[home.places[rewrite.earlier.index][0]]
    is_alike = _words(rewrite.new)[:_LEADING_WORDS] == words[:_LEADING_WORDS]
    return is_alike and not set(then[_LEADING_WORDS:]).isdisjoint(words[_LEADING_WORDS:])


def _new_lines(home: _Targets, rewrites: list[Rewrite[_Targets]]) -> list[NewItem]:
    """Return lines for some records. Those that shared a line do so again."""

    def origin(rewrite: Rewrite[_Targets]) -> object:
        earlier = rewrite.earlier
        line = earlier and (earlier.home, earlier.home.places[earlier.index][0])
        return line or id(rewrite), _words(rewrite.new)[:_LEADING_WORDS]

    items = []
    for _, (first, *others) in groupby(rewrites, origin):
        words = _words(first.new) + [_words(it.new)[-1] for it in others]
        earlier, gaps = first.earlier, None
        if earlier and (earlier.home.has_tabs == home.has_tabs or not len(home)):
            lines, line = earlier.home.lines, earlier.home.places[earlier.index][0]
            text = _respaced(words, earlier.home, line)
            gaps = lines.gaps_around(line) if lines.usual_gap == home.lines.usual_gap else None
        else:
            text = ("\t" if home.has_tabs else " ").join(words).encode()
        items.append(NewItem(text, gaps))
    return items


def _respaced(words: list[str], home: _Targets, line: int) -> bytes:
    """Return words with the blanks that a line has between its own."""
    gaps = word_pattern(home.has_tabs).split(home.line(line))[1:-1]
    gaps += (gaps[-1:] or ["\t" if home.has_tabs else " "]) * len(words)
    return "".join(gap + word for gap, word in zip(["", *gaps], words, strict=False)).encode()


def _words(record: Record) -> list[str]:
    source, *target = map(str, ids_of(record))
    return [source, record.value.get("type", ""), *target] if target else [source]
