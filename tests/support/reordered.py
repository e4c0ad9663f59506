"""A memory file whose writer puts the lines in another order each time."""

import json
import random

from tests.support.inside import store_of


class Memory:
    """`saved` has the bytes of each snapshot, by name."""

    def __init__(self, path, count=400):
        self.path, self.random, self.saved = path, random.Random(1), {}
        self.lines = [self.line(number) for number in range(count)]

    def line(self, number):
        notes = [self.random.randbytes(300).hex()]
        entity = {"type": "entity", "name": f"n{number}", "entityType": "t", "observations": notes}
        return json.dumps(entity).encode() + b"\n"

    def edit(self, count=3):
        for place in self.random.sample(range(len(self.lines)), count):
            self.lines[place] = self.line(json.loads(self.lines[place])["name"][1:])

    def capture(self, repo, *, shuffle=True, edits=3):
        self.edit(edits)
        if shuffle:
            self.random.shuffle(self.lines)
        name = f"s{len(self.saved)}"
        self.saved[name] = b"".join(self.lines)
        self.path.write_bytes(self.saved[name])
        return repo.capture(self.path, name=name)


def exported(repo, name, folder):
    store_of(repo).blocks.cache.clear()
    target = folder / "exported.jsonl"
    target.unlink(missing_ok=True)
    repo.export(name, target)
    return target.read_bytes()


def copy_bases(repo):
    """The bases of the rows that are line copies."""
    rows = store_of(repo).database.query("SELECT base, data FROM blocks")
    return {base for base, data in rows if data[0] == 4}
