"""Making steps in an order that the database accepts.

Most of the order follows from the foreign keys. What is still rejected is tried again after the
rest, since only the database knows all of its constraints.
"""

import secrets
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date, timedelta
from typing import Any

from stillframe._records.record_names import entity_name
from stillframe._sources.live.sql.engine import (
    BATCH_ROWS,
    MAX_REASONS,
    Engine,
    Rejected,
    Step,
    refusal,
)
from stillframe._sources.live.sql.tables import Table
from stillframe._values.batches import batched

# It returns the steps that still part some rows of a table from their goals.
Planner = Callable[[Table, Iterable[str]], list[Step]]

_SMALLINT_LIMIT = 2**15


def row_name(key: str) -> str:
    return entity_name(key, {"properties": {}})[:200]


def parents_first(tables: Iterable[Table]) -> list[Table]:
    """Order tables by foreign keys, and otherwise put first those whose triggers fill others."""
    by_name = {table.name: table for table in tables}
    parents = defaultdict(list)
    for table in by_name.values():
        for foreign_key in table.referrers:
            parents[foreign_key.child].append(table.name)

    ordered: list[Table] = []
    seen: set[str] = set()

    def visit(name: str) -> None:
        if name not in seen:
            seen.add(name)
            for parent in parents[name]:
                visit(parent)
            ordered.append(by_name[name])

    for table in sorted(by_name.values(), key=lambda it: (it.is_index, not it.has_triggers)):
        visit(table.name)
    return ordered


def batches_of(steps: Iterable[Step]) -> Iterator[list[Step]]:
    """Yield steps in batches of one form."""
    by_form = defaultdict(list)
    for step in steps:
        by_form[step.form].append(step)
    for alike in by_form.values():
        yield from batched(alike, BATCH_ROWS)


class StepRunner:
    """Makes the steps that `plan` gives, until none is left. `count` is told of those made."""

    def __init__(self, engine: Engine, plan: Planner, count: Callable[[int], None]) -> None:
        self._engine = engine
        self._plan = plan
        self._count = count
        self._rejected: list[tuple[Step, str]] = []
        self._made = 0
        self._moved_aside: set[str] = set()

    def run(self, pending: list[tuple[Table, list[str]]]) -> None:
        """Bring rows to their goals, or refuse. Parents are listed before their children."""
        while pending:
            self._rejected, self._made = [], 0
            for table, keys in reversed(pending):
                self._attempt_all([it for it in self._plan(table, keys) if it.cells is None])
            for table, keys in pending:
                steps = [it for it in self._plan(table, keys) if it.cells is not None]
                # An update can free a unique value that an insert needs.
                self._attempt_all(sorted(steps, key=lambda it: it.address is None))

            if self._rejected and not self._made and self._break_cycles():
                return

            # Turning the order round ends a chain of rows in one pass, whichever way it runs.
            left = defaultdict(list)
            for step, _ in reversed(self._rejected):
                left[step.table.name].append(step.key)
            pending = [(table, left[table.name]) for table, _ in pending if table.name in left]

    def _attempt_all(self, steps: list[Step]) -> None:
        for batch in batches_of(steps):
            self._attempt(batch)

    def _attempt(self, steps: Sequence[Step]) -> None:
        try:
            self._engine.run(steps)
        except Rejected as error:
            if len(steps) == 1:
                self._rejected.append((steps[0], str(error)))
            else:
                for step in steps:
                    self._attempt([step])
        else:
            self._made += len(steps)
            self._count(len(steps))

    def _break_cycles(self) -> bool:
        """Free rows that wait for one another, or refuse. Return whether all steps are made."""
        steps = [step for step, _ in self._rejected]
        with suppress(Rejected):
            self._engine.run_together(steps)
            return True

        if not sum(self._move_aside(it) for it in steps if it.address and it.table.key):
            reasons = [f"{row_name(step.key)}: {why}" for step, why in self._rejected]
            raise refusal(*reasons[:MAX_REASONS])
        return False

    def _move_aside(self, step: Step) -> bool:
        """Give a row passing values, so that another can take its unique ones."""
        if step.key in self._moved_aside:
            return False
        self._moved_aside.add(step.key)

        table, cells, is_moved = step.table, step.cells, False
        referred = {name for key in table.referrers for name in key.parent_columns}
        if cells is None:
            (row,) = map(table.row_from, self._engine.fetch(table, [step.address or {}]))
            cells = {name: row[name] for name in row if name not in {*table.key, *referred}}

        for name, cell in cells.items():
            # Rows that follow a column would not find their way back from NULL.
            for passing in [*[None] * (name not in referred), *_passing_values(cell)]:
                with suppress(Rejected):
                    self._engine.run([step._replace(cells={name: passing})])
                    is_moved = True
                    break
        return is_moved


def _passing_values(cell: Any) -> Iterator[Any]:
    """Yield values that are like a cell, and that no row is likely to have."""
    if isinstance(cell, str):
        yield f"{secrets.token_hex(8)}{cell}"
        yield secrets.token_hex(16)[: len(cell)]
        yield str(uuid.uuid4())
        yield str(date.max - timedelta(secrets.randbelow(10**6)))
    elif isinstance(cell, bytes):
        yield secrets.token_bytes(len(cell))
    else:
        yield from (secrets.randbelow(limit) for limit in (2**31, _SMALLINT_LIMIT, 1000, 100))
