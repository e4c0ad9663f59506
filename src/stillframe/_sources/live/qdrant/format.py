"""What the registry of sources knows about Qdrant. Importing this module imports no client."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from stillframe._errors import InvalidInput, import_extra
from stillframe._sources.live.addresses import server_url
from stillframe._sources.live.interface import LiveFormat
from stillframe._sources.live.qdrant.folder import holds_qdrant
from stillframe._sources.live.vectors.folders import only_folder
from stillframe._sources.live.vectors.points import RULES
from stillframe._sources.live.vectors.source import TEXT_OPTION, VectorSource

LOCKED_OPTION = {
    "locked": "For a Qdrant folder that a program has open: stop (the default), or read."
}

_DEFAULT_PORT = 6333
_URL_HINT = "Write it as qdrant+http://HOST[:PORT] or qdrant+https://…, and set QDRANT_API_KEY."


def _locate(address: str, credentials: Mapping[str, str]) -> str:
    if any(sign in address for sign in "@?#"):
        raise InvalidInput(
            "A Qdrant URL cannot have a login or a query, because it is stored and shown.",
            hint=_URL_HINT,
        )
    if (server := server_url(address.strip())) is None:
        raise InvalidInput("The Qdrant URL has a bad host or port.", hint=_URL_HINT)

    host, port, url = server
    return f"{url.scheme}://{host}:{port or _DEFAULT_PORT}{url.path.rstrip('/')}"


def _open(
    location: str, credentials: Mapping[str, str], options: Mapping[str, str]
) -> VectorSource:
    import_extra("qdrant_client", extra="qdrant")
    from stillframe._sources.live.qdrant.connections import QdrantServer

    return VectorSource(QdrantServer(location, credentials.get("QDRANT_API_KEY")), options)


def open_qdrant(paths: Sequence[Path], options: Mapping[str, str]) -> VectorSource:
    folder = only_folder(paths, holds_qdrant, "Qdrant")
    if options.get("locked", "stop") not in ("stop", "read"):
        raise InvalidInput("The option locked is either stop or read.")
    import_extra("qdrant_client", extra="qdrant")
    from stillframe._sources.live.qdrant.connections import QdrantFolder

    return VectorSource(QdrantFolder(folder, reads_locked=options.get("locked") == "read"), options)


FORMAT = LiveFormat(
    name="qdrant",
    schemes=("qdrant+http", "qdrant+https"),
    locate=_locate,
    open=_open,
    recognises=lambda paths: len(paths) == 1 and holds_qdrant(paths[0]),
    open_paths=open_qdrant,
    credential_prefixes=("QDRANT_API_KEY",),
    options=TEXT_OPTION | LOCKED_OPTION,
    merge_rules=RULES,
)
