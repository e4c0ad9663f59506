"""The page's files, which ship inside the package."""

from functools import cache
from importlib import resources

# `mimetypes` is not used, because on Windows it reads the registry, which can be wrong.
MEDIA_TYPES = {
    "html": "text/html",
    "css": "text/css",
    "js": "text/javascript",
    "svg": "image/svg+xml",
}


@cache
def assets() -> dict[str, str]:
    """Return the text of each file, by name."""
    files = resources.files(__package__).joinpath("static").iterdir()
    return {
        file.name: file.read_text(encoding="utf-8")
        for file in files
        if file.name.rpartition(".")[2] in MEDIA_TYPES
    }
