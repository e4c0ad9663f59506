"""Readers and decoders raise only our own errors, and never hang."""

import os
import random
import re
import subprocess
import sys

import pytest

from tests.faults.fuzz_targets import TARGETS
from tests.faults.scale import IS_LONG, report
from tests.sources.samples import SAMPLES
from tests.support.outside import PROJECT

_MUTATIONS = 150
_SECONDS = os.environ.get("STILLFRAME_FUZZ_SECONDS", "25")


@pytest.fixture(params=TARGETS)
def name(request):
    if request.param in SAMPLES and SAMPLES[request.param].needs:
        pytest.importorskip(SAMPLES[request.param].needs)
    return request.param


def _mutated(data, chance):
    for _ in range(chance.randint(1, 3)):
        place, other = chance.randint(0, len(data)), chance.randint(0, len(data))
        insert = chance.choice([chance.randbytes(1), data[other : other + 12], b""])
        data = data[:place] + insert + data[place + chance.choice([0, 1, 1, 9]) :]
    return data


def test_mutated_input_is_read_or_refused(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    target, chance = TARGETS[name](), random.Random(name)
    assert all(target(seed, tmp_path / "scratch") for seed in target.seeds)

    for _ in range(_MUTATIONS):
        target(_mutated(chance.choice(target.seeds), chance), tmp_path / "scratch")


if IS_LONG:

    def test_a_guided_fuzzer_finds_no_other_error(tmp_path):
        pytest.importorskip("atheris")
        subprocess.run(
            [sys.executable, "-m", "tests.faults.fuzz", _SECONDS, *TARGETS],
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": str(PROJECT)},
            check=True,
        )

        logs = {it: (tmp_path / f"{it}.log").read_text(errors="replace") for it in TARGETS}
        ends = {it: re.search(r"Done (\d+) runs", log) for it, log in logs.items()}
        report("fuzzed inputs", {it: int(end[1]) for it, end in ends.items() if end})
        assert all(ends.values()), "".join(logs[it][-3000:] for it in ends if not ends[it])
