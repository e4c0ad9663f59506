"""The page's files, which ship inside the package."""

from functools import cache
from importlib import resources

# Spelled out because Windows takes Python's own table from the registry, where it can be wrong.
MEDIA_TYPES = {
    "html": "text/html",
    "css": "text/css",
    "js": "text/javascript",
    "svg": "image/svg+xml",
}


@cache
def assets() -> dict[str, str]:
    """Each file's text, by name."""
    files = resources.files(__package__).joinpath("static").iterdir()
    return {
        file.name: file.read_text(encoding="utf-8")
        for file in files
        if file.name.rpartition(".")[2] in MEDIA_TYPES
    }
