"""How long the fault tests run. `make torture` sets STILLFRAME_TORTURE to 1; `-s` shows counts."""

import os

IS_LONG = bool(os.environ.get("STILLFRAME_TORTURE"))


def runs(quick, long):
    return long if IS_LONG else quick


def report(what, counts):
    print(f"\n{what}: {dict(sorted(counts.items()))}")
