"""Short ways to fill and read a graph."""

import json


def put(repo, message=None, **entities):
    """One version in which each keyword is an entity, with a dict of properties or None to go."""
    with repo.edit(message) as tx:
        for id, properties in entities.items():
            if properties is None:
                tx.graph.delete_entity(id)
            else:
                tx.graph.put_entity(id, properties=properties)
    return tx.version


def fill(repo, count):
    with repo.edit() as tx:
        for number in range(count):
            tx.graph.put_entity(f"e{number:07}", properties={"text": f"number {number} " * 4})


def entities(repo, ref="head"):
    return {entity.id: entity.properties for entity in repo.at(ref).graph.entities()}


def counts(diff, collection="entities"):
    summary = diff.summary[collection]
    return summary.added, summary.removed, summary.modified


def write_graph(path, links=(), **nodes):
    """A node-link file. Return its bytes."""
    graph = {
        "nodes": [{"id": id, **properties} for id, properties in nodes.items()],
        "links": [{"source": source, "target": target} for source, target in links],
    }
    path.write_text(json.dumps(graph, indent=1), encoding="utf-8")
    return path.read_bytes()
