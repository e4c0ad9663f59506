"""Fuzz in the working directory: `python -m tests.faults.fuzz SECONDS TARGET...`.

Instrumenting is slow, so it is done once, and each target then gets a fork. TARGET.log has
libFuzzer's output, and an input that fails is saved beside it.
"""

import os
import sys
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

    flags = [f"-max_total_time={seconds}", f"-timeout={_SECONDS_FOR_ONE_INPUT}"]
    arguments = [sys.argv[0], str(corpus), f"-artifact_prefix={name}-", *flags]
    atheris.Setup(arguments, lambda data: target(data, _SCRATCH))
    atheris.Fuzz()


def main(seconds, *names):
    with atheris.instrument_imports(include=["stillframe"], enable_loader_override=False):
        from tests.faults.fuzz_targets import TARGETS

        targets = {name: TARGETS[name]() for name in names}
        for target in targets.values():
            # For what it imports on use.
            target(target.seeds[0], _SCRATCH)

    for name, target in targets.items():
        if fork := os.fork():
            os.waitpid(fork, 0)
        else:
            _fuzz(name, target, seconds)
            return


if __name__ == "__main__":
    main(*sys.argv[1:])
