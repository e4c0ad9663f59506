"""Microsoft GraphRAG's output folder of Parquet tables."""

from stillframe._sources.graphrag.reader import read
from stillframe._sources.graphrag.tables import members, recognises
from stillframe._sources.graphrag.writer import write
from stillframe._sources.interface import FileFormat

FORMAT = FileFormat(
    name="graphrag",
    recognises=recognises,
    members=members,
    read=read,
    write=write,
    suffixes=(".parquet",),
)
