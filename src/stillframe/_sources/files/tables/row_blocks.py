"""Splitting many lines into cells at once, which is several times quicker than one by one.

This takes only the plainest rows. It gives the cells that `RowSplitter` would, or else gives up.
"""

from stillframe._sources.files.tables.rows import SEPARATORS, Dialect

# While a block is split, these stand for a separator outside quotes, and for text inside them.
_BREAK, _QUOTED = "\0", "\1"


def columns_in(block: str, dialect: Dialect, width: int) -> list[list[str]] | None:
    """Return the cells of some whole lines by column, with "" for an absent cell.

    Return None unless each line is one row of `width` cells. A row may still be blank.
    """
    separator = dialect.separator
    if dialect.padded or separator not in SEPARATORS:
        return None
    if "\r" in block and "\r" in (block := block.replace("\r\n", "\n")):
        return None

    block = block if block.endswith("\n") else block + "\n"
    if dialect.has_quotes and '"' in block:
        cells = _quoted_cells(block, separator)
    else:
        cells = block.replace("\n", f"{separator}\n{separator}").split(separator)

    # Each line feed has become a cell, so they all line up only if each row has the same width.
    row_count, step = block.count("\n"), width + 1
    if len(cells) != row_count * step + 1 or cells[width::step].count("\n") != row_count:
        return None
    return [cells[index:-1:step] for index in range(width)]


def _quoted_cells(block: str, separator: str) -> list[str]:
    """Return no cells if a quote is not at a cell's edge, or encloses nothing or a line feed."""
    parts = block.split('"')
    quoted = parts[1::2]
    if _BREAK in block or _QUOTED in block or len(parts) % 2 == 0:
        return []
    if "" in quoted or "\n" in "".join(quoted):
        return []

    rest = _QUOTED.join(parts[::2]).replace(separator, _BREAK).replace("\n", f"{_BREAK}\n{_BREAK}")
    first, *later = rest.split(_QUOTED)
    # Where nothing stands between two quoted texts, a quote was written twice in one cell.
    cell_count = len(quoted) - later.count("")
    openings, closings = (_BREAK + rest).count(_BREAK + _QUOTED), rest.count(_QUOTED + _BREAK)
    if not cell_count == openings == closings:
        return []

    parts[::2] = [first, *(it or '"' for it in later)]
    return "".join(parts).split(_BREAK)
