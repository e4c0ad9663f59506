"""Giving a YAML text another value, by replacing only the text of what changes."""

import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml

from stillframe._diff.fields import paired_items, same_value
from stillframe._sources.files.plain.yaml_spans import YamlSpan, yaml_span


class _Edit(NamedTuple):
    start: int
    end: int
    text: str


def edited_yaml(text: str, value: Any, earlier: str | None) -> str:
    """What returns is spelled as in `earlier`, if that has it."""
    editor = _YamlEditor(text, earlier or "")
    edits = editor.edits(yaml_span(text), value, yaml_span(earlier) if earlier else None)
    parts, done = list[str](), 0
    for start, end, new in sorted(edits, key=lambda edit: edit[:2]):
        parts += (text[done:start], new)
        done = max(done, end)
    return "".join(parts) + text[done:]


def dumped_yaml(value: Any, *, is_flow: bool = False) -> str:
    layout: Any = {"allow_unicode": True, "sort_keys": False, "width": sys.maxsize}
    return str(yaml.dump(value, Dumper=_OneLineDumper, default_flow_style=is_flow, **layout))


class _OneLineDumper(yaml.SafeDumper):
    """Writes each text on one line, and no alias, so that the result fits anywhere."""

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, style if value.isprintable() else '"')


class _YamlEditor:
    def __init__(self, text: str, earlier: str) -> None:
        self._text, self._earlier = text, earlier
        self._newline = "\r\n" if "\r\n" in text else "\n"

    def edits(self, span: YamlSpan, value: Any, then: YamlSpan | None) -> Iterator[_Edit]:
        if same_value(span.value, value):
            return
        if then and type(then.value) is not type(value):
            then = None

        steps = _steps(span.value, value) if _has_parts_like(span, value) else []
        sources = dict(_sources(then, value)) if then and steps else {}
        if steps and (span.is_block or all(None not in step for step in steps)):
            yield from self._part_edits(span, value, steps, then, sources)
        else:
            is_as_then = then and not then.is_block and same_value(then.value, value)
            own = self._earlier[then.start : then.end] if then and is_as_then else "\n"
            yield _Edit(span.start, span.end, _on_one_line(value) if "\n" in own else own)

    def _part_edits(
        self,
        span: YamlSpan,
        value: Any,
        steps: list[tuple[int | None, Any]],
        then: YamlSpan | None,
        sources: dict[Any, int],
    ) -> Iterator[_Edit]:
        if then and span.names:
            steps = _in_earlier_order(steps, then)
        text, after = self._text, None
        first = _entry_start(text, span, 0) if span.is_block else span.start
        indent = " " * _column(text, first)
        if all(None in step for step in steps):
            arriving = (step for _, step in steps if step is not None)
            entries = (self._entry(it, value[it], then, sources.get(it), indent) for it in arriving)
            yield _Edit(first, _line_end(text, span.end), (self._newline + indent).join(entries))
            return

        for index, step in steps:
            source = sources.get(step)
            if step is None:
                assert index is not None
                yield self._removal(span, index, is_first=after is None)
                continue

            part = None if index is None else span.parts[index]
            if part and (not span.is_block or self._is_editable(part, value[step])):
                own = then.parts[source] if then and source is not None else None
                yield from self.edits(part, value[step], own)
            elif part is None or not same_value(part.value, value[step]):
                entry = self._entry(step, value[step], then, source, indent)
                if part and index is not None:
                    yield _Edit(_entry_start(text, span, index), _line_end(text, part.end), entry)
                elif after is None:
                    yield _Edit(first, first, entry + self._newline + indent)
                else:
                    yield _Edit(after, after, self._newline + indent + entry)
            after = _line_end(text, part.end) if part else after

    def _is_editable(self, part: YamlSpan, value: Any) -> bool:
        """Return whether a value can change without the rest of its entry, such as a comment."""
        if part.is_block:
            return _has_parts_like(part, value)
        is_simple = part.start < part.end and "\n" not in self._text[part.start : part.end]
        is_large = (type(value) in (dict, list) and value) or (type(value) is str and "\n" in value)
        return bool(part.parts) or (is_simple and not is_large and value is not None)

    def _removal(self, span: YamlSpan, index: int, *, is_first: bool) -> _Edit:
        text = self._text
        start, end = _entry_start(text, span, index), _line_end(text, span.parts[index].end)
        if is_first:
            # The first entry may share its line with a dash, so the next one takes its place.
            return _Edit(start, len(text) - len(text[end:].lstrip()), "")
        return _Edit(_line_end(text, start - _column(text, start) - 1), end, "")

    def _entry(
        self, step: Any, value: Any, then: YamlSpan | None, source: int | None, indent: str
    ) -> str:
        """Return a name with its value, or a dash with its item, without the first indentation."""
        text, column = dumped_yaml({step: value} if type(step) is str else [value]).rstrip(), 0
        if then and then.is_block and source is not None:
            part, start = then.parts[source], _entry_start(self._earlier, then, source)
            if same_value(part.value, value):
                text = self._earlier[start : _line_end(self._earlier, part.end)]
                column = _column(self._earlier, start)

        first, *others = text.replace("\r\n", "\n").split("\n")
        moved = (it and indent + it.removeprefix(" " * column) for it in others)
        return self._newline.join([first, *moved])


def _has_parts_like(span: YamlSpan, value: Any) -> bool:
    return bool(span.parts and type(span.value) is type(value) and value)


def _steps(old: Any, new: Any) -> list[tuple[int | None, Any]]:
    """Pair each position of `old` with a name or position of `new`. None stands for neither."""
    if type(new) is list:
        return paired_items(old, new)
    steps: list[tuple[int | None, Any]] = [
        (index, name if name in new else None) for index, name in enumerate(old)
    ]
    return steps + [(None, name) for name in new if name not in old]


def _sources(then: YamlSpan, value: Any) -> Iterator[tuple[Any, int]]:
    pairs = _steps(then.value, value)
    return ((step, index) for index, step in pairs if index is not None and step is not None)


def _in_earlier_order(
    steps: list[tuple[int | None, Any]], then: YamlSpan
) -> list[tuple[int | None, Any]]:
    """Move each name that returns to just after the one that it used to follow."""
    ranks: dict[Any, float] = {name: index for index, name in steps if index is not None}
    previous = -1.0
    order = {}
    for number, name in enumerate(then.value, 1):
        previous = ranks.get(name, previous)
        order[name] = (previous, number)
    return sorted(
        steps, key=lambda it: order.get(it[1], (len(steps), 0)) if it[0] is None else (it[0], 0)
    )


def _entry_start(text: str, span: YamlSpan, index: int) -> int:
    """Return where the name or the dash of a part of a block is."""
    if span.names:
        return span.names[index].start
    position = _line_end(text, span.parts[index - 1].end) if index else span.start
    while text[position] != "-":
        position = _line_end(text, position) if text[position] == "#" else position + 1
    return position


def _line_end(text: str, position: int) -> int:
    end = text.find("\n", position)
    return len(text) if end < 0 else end - (text[end - 1] == "\r")


def _column(text: str, position: int) -> int:
    return position - text.rfind("\n", 0, position) - 1


def _on_one_line(value: Any) -> str:
    return dumped_yaml([value], is_flow=True).rstrip()[1:-1]
