"""What the registry of sources knows about SPARQL endpoints."""

from stillframe._sources.files import rdf
from stillframe._sources.files.interface import on_use
from stillframe._sources.live.interface import LiveFormat
from stillframe._sources.live.sparql.address import location_of

FORMAT = LiveFormat(
    name="sparql",
    schemes=("sparql+http", "sparql+https"),
    locate=lambda address, credentials: location_of(address),
    open=on_use("stillframe._sources.live.sparql.endpoint", "SparqlEndpoint"),
    credential_prefixes=("SPARQL_",),
    options={
        "update": "the path or URL that takes updates, if it is not a usual one",
        "default-graph": "`union` if the default graph shows the named graphs too, else `separate`",
        "batch": "the most quads to change in one update",
        "base": "the IRI that plain names are put under",
        "links": rdf.OPTIONS["links"],
    },
    merge_rules=rdf.MERGE_RULES,
)
