"""Warning of a line that a merge was to remove, and that is now in another place."""

from stillframe._merge.context import MergeContext
from stillframe._merge.lineages import States
from stillframe._records.file_records import FILES
from stillframe._records.reader import StateReader

_STAYING = "Files that still have a line which was to go, as it was moved, copied or kept"


def note_staying_lines(context: MergeContext, states: States, merged: StateReader) -> None:
    """Warn of files that still have a line which their side removed.

    A merge by line takes a moved line for a new one, though the user wants to be rid of it.
    """
    base, ours, theirs = states
    edited = [it.key for it in context.changes_in(base, ours, FILES)]
    chosen = context.selection

    going: set[str] = set()
    for change in context.changes_in(base, theirs, FILES) if edited else ():
        if chosen is None or chosen.includes(FILES, change.key, base.get(FILES, change.key)):
            going |= _lines(base, change.key) - _lines(theirs, change.key)

    for path in edited if going else ():
        if (going & _lines(merged, path)) - _lines(theirs, path):
            context.notes.add(_STAYING, path)


def _lines(state: StateReader, path: str) -> set[str]:
    """Return the lines of a text that say something, without their indentation."""
    text = (state.get(FILES, path) or {}).get("text")
    lines = text.split("\n") if type(text) is str else ()
    return {line.strip() for line in lines if any(map(str.isalnum, line))}
