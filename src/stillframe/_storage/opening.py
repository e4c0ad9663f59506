"""Opening the kind of database that a repository's location names."""

import os
from contextlib import suppress
from pathlib import Path

from stillframe._errors import InvalidInput, NotFound, StorageError, import_extra
from stillframe._storage.addresses import is_postgres
from stillframe._storage.database import Database
from stillframe._storage.sqlite import FILE_NAME, SqliteDatabase

MEMORY = ":memory:"
FOLDER_NAME = ".stillframe"
IGNORE_FILE = ".gitignore"
IGNORE_HEADING = "# Stillframe keeps its repository out of git.\n"


def open_database(location: str | os.PathLike[str], *, create: bool) -> Database:
    if location == MEMORY:
        return SqliteDatabase(None)
    if is_postgres(location):
        import_extra("psycopg_pool", extra="postgres")
        from stillframe._storage.postgres import PostgresDatabase

        return PostgresDatabase(str(location), create=create)
    if "://" in str(location):
        raise InvalidInput("A repository is a folder, :memory: or a postgresql:// address.")

    folder = Path(location).absolute()
    if not create and not (folder / FILE_NAME).is_file():
        raise NotFound(
            f"There is no repository at {location}.",
            hint="`stillframe.open(create=True)` starts one.",
        )
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise StorageError(f"{folder} cannot hold a repository: {error.strerror}.") from error

    database = SqliteDatabase(folder)
    if not database.is_read_only:
        _hide_from_git(folder)
    return database


def _hide_from_git(folder: Path) -> None:
    """Write a `.gitignore`, unless there is one or the user keeps other files in the folder."""
    path = folder / IGNORE_FILE
    with suppress(OSError):
        if folder.name == FOLDER_NAME:
            patterns = "*\n"
        elif all(it.name.startswith(FILE_NAME) for it in folder.iterdir()):
            patterns = f"/{FILE_NAME}\n/{FILE_NAME}-*\n/{IGNORE_FILE}\n"
        else:
            return

        stream = path.open("x", encoding="utf-8")
        try:
            with stream:
                stream.write(IGNORE_HEADING + patterns)
        except OSError:
            # An empty file, left by a full disk, would never be filled.
            path.unlink()
