"""Random histories in every text format. An undo gives the oracle's result, or a conflict."""

import shutil
from collections import Counter

import pytest

from tests.faults.scale import report, runs
from tests.undo.trial import FORMATS, Trial

_HISTORIES = runs(quick=330, long=10_000)


@pytest.mark.parametrize("kind", FORMATS)
def test_an_undo_gives_the_right_result_or_a_conflict(tmp_path, kind):
    counts = Counter()
    for seed in range(-(-_HISTORIES // len(FORMATS))):
        trial = Trial(kind, seed, tmp_path / "trial")
        try:
            counts[trial.run()] += 1
        except Exception as error:
            error.add_note(f"Trial({kind!r}, {seed}): {trial}")
            raise
        shutil.rmtree(tmp_path / "trial")

    report("random undos", counts)
    assert counts["conflict"] < counts.total() / 2
