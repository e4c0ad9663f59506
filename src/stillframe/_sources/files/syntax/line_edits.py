"""A three-way merge by line, as edits to our text."""

from collections.abc import Iterator

from stillframe._diff.line_merge import Text, their_hunks
from stillframe._sources.files.splicing import TextEdit


def their_edits(base: Text, ours: Text, theirs: Text) -> Iterator[TextEdit | None]:
    """Yield the edits that bring their changed lines into ours, and None for each that clashes."""
    for hunk in their_hunks(base, ours, theirs):
        yield hunk and TextEdit(hunk.start, hunk.end, theirs[hunk.new_start : hunk.new_end])
