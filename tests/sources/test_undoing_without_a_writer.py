"""Random edits of files in each format that has no writer. Undoing one leaves exactly the rest."""

import json
import random

import pytest

import stillframe

_ROUNDS = 8
_NAMES = "abcdef"


def _parts(facts):
    """A fact is `(node,)`, `(node, field)` or `(source, target, field)`, with "" for no field."""
    nodes, edges = {}, {}
    for fact, value in sorted(facts.items()):
        holder = nodes if len(fact) < 3 else edges
        fields = holder.setdefault(fact[0] if len(fact) < 3 else fact[:2], {})
        if len(fact) > 1 and fact[-1]:
            fields[fact[-1]] = value
    return nodes.items(), edges.items()


def _each(template, fields, separator=""):
    return separator.join(template.format(*pair) for pair in fields.items())


def gexf(nodes, edges):
    def values(fields):
        inner = _each('\n   <attvalue for="{}" value="{}"/>', fields)
        return f"><attvalues>{inner}\n  </attvalues>" if fields else ">"

    return (
        '<gexf><graph defaultedgetype="directed">\n <nodes>'
        + "".join(f'\n  <node id="{id}"{values(it)}</node>' for id, it in nodes)
        + "\n </nodes>\n <edges>"
        + "".join(
            f'\n  <edge source="{a}" target="{b}"' + _each(' {}="{}"', it) + "/>"
            for (a, b), it in edges
        )
        + "\n </edges>\n</graph></gexf>"
    )


def gml(nodes, edges):
    items = [f'node [ id "{id}"{_each(" {} {}", it)} ]' for id, it in nodes]
    items += [f'edge [ source "{a}" target "{b}"{_each(" {} {}", it)} ]' for (a, b), it in edges]
    return "graph [\n  directed 1\n  " + "\n  ".join(items) + "\n]\n"


def dot(nodes, edges):
    items = [*nodes, *((" -> ".join(ends), it) for ends, it in edges)]
    return "digraph {" + "".join(f" {id} [{_each('{}={}', it, ', ')}];" for id, it in items) + " }"


def pajek(nodes, edges):
    number = {id: at for at, (id, _) in enumerate(nodes, 1)}
    lines = [f"*Vertices {len(number)}"]
    lines += [f'{number[id]} "{id}"{_each(" {} {}", it)}' for id, it in nodes]
    lines += ["*Arcs", *(f"{number[a]} {number[b]} 1{_each(' {} {}', it)}" for (a, b), it in edges)]
    return "\r\n".join(lines) + "\r\n"


def extracted(nodes, edges):
    entities = [{"name": id, "attributes": it} for id, it in nodes]
    relations = [{"head": a, "relation": "r", "tail": b, **it} for (a, b), it in edges]
    return json.dumps({"entities": entities, "relationships": relations})


def json_graph_format(nodes, edges):
    nodes = {id: {"label": id, **it} for id, it in nodes}
    edges = [{"source": a, "target": b, **it} for (a, b), it in edges]
    return json.dumps({"graph": {"nodes": nodes, "edges": edges}}, indent=2)


def memory_lines(nodes, edges):
    lines = [{"name": id, "entityType": "t", "observations": [], **it} for id, it in nodes]
    lines += [{"from": a, "to": b, "relationType": "r", **it} for (a, b), it in edges]
    return "".join(json.dumps(line) + "\n" for line in lines)


def _draw(rng, *, has_fixed_nodes):
    """Return the facts before, after a bad edit, after a later one too, and with only that."""
    # Nothing is inserted next to another insertion, where either order would be right.
    records = [(id,) for id in _NAMES] + [(a, b, "") for a in "abc" for b in "abc" if a <= b]
    start, edits = dict.fromkeys(records), ({}, {})
    for at, record in enumerate(records):
        may_go = at % 2 and (len(record) == 3 or (record[0] > "c" and not has_fixed_nodes))
        if may_go and rng.random() < 0.6:
            is_added = rng.random() < 0.5
            rng.choice(edits)[record] = "1" if is_added else ...
            if is_added:
                del start[record]
            continue

        owner = record[:2]
        start[*owner, "m"] = "0"
        for fact in ((*owner, "g"), (*owner, "w")):
            if rng.random() < 0.6:
                start[fact] = "1"
            if rng.random() < 0.4:
                rng.choice(edits)[fact] = rng.choice(["2", ...]) if fact in start else "2"

    def after(*chosen):
        facts = start | {fact: it for edit in chosen for fact, it in edit.items()}
        return {fact: value for fact, value in facts.items() if value is not ...}

    return start, after(edits[0]), after(*edits), after(edits[1])


@pytest.mark.long
@pytest.mark.parametrize(
    "write", [gexf, gml, dot, pajek, extracted, json_graph_format, memory_lines]
)
def test_a_revert_or_a_merge_gives_the_bytes_of_the_other_edit_alone(tmp_path, write):
    rng = random.Random(1)
    for number in range(_ROUNDS):
        facts = _draw(rng, has_fixed_nodes=write is pajek)
        first, bad, later, wanted = (write(*_parts(it)).encode() for it in facts)
        path = tmp_path / f"{number}"
        with stillframe.open(":memory:") as repo:
            for name, text in {"first": first, "bad": bad, "later": later}.items():
                path.write_bytes(text)
                repo.capture([path])
                repo.snapshots.create(name)
            repo.revert("bad")
        assert path.read_bytes().decode() == wanted.decode()

        sides = [tmp_path / name for name in ("base", "ours", "theirs")]
        for side, text in zip(sides, (first, wanted, bad), strict=True):
            side.write_bytes(text)
        stillframe.merge_file(*sides)
        assert sides[1].read_bytes().decode() == later.decode()
