"""Random files in the formats that have line rules, with edits both plain and odd."""

import json

import stillframe

NAMES = 300


def words(rng):
    return "é" * 1500 if rng.random() < 0.02 else f"w{rng.randrange(1000)}"


def some_name(rng):
    return f"n{rng.randrange(NAMES)}"


def memory_line(rng, name, link):
    if link:
        fields = {"type": "relation", "from": name, "to": link, "relationType": words(rng)[:9]}
    else:
        fields = {"type": "entity", "name": name, "entityType": "t", "observations": [words(rng)]}
    return json.dumps(fields, ensure_ascii=False)


def node_row(rng, name, link):
    return rng.choice(["{},t,{}", '{},,"a, ""{}"""', "{},t,5'{}\""]).format(name, words(rng))


def edge_row(rng, name, link):
    return f"{rng.randrange(10**6)},{name},{link or some_name(rng)},{words(rng)[:9]}"


def triple(rng, name, link):
    if link:
        return f"<x:{name}> <x:{words(rng)[:9]}> <x:{link}> ."
    if rng.random() < 0.3:
        return f"<x:{name}> <http://www.w3.org/1999/02/22-rdf-syntax-ns#type> <x:{words(rng)}> ."
    return f'<x:{name}> <x:p> "{words(rng)}"{rng.choice(["", "@EN", "^^<x:t>"])} .'


ODD_JSON = [
    "",
    '{"type":"note","id":1}',
    '{"type":"entity","name":"d","displayName":"D"}',
    '{"type":"entity","name":"l","labels":":A"}',
    '{"type":"entity","name":"[a] \\\\"}',
    '{"type":"relation","from":"[a] \\\\","to":"n1"}',
    '{"type":"entity","name":"two"} {"type":"entity","name":7}',
    '{"type":"entity","name":"outer","of":[\n{"type":"entity","name":"inner"}\n]}',
    '{"entities":[{"name":"whole"}],"relations":[]}',
    '{"type":"entity","name":"torn"',
]
ODD_ROWS = [
    "",
    ",,",
    "Total,t,1",
    "short,t",
    'q,t,"a\nn1,t,b\nc"',
    "a,b,c,d,e",
    "r,t,1\rs,t,2",
    '"',
]
ODD_EDGES = ["", "1,n1,n2", '2,a,b,"c\n3,d,e,f\n"', "4,[a],new,t", ",n1,n1,t", "5,,n1,t"]
ODD_TRIPLES = [
    "",
    "# a comment",
    '_:a <x:p> "1" .',
    "<x:n1> <x:p> _:a .",
    '<x:n1> <x:p> "A" .',
    '<x:n1>  <x:p> "\\u0041"^^<http://www.w3.org/2001/XMLSchema#string>. # again',
    "<relative> <x:p> <x:o> .",
    '<x:n1> <x:p> "a .\n<x:n2> <x:p> <x:o> .\n" .',
    "<x:n1> <x:p> <x:o> <x:graph> .",
    "<x:n1> <x:p> <<( <x:a> <x:b> <x:c> )>> .",
]
NODES = ("nodes.csv", ["id,type,note"], node_row, ODD_ROWS)
EDGES = ("edges.csv", ["id,source,target,type"], edge_row, ODD_EDGES)
SOURCES = {
    "memory": [("memory.jsonl", [], memory_line, ODD_JSON)],
    "nodes": [NODES],
    "edges": [EDGES],
    "tables": [NODES, EDGES],
    "triples": [("graph.nt", [], triple, ODD_TRIPLES)],
    "quads": [("graph.nq", [], triple, ODD_TRIPLES)],
}


class Text:
    def __init__(self, rng, folder, name, header, make, odd):
        self.rng, self.path, self.header, self.make, self.odd = (
            rng,
            folder / name,
            header,
            make,
            odd,
        )
        self.lines = [make(rng, f"n{n}", None) for n in range(NAMES)]
        if not header:
            self.lines += [make(rng, some_name(rng), some_name(rng)) for _ in range(60)]
        self.start, self.newline = rng.choice(["", "\ufeff"]), rng.choice(["\n", "\r\n"])
        self.write()

    def write(self, *, is_ended=True):
        text = self.newline.join([*self.header, *self.lines]) + self.newline * is_ended
        self.path.write_bytes((self.start + text).encode())

    def edit(self, *, is_odd):
        rng, lines = self.rng, self.lines
        place = rng.choice([0, len(lines) - 1, *rng.sample(range(len(lines)), 6)])
        fresh = f"new{rng.randrange(10**6)}"
        match rng.randrange(7, 12) if is_odd else rng.randrange(7):
            case 0:
                lines.insert(place, self.make(rng, fresh, None))
            case 1:
                lines.insert(place, self.make(rng, fresh if self.header else "n1", some_name(rng)))
            case 2:
                del lines[place]
            case 3 | 4:
                lines[place] = lines[place].replace("w", "ww", 1)
            case 5:
                lines[:] = lines[place:] + lines[:place]
            case 6:
                rng.shuffle(lines)
            case 7:
                lines.insert(place, rng.choice(lines))
            case 8:
                lines.insert(place, self.make(rng, some_name(rng), rng.choice([None, fresh])))
            case 9 if self.header:
                self.header = [rng.choice([self.header[0].upper(), self.header[0] + ",more"])]
            case _:
                for line in reversed(rng.choice(self.odd).split("\n")):
                    lines.insert(place, line)


def outcome(repo, paths, **options):
    try:
        result = repo.capture(paths, **options)
    except stillframe.InvalidInput as error:
        return str(error)
    return repo._context.store.versions.head("main").holding, result.warnings


def full_outcome(paths, **options):
    with stillframe.open(":memory:") as fresh:
        return outcome(fresh, paths, **options)
