"""Fuzz in the working directory: `python -m tests.faults.fuzz SECONDS TARGET...`.

Instrumenting is slow, so it is done once, and each target then gets a fork. TARGET.log has
libFuzzer's output, and an input that fails is saved beside it. SECONDS is CPU time for each
target, so that a busy machine fuzzes as deeply as an idle one.
"""

import os
import sys
import time
from itertools import count
from pathlib import Path

import atheris

_SECONDS_FOR_ONE_INPUT = 20
_SCRATCH = Path("scratch")


def _fuzz(name, target, seconds):
    corpus = Path(f"{name}-corpus")
    corpus.mkdir(exist_ok=True)
    for number, seed in enumerate(target.seeds):
        (corpus / str(number)).write_bytes(seed)

    with Path(f"{name}.log").open("wb") as log:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(log.fileno(), stream.fileno())

    inputs, end = count(), time.process_time() + seconds

    def try_input(data):
        tried = next(inputs)
        if time.process_time() > end:
            print(f"Done {tried} runs", flush=True)
            os._exit(0)
        target(data, _SCRATCH)

    flags = [f"-artifact_prefix={name}-", f"-timeout={_SECONDS_FOR_ONE_INPUT}"]
    atheris.Setup([sys.argv[0], str(corpus), *flags], try_input)
    atheris.Fuzz()


def main(seconds, *names):
    with atheris.instrument_imports(include=["stillframe"], enable_loader_override=False):
        from tests.faults.fuzz_targets import READERS

        targets = {name: READERS[name]() for name in names}
        for target in targets.values():
            # For what it imports on use.
            for seed in target.seeds:
                target(seed, _SCRATCH)

    for name, target in targets.items():
        if fork := os.fork():
            os.waitpid(fork, 0)
        else:
            _fuzz(name, target, float(seconds))
            return


if __name__ == "__main__":
    main(*sys.argv[1:])
