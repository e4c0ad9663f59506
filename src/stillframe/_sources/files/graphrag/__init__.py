"""Microsoft GraphRAG's output folder of Parquet tables."""

from stillframe._sources.files.graphrag.tables import VECTOR_STORE, members, recognises
from stillframe._sources.files.interface import FileFormat, on_use

FORMAT = FileFormat(
    name="graphrag",
    recognises=recognises,
    members=members,
    subfolder=VECTOR_STORE,
    read=on_use(f"{__name__}.reader", "read"),
    write=on_use(f"{__name__}.writer", "write"),
    suffixes=(".parquet",),
)
