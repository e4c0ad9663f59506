"""Capturing and comparing frames, in process and over debugpy."""

import copy
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from deepdiff import DeepDiff

from benchmarks.measure import Row, check, sample
from stillframe import frames
from stillframe._debug.breakpoints import Breakpoint
from stillframe._debug.debugger import Debugger, Target, debugpy_command


@dataclass
class Customer:
    name: str
    visits: int


@dataclass
class Order:
    number: int
    customer: Customer
    tags: list[str]


def run(scale: float) -> list[Row]:
    return [_nested(max(1, int(10_000 * scale))), _plain(), _over_debugpy(), _diff()]


def _nested(count: int) -> Row:
    orders = [Order(n, Customer(f"customer {n}", 0), ["new"]) for n in range(count)]

    def ours(orders=orders):
        before = frames.capture(depth=3)
        orders[len(orders) // 2].customer.visits += 1
        check(len(frames.diff(before, frames.capture(depth=3)).modified) == 1, "one change")

    def theirs():
        before = copy.deepcopy(orders)
        orders[count // 2].customer.visits += 1
        check(len(DeepDiff(before, orders)["values_changed"]) == 1, "one change for DeepDiff")

    return Row(
        f"Two captures and a diff of {count:,} nested objects",
        sample(ours, 5),
        peer="deepcopy + DeepDiff",
        peer_samples=sample(theirs, 3),
        max_ratio=1 / 5,
    )


def _function(count: int, offset: int = 0) -> str:
    """The source of `f`, which has plain variables and returns its frame from its last line."""
    values = [(n + offset, f"text {n}", n / 2)[n % 3] for n in range(count)]
    lines = [f"    v{n} = {value!r}\n" for n, value in enumerate(values)]
    return f"def f():\n{''.join(lines)}    return sys._getframe()\n"


def _frame(count: int, offset: int = 0):
    namespace = {"sys": sys}
    exec(_function(count, offset), namespace)
    return namespace["f"]()


def _plain() -> Row:
    frame = _frame(50)

    def capture():
        check(len(frames.capture(source=frame).variables) == 50, "50 variables")

    return Row("Capture 50 plain variables", sample(capture, 200), max_value=1e-3)


def _diff() -> Row:
    before, after = (frames.capture(source=_frame(200, offset)) for offset in (0, 1))

    def diff():
        check(len(frames.diff(before, after).modified) == 67, "every third variable changed")

    return Row("Diff 200 variables", sample(diff, 100), max_value=5e-3)


def _over_debugpy() -> Row:
    debugger = Debugger()

    def capture():
        snapshot = debugger.capture(None, thread_id=None, frame_index=0, depth=0)
        check(len(snapshot.variables) == 50, "50 variables over debugpy")

    with tempfile.TemporaryDirectory() as folder:
        program, source = Path(folder, "app.py"), "import sys\n" + _function(50)
        program.write_text(source + "f()\n")
        target = Target(
            request="launch",
            arguments={"program": str(program), "console": "internalConsole"},
            command=debugpy_command(),
            folder=Path(folder),
            breakpoints=[Breakpoint(str(program), source.count("\n"))],
            timeout_seconds=60,
        )
        try:
            debugger.start(target)
            debugger.session.wait(60)
            samples = sample(capture, 10)
        finally:
            debugger.close()

    return Row("Capture 50 plain variables over debugpy", samples, max_value=0.5)
