"""Parsing the lines of an edge list: its heading, its words, and attributes as Python dicts."""

import ast
import csv
import math
import re
from collections.abc import Mapping
from functools import partial
from itertools import takewhile
from typing import Any

from stillframe._errors import InvalidInput
from stillframe._records.record import Fields
from stillframe._sources.files.tables import headerless
from stillframe._values.python_literals import parse_expression

COMMENT_MARKS = ("#", "%")
ENDS = ["source", "target"]

_END_NAMES = {
    ("source", "target"),
    ("from", "to"),
    ("fromnodeid", "tonodeid"),
    ("src", "dst"),
    ("src", "tgt"),
    ("node1", "node2"),
    ("node_1", "node_2"),
}
_TRIPLE_NAMES = {
    ("subject", "predicate", "object"),
    ("subject", "relation", "object"),
    ("head", "relation", "tail"),
    ("source", "relation", "target"),
    ("source", "type", "target"),
}
_SAMPLE_LINES = 100
_MAX_TITLE_LINES = 3
_FLOAT_NAMES = {"inf": math.inf, "nan": math.nan}
# Python's parser needs some hundred times a literal's size.
_MAX_ATTRIBUTE_CHARACTERS = 1024 * 1024

_find_attributes = re.compile(r"""[ \t,;]\{\s*(?:['"}]|$)""").search
_find_comment = re.compile(r"\s#(?:\s|$)").search
_without_quoted = partial(re.compile(r'"[^"]*"').sub, "_")
_starts_with_integers = re.compile(r'"?\d+"?[\s,;]+"?\d+(?:["\s,;]|$)').match
_is_integer = re.compile(r"0|-?[1-9][0-9]{0,99}").fullmatch
_is_float = re.compile(
    r"[-+]?(?:(?:\d+\.\d*|\.\d+|\d+(?=[eE]))(?:[eE][-+]?\d+)?|inf|nan)"
).fullmatch
starts_with_hashtag = re.compile(r"[#%][^\s#%!]").match
_says_undirected = re.compile(r"#\s*undirected\b|%\s*sym\b", re.IGNORECASE).match


class Heading:
    """The settings found above the first edge. A space as `separator` means any run of blanks.

    `title` is the first line of words, if any, that stands above edges which are all numbers.
    `triples` holds the first rows, if they have no header and seem to be subject, predicate and
    object. With `has_hashtags`, a line such as `#python java` is an edge and no comment.
    With `had_triples`, another version was taken for triples, and so is this one if most fit.
    """

    def __init__(
        self, sample: list[str], *, has_hashtags: bool = False, had_triples: bool = False
    ) -> None:
        self._had_triples = had_triples
        self._sample = sample
        self._has_hashtags = has_hashtags
        self.triples: list[list[str]] = []
        self.title: str | None = None
        self._title_lines = _title_lines(sample)
        self.directed = True
        self.columns: list[str] | None = None
        self.separator = " "
        self._has_ended = False

    def is_edge(self, line: str) -> bool:
        """Return whether a line is an edge. Call this with each line in turn, stripped."""
        is_comment = line.startswith(COMMENT_MARKS) and not (
            self._has_hashtags and starts_with_hashtag(line)
        )
        if self._has_ended or not line:
            return bool(line) and not is_comment
        if line.startswith("%%MatrixMarket"):
            raise ValueError("this is a Matrix Market file, whose first row is no edge")

        text = line.lstrip("#% \t")
        names, _ = split(text.replace('"', ""), separator := _separator(text))
        ends = tuple(name.lower() for name in names[:2])
        if ends in _END_NAMES:
            self.columns = [*ENDS, *names[2:]]
        elif ends[::-1] in _END_NAMES:
            self.columns = [*ENDS[::-1], *names[2:]]
        elif tuple(map(str.lower, names)) in _TRIPLE_NAMES:
            self.columns = list(headerless.TRIPLE)
        elif is_comment and _says_undirected(line):
            self.directed = False
        elif line in self._title_lines:
            self.title = self.title or line
        elif not is_comment:
            self.separator, self._has_ended = separator, True
            self.triples = [] if self.columns else self._triples()
        return self._has_ended

    def _triples(self) -> list[list[str]]:
        lines = [it for it in self._sample if it and not it.startswith(COMMENT_MARKS)]
        try:
            splits = [split(it, self.separator) for it in lines if it not in self._title_lines]
        except ValueError:
            return []

        rows = [words for words, _ in splits]
        fitting = [words for words in rows if len(words) == len(headerless.TRIPLE)]
        mostly_fit = 2 * len(fitting) > len(rows)
        if self._had_triples and mostly_fit and not headerless.cannot_be_triples(fitting):
            return fitting
        if len(rows) > 1 and len(rows[-1]) < len(headerless.TRIPLE):
            # The last line may be cut short.
            rows.pop()
        is_plain = not any(it for _, it in splits) and {*map(len, rows)} == {len(headerless.TRIPLE)}
        return rows if is_plain and headerless.may_be_triples(rows) else []


def lines_of_head(head: str) -> list[str]:
    return [line.strip() for line in head.splitlines()[:_SAMPLE_LINES]]


def _title_lines(sample: list[str]) -> list[str]:
    rows = [line for line in sample if line and not line.startswith(COMMENT_MARKS)]
    title = list(takewhile(_has_no_id_number, rows))
    # The last line may be cut short.
    edges = rows[len(title) : -1]
    is_title = len(title) <= min(len(edges), _MAX_TITLE_LINES) and "{" not in "".join(title)
    return title if is_title and all(map(_starts_with_integers, edges)) else []


def _has_no_id_number(line: str) -> bool:
    return not any(map(str.isdecimal, re.findall(r'[^\s,;"]+', line)[: len(ENDS)]))


def named_columns(options: Mapping[str, str]) -> list[str] | None:
    if "columns" not in options:
        return None

    names = [name.strip() for name in options["columns"].split(",")]
    if len(set(names)) < len(names) or not set(ENDS) <= set(names):
        raise InvalidInput("The option columns must name a source and a target, and each once.")
    return names


def usual_columns(count: int) -> list[str]:
    return [*ENDS, "weight", *(f"column{number}" for number in range(4, count + 1))][:count]


def without_attributes(line: str) -> tuple[str, str]:
    """Return the text of a line's words, and that of its attributes. A comment is in neither."""
    if "{" in line and (found := _find_attributes(line)):
        return line[: found.start()], line[found.start() + 1 :]
    if "#" in line and (found := _find_comment(line)):
        return line[: found.start()], ""
    return line, ""


def split(line: str, separator: str) -> tuple[list[str], str]:
    """Return a line's words, and the text of its attributes."""
    attributes = ""
    if "{" in line or "#" in line:
        line, attributes = without_attributes(line)

    if line.startswith('"') or f'{separator}"' in line:
        return _quoted_words(line.rstrip(f" {separator}"), separator), attributes
    if separator == " " or separator not in line:
        return line.split(), attributes
    return [word.strip(" ") for word in line.rstrip(f" {separator}").split(separator)], attributes


def is_number(word: str) -> bool:
    return bool(_is_integer(word) or _is_float(word))


def value_of(word: str) -> Any:
    if _is_integer(word):
        return int(word)
    return float(word) if _is_float(word) else word


def parse_attributes(text: str) -> Fields:
    """Parse a dict as Python prints it, without running anything in it."""
    if text == "{}":
        return {}
    if len(text) > _MAX_ATTRIBUTE_CHARACTERS:
        raise ValueError(f"the attributes are over {_MAX_ATTRIBUTE_CHARACTERS:,} characters long")

    try:
        fields = _literal(parse_expression(text))
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        fields = None
    if type(fields) is not dict:
        raise ValueError(f"{text!r:.80} is not a whole dict of names and plain values")
    return fields


def _literal(node: ast.expr | None) -> Any:
    """Evaluate a literal. Unlike `ast.literal_eval`, accept `inf`, `nan` and numpy's numbers."""
    match node:
        case ast.Constant(value) if not isinstance(value, complex) and value is not Ellipsis:
            return value
        case ast.Dict(keys, values):
            fields = dict(zip(map(_literal, keys), map(_literal, values), strict=True))
            if len(fields) == len(keys) and all(type(name) is str for name in fields):
                return fields
        case ast.List(items) | ast.Tuple(items):
            return list(map(_literal, items))
        case ast.UnaryOp(ast.USub(), operand):
            return -_literal(operand)
        case ast.Name(name) if name in _FLOAT_NAMES:
            return _FLOAT_NAMES[name]
        case ast.Attribute(ast.Name("np"), "True_" | "False_" as name):
            return name == "True_"
        case ast.Call(ast.Attribute(ast.Name("np")), [ast.expr() as inner], []):
            return _literal(inner)
    raise ValueError


def _quoted_words(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        raise ValueError("a quote is not closed where its word ends") from None


def _separator(line: str) -> str:
    """Return what stands between a line's words. A word may hold spaces unless that is a space."""
    found = _find_attributes(line)
    words = _without_quoted(line[: found.start()] if found else line)
    if "\t" in words:
        return "\t"
    is_spaced = " " in words.replace(", ", ",").replace("; ", ";")
    return next((mark for mark in ";," if mark in words and not is_spaced), " ")
