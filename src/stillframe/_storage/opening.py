"""Opening the kind of database that a repository's location names."""

import os
from pathlib import Path

from stillframe._errors import InvalidInput, NotFound, import_extra
from stillframe._storage.addresses import is_postgres
from stillframe._storage.database import Database
from stillframe._storage.sqlite import FILE_NAME, SqliteDatabase

MEMORY = ":memory:"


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
    return SqliteDatabase(folder)
