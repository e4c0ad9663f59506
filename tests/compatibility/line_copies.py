"""What the fixture `line-copies` holds, and the program that made it. It is never made again."""

import sys
from hashlib import sha256
from pathlib import Path

import stillframe

_COUNT = 1201


def _line(number, note="likes tea"):
    notes = f'"{note}","{sha256(b"%d" % number).hexdigest()}","{"and so on, " * 8}"'
    return f'{{"type":"entity","name":"n{number}","entityType":"t","observations":[{notes}]}}\n'


def _text(stride, edited):
    numbers = (place * stride % _COUNT for place in range(_COUNT))
    return "".join(_line(it, "moved") if it in edited else _line(it) for it in numbers).encode()


# The second is copies with literal lines, and the third has a patch on one of those.
FILES = {"first": _text(1, ()), "second": _text(457, (5, 6)), "third": _text(457, (5, 6, 7))}


def make(project):
    path = project / "memory.jsonl"
    with stillframe.open(project / ".stillframe", author="ada") as repo:
        for name, text in FILES.items():
            path.write_bytes(text)
            repo.capture(path, name=name)
    path.unlink()


if __name__ == "__main__":
    make(Path(sys.argv[1]).absolute())
