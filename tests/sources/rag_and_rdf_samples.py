"""Small sources in the RDF, GraphRAG and LightRAG formats.

`SAMPLES[format]()` gives `{file name: bytes}`. The formats in `FOLDERS` are whole folders.
"""

import io
import json
import random
import uuid

N_TRIPLES = """\
<http://ex.org/ada> <http://www.w3.org/1999/02/22-rdf-syntax-ns#type> <http://ex.org/Person> .
<http://ex.org/ada> <http://ex.org/name> "Ада"@ru .
<http://ex.org/ada> <http://ex.org/born> "01815"^^<http://www.w3.org/2001/XMLSchema#integer> .
<http://ex.org/ada> <http://ex.org/knows> <http://ex.org/charles> .
<http://ex.org/ada> <http://ex.org/home> _:home .
_:home <http://ex.org/city> "London\\nW1" .
<http://ex.org/charles> <http://ex.org/name> "Charles" .
"""
_PREFIX = "# People\n@prefix : <http://ex.org/> .\n"
_TURTLE_BODY = """\
:ada a :Person ; :name "Ада"@ru ; :born 01815 ; :knows :charles ;
    :home [ :city "London\\nW1" ] .
:charles :name "Charles" .
"""
RDF_XML = """\
<?xml version="1.0"?>
<!DOCTYPE rdf:RDF [<!ENTITY xsd "http://www.w3.org/2001/XMLSchema#">]>
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="http://ex.org/">
  <Person rdf:about="http://ex.org/ada">
    <name xml:lang="ru">Ада</name>
    <born rdf:datatype="&xsd;integer">01815</born>
    <knows rdf:resource="http://ex.org/charles"/>
    <home rdf:parseType="Resource"><city>London
W1</city></home>
  </Person>
  <rdf:Description rdf:about="http://ex.org/charles"><name>Charles</name></rdf:Description>
</rdf:RDF>
"""
JSON_LD = """\
{"@context": {"@vocab": "http://ex.org/"}, "@id": "http://ex.org/ada", "@type": "Person",
 "name": {"@value": "Ада", "@language": "ru"},
 "born": {"@value": "01815", "@type": "http://www.w3.org/2001/XMLSchema#integer"},
 "knows": {"@id": "http://ex.org/charles", "name": "Charles"},
 "home": {"city": "London\\nW1"}}
"""

# One graph in each syntax.
RDF = {
    "ntriples": ("people.nt", N_TRIPLES),
    "nquads": ("people.nq", N_TRIPLES),
    "turtle": ("people.ttl", _PREFIX + _TURTLE_BODY),
    "trig": ("people.trig", f"{_PREFIX}{{\n{_TURTLE_BODY}}}\n"),
    "rdfxml": ("people.rdf", RDF_XML),
    "jsonld": ("people.jsonld", JSON_LD),
}


def graphrag_tables(run=0):
    """The rows of one index. Every `run` has other UUIDs, row numbers and row order."""
    chance = random.Random(run)
    ada, engine, wrote, claim, community, report = (
        str(uuid.UUID(int=chance.getrandbits(128))) for _ in range(6)
    )
    mentions = {"entity_ids": sorted([ada, engine]), "relationship_ids": [wrote]}
    tables = {
        "entities": [
            {"id": ada, "title": "ADA", "type": "PERSON", "description": "A writer", "mood": 0.5},
            {"id": engine, "title": "ENGINE", "type": "", "description": "Brass", "mood": None},
        ],
        "relationships": [{"id": wrote, "source": "ADA", "target": "ENGINE", "weight": 2.0}],
        "covariates": [
            {
                "id": claim,
                "subject_id": "ADA",
                "type": "AUTHOR",
                "object_id": "NONE",
                "status": "OK",
            }
        ],
        "text_units": [{"id": "5d41", "text": "Ada wrote.", "covariate_ids": [claim], **mentions}],
        "communities": [{"id": community, "community": 0, "level": 0, **mentions}],
        "community_reports": [{"id": report, "community": 0, "findings": [{"summary": "Early"}]}],
        "embeddings.entity.description": [{"id": ada, "embedding": [0.25, 0.5]}],
    }
    for name, rows in tables.items():
        chance.shuffle(rows)
        for number, row in enumerate(rows if "." not in name else [], start=run):
            row["human_readable_id"] = number
    return tables


def parquet_files(tables, prefix=""):
    import pyarrow.parquet

    files = {}
    for name, rows in tables.items():
        stream = io.BytesIO()
        table = pyarrow.Table.from_pylist(rows) if isinstance(rows, list) else rows
        pyarrow.parquet.write_table(table, stream)
        files[f"{prefix}{name}.parquet"] = stream.getvalue()
    return files


LIGHTRAG_GRAPH = """\
<?xml version='1.0' encoding='utf-8'?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
  <key id="d2" for="edge" attr.name="weight" attr.type="double" />
  <key id="d1" for="node" attr.name="description" attr.type="string" />
  <key id="d0" for="node" attr.name="entity_type" attr.type="string" />
  <graph edgedefault="undirected">
    <node id="Ada"><data key="d0">person</data><data key="d1">A writer</data></node>
    <node id="Engine"><data key="d0">artifact</data><data key="d1">Brass</data></node>
    <edge source="Ada" target="Engine"><data key="d2">1.0</data></edge>
  </graph>
</graphml>
"""


def lightrag_files():
    vectors = {"embedding_dim": 1, "data": [{"entity_name": "Ada"}], "matrix": "AACAPw=="}
    return {
        "graph_chunk_entity_relation.graphml": LIGHTRAG_GRAPH.encode(),
        "kv_store_full_docs.json": json.dumps({"doc-1": {"content": "Ada wrote."}}).encode(),
        "vdb_entities.json": json.dumps(vectors).encode(),
    }


FOLDERS = {"graphrag", "lightrag"}
SAMPLES = {
    **{name: lambda it=it: {it[0]: it[1].encode()} for name, it in RDF.items()},
    "graphrag": lambda: parquet_files(graphrag_tables()),
    "lightrag": lightrag_files,
}
