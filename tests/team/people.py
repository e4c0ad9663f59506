"""A small graph and memory with something to mask in every place, and ways to look for leaks."""

import json

from stillframe import Masking
from tests.support.inside import block_hashes, store_of

KEY = "a key that is long enough"
OTHER_KEY = "another key, just as long"
RULES = Masking(patterns="all", fields=["ssn"])

ANN, BOB, ZOE = "ann@example.com", "bob@example.org", "zoe@example.net"
PHONE, CARD, SSN = "+1 415 555 0134", "4111 1111 1111 1111", "078-05-1120"
SECRETS = (ANN, BOB, ZOE, PHONE, CARD, SSN)


def fill(repo):
    """Two versions, with the snapshots v1 and v2."""
    with repo.edit(f"Add {ANN}, whose number is {SSN}", author=BOB) as tx:
        tx.graph.put_entity(ANN, type="Person", properties={"ssn": SSN, "cards": {CARD: True}})
        tx.graph.put_entity(BOB, type="Person", name=f"Bob <{BOB}>")
        tx.graph.put_entity("acme", type="Company", properties={"founded": 1999})
        tx.graph.put_relationship(ANN, "WORKS_AT", "acme", discriminator=PHONE)
        tx.graph.put_relationship(ANN, "KNOWS", BOB, directed=False)
        tx.graph.put_relationship("acme", "WROTE_TO", ZOE)
        tx.graph.put_claim("c1", subject=ANN, predicate="phone", object=PHONE)
        tx.memory.add(f"Call {PHONE}", namespace=("users", ANN), tags=[BOB], embedding=[0.5, 0.25])
        tx.records.put("contacts", ZOE, {"ssn": SSN})
    repo.snapshots.create("v1", description=f"With {SSN}", tags=[f"for {ANN}"])

    with repo.edit("Correct a number") as tx:
        tx.graph.put_entity(ANN, type="Person", properties={"ssn": "219-09-9999"})
        tx.graph.delete_entity(BOB)
    repo.snapshots.create("v2")
    repo.snapshots.create(f"asked by {ZOE}")


def login(repo, role):
    name = f"{role}-{len(repo.tokens.list())}"
    return repo.tokens.login(repo.tokens.create(name, role=role).token)


def leaks(*things):
    text = repr(things)
    return [secret for secret in SECRETS if secret in text]


def everything_stored(repo):
    """Every block's plain bytes, and every row of the catalog."""
    store = store_of(repo)
    blocks = [store.blocks.get(hash).data for hash in block_hashes(repo)]
    tables = ("versions", "snapshots", "takings", "tags", "timelines", "audit", "notes")
    return blocks, [store.database.query(f"SELECT * FROM {table}") for table in tables]


def write_people(path, *, ssn=SSN, city="Leeds"):
    nodes = [{"id": ANN, "ssn": ssn, "note": f"Call {PHONE}"}, {"id": "acme", "city": city}]
    links = [{"source": ANN, "target": "acme", "card": CARD}]
    graph = {"directed": True, "multigraph": False, "graph": {}, "nodes": nodes, "links": links}
    path.write_text(json.dumps(graph))
    return path
