"""Fuzz one target in the working directory: `python -m tests.faults.fuzz TARGET [FLAG...]`."""

import sys
from pathlib import Path

import atheris


def main(name, *flags):
    with atheris.instrument_imports(include=["stillframe"], enable_loader_override=False):
        from tests.faults.fuzz_targets import TARGETS

        target, scratch, corpus = TARGETS[name](), Path("scratch"), Path("corpus")
        corpus.mkdir(exist_ok=True)
        for number, seed in enumerate(target.seeds):
            # This also imports what the target imports on use.
            target(seed, scratch)
            (corpus / str(number)).write_bytes(seed)

    atheris.Setup([sys.argv[0], str(corpus), *flags], lambda data: target(data, scratch))
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
