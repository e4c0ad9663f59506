"""What the fixtures in `format-1` hold, and the program that made them.

They are never made again. A later format gets a folder and a module of its own.
"""

import random
import shutil
import sys
from datetime import timedelta
from pathlib import Path

import stillframe
from tests.support.backends import Clock
from tests.support.values import EVERY_KIND

MASK_KEY = "a key that is only for this fixture"
LONG_BYTES = bytes(random.Random(1).choices(b"abcd", k=90_000))
VECTOR = stillframe.Vector.of([number / 8 for number in range(600)])
NODES = b"id,code,n:int\r\n1,ANN,1\r\n2,BOB,2\r\n2,TWIN,3\r\n"
EDGES = b"id,source,target\r\n7,1,2\r\n8,1,2\r\n9,1,404\r\n"
TORN = b"\xff\x00 not a table"


def first_edit(tx):
    for number in range(150):
        tx.graph.put_entity(f"e{number:03}", type="Filler", properties={"text": f"text {number}"})
    tx.graph.put_entity("values", labels=["A", "B"], name="All", properties={"all": EVERY_KIND})
    tx.graph.put_entity(["list", 1], properties={"long": LONG_BYTES})
    tx.graph.put_entity(7, properties={f"field{number}": number for number in range(900)})
    tx.graph.put_relationship("values", "TO", 7, properties={"weight": 0.5})
    tx.graph.put_relationship("values", "TO", 7, discriminator="again")
    tx.graph.put_relationship(7, None, ["list", 1], directed=False)
    tx.graph.put_claim("c", subject="values", predicate="p", object_entity=7, confidence=0.9)
    tx.memory.add("Tea", id="a1", tags={"t": 0.8}, embedding=VECTOR, namespace="users/ann")
    tx.memory.add(b"\x00\x01", id="a2", media_type="image/png")
    tx.records.put("own", "key", {"field": 1})


def make(folder):
    project, clock = folder / "project", Clock()

    def opened(timeline=None):
        location = project / ".stillframe"
        return stillframe.open(
            location, timeline=timeline, author="ada", clock=clock, mask_key=MASK_KEY
        )

    with opened("main") as repo:
        _edit(repo)
    with opened("fork") as repo, repo.edit("On a fork") as tx:
        tx.graph.put_entity("forked")
    with opened("tables") as repo:
        _capture(repo, project / "tables")
        repo.snapshots.download("tables", folder / "tables.archive", compress=False)
    with opened("masked") as repo:
        (project / "people.csv").write_text("id,mail\np,ann@example.org\n")
        rules = stillframe.Masking(patterns=["email"])
        repo.capture(project / "people.csv", name="masked", mask=rules)
        (project / "people.csv").unlink()

    with opened() as repo:
        repo.masking.set_for_readers(rules)
        (folder / "token.txt").write_text(repo.tokens.create("viewer", role="reader").token)
        repo.snapshots.download("v1", folder / "v1.archive")
        repo.push(folder / "remote")
    shutil.rmtree(project / "tables")


def _edit(repo):
    with repo.edit("To expire") as tx:
        tx.records.put("own", "key", {"field": 0})
    with repo.edit("First") as tx:
        first_edit(tx)
    repo.snapshots.create("v1", description="Every kind", tags=["release"])
    repo.snapshots.pin("v1")
    repo.prune(stillframe.Retention(keep_last=1, expire_versions=True))
    repo.gc(grace=timedelta())

    with repo.edit("Overwrite") as tx:
        tx.graph.put_entity("e010", type="Filler", properties={"text": "changed"})
    with repo.edit("Insert") as tx:
        tx.graph.put_entity("e0801")
        long = LONG_BYTES[:1000] + b"x" + LONG_BYTES[1000:9000] + b"y" + LONG_BYTES[9000:]
        tx.graph.put_entity(["list", 1], properties={"long": long})
    repo.snapshots.create("v2")
    repo.snapshots.create("deleted")
    repo.snapshots.delete("deleted")
    repo.restore("v1")
    repo.timelines.fork("fork", at="v2")


def _capture(repo, tables):
    tables.mkdir()
    (tables / "nodes.csv").write_bytes(NODES)
    (tables / "edges.csv").write_bytes(EDGES)
    repo.capture(tables, name="tables", key="code")
    (tables / "nodes.csv").write_bytes(TORN)
    repo.restore("tables")


if __name__ == "__main__":
    make(Path(sys.argv[1]).absolute())
