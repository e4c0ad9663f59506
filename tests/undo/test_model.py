"""Random histories in every text format. An undo gives the oracle's result, or a conflict.

A history has 3 to 6 versions. The test writes the files itself, and reads the result with `csv`,
`json`, networkx or rdflib. Its graphs have parallel edges with and without ids, undirected edges,
labels, lists, blank nodes and comments. Between versions, columns come and go, and files are
reordered, respaced and renumbered. The undo is of one version, a range or one author, sometimes
with a selection or `on_conflict`.

The oracle knows which record is which. Where the files do not show that, it also accepts any
pairing of old and new records that needs no more edits than the true one. Where the style of the
file leaves only one right text, which is about half of the time, the bytes must equal the oracle's.

A failure prints the three versions and the call. `Trial(kind, seed, folder).run()` repeats it.
"""

import shutil
from collections import Counter

import pytest

from tests.faults.scale import report, runs
from tests.undo.trial import FORMATS, Trial

_HISTORIES = runs(quick=330, long=6_600)


@pytest.mark.long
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
