"""How long the fault tests run, and what they count.

`make torture` sets STILLFRAME_TORTURE to 1, and loads this module as a plug-in of pytest, which
prints the totals of all processes at the end.
"""

import os
from collections import Counter, defaultdict

import pytest

IS_LONG = bool(os.environ.get("STILLFRAME_TORTURE"))

_reported = []


def runs(quick, long):
    return long if IS_LONG else quick


def report(what, counts):
    """Add counts to the total called `what`."""
    _reported.append((what, {str(name): count for name, count in counts.items()}))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    result = yield
    result.counted = _reported.copy()
    _reported.clear()
    return result


def pytest_terminal_summary(terminalreporter):
    totals, seconds = defaultdict(Counter), Counter()
    for result in (it for group in terminalreporter.stats.values() for it in group):
        if isinstance(result, pytest.TestReport):
            seconds[result.fspath] += result.duration
            for what, counts in getattr(result, "counted", ()):
                totals[what].update(counts)
    totals["seconds"].update({name: round(it) for name, it in seconds.items()})

    terminalreporter.section("totals")
    for what, counts in sorted(totals.items()):
        parts = ", ".join(f"{name} {count:,}" for name, count in sorted(counts.items()))
        terminalreporter.line(f"{what}: {counts.total():,} ({parts})")
