"""Readers, decoders and splicers raise only our own errors, and never hang.

The short form tries a few seeded mutations. The long form gives each target some seconds of CPU
(`STILLFRAME_FUZZ_SECONDS`). Readers and decoders get them from atheris, which follows coverage.
The scenes of `fuzz_sources.py` would be too slow under its instruments, and get random mutations.
"""

import os
import random
import re
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import contextmanager

import pytest

from stillframe._sources.registry import formats
from tests.faults.fuzz_seeds import long_seeds
from tests.faults.fuzz_targets import READERS, SCENES
from tests.faults.mutating import mutated
from tests.faults.scale import IS_LONG, report
from tests.sources.samples import SAMPLES
from tests.support.outside import PROJECT

_MUTATIONS = 30
_SECONDS = float(os.environ.get("STILLFRAME_FUZZ_SECONDS", "8"))
_HANG_SECONDS = 20
# Each group of readers is instrumented once, and has one process.
_GROUPS = 4


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def _target(name):
    sample = SAMPLES.get(name.split()[0])
    if sample and sample.needs:
        pytest.importorskip(sample.needs)
    return (READERS | SCENES)[name]()


@contextmanager
def _trying(data, folder):
    """Turn a hang into a failure, and keep the input of any failure."""
    if hasattr(signal, "SIGVTALRM"):
        signal.signal(signal.SIGVTALRM, lambda *_: pytest.fail("it hangs"))
        signal.setitimer(signal.ITIMER_VIRTUAL, _HANG_SECONDS)
    try:
        yield
    except BaseException as error:
        (folder / "input").write_bytes(data)
        error.add_note(f"The input is in {folder / 'input'}.")
        raise
    finally:
        if hasattr(signal, "SIGVTALRM"):
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def test_every_format_has_its_targets():
    for name, format in formats().items():
        assert name in READERS and f"{name} revert" in SCENES
        assert f"{name} splice" in SCENES or not format.splice
        assert not format.line_rules or long_seeds(name)


@pytest.mark.parametrize("name", READERS)
def test_mutated_input_is_read_or_refused(name, tmp_path):
    target, chance = _target(name), random.Random(name)
    assert all(target(seed, tmp_path / "scratch") for seed in target.seeds)

    for _ in range(_MUTATIONS):
        data = mutated(chance.choice(target.seeds), chance)
        with _trying(data, tmp_path):
            target(data, tmp_path / "scratch")


@pytest.mark.long
@pytest.mark.parametrize("name", SCENES)
def test_an_edit_of_mutated_input_is_right_or_refused(name, tmp_path):
    target, chance = _target(name), random.Random(name)
    accepted, outcomes = list(target.seeds), Counter()
    end = time.process_time() + _SECONDS * IS_LONG

    while not outcomes or time.process_time() < end:
        # Mutations add up, so that inputs drift further and further from the seeds.
        data = mutated(chance.choice(chance.choice([target.seeds, accepted])), chance)
        with _trying(data, tmp_path):
            outcome = target(data, tmp_path / "scratch")
        if outcome:
            accepted.append(data)
            outcomes[outcome] += 1
    report(f"fuzzed {name.split()[1]}", outcomes)


if IS_LONG:

    @pytest.mark.parametrize("group", range(_GROUPS))
    def test_a_guided_fuzzer_finds_no_other_error(group, tmp_path):
        pytest.importorskip("atheris")
        names = list(READERS)[group::_GROUPS]
        subprocess.run(
            [sys.executable, "-m", "tests.faults.fuzz", str(_SECONDS), *names],
            env=os.environ | {"PYTHONPATH": str(PROJECT)},
            check=True,
        )

        logs = {it: (tmp_path / f"{it}.log").read_text(errors="replace") for it in names}
        ends = {it: re.search(r"Done (\d+) runs", log) for it, log in logs.items()}
        report("fuzzed inputs", {it: int(end[1]) for it, end in ends.items() if end})
        assert all(ends.values()), "".join(logs[it][-3000:] for it in ends if not ends[it])
