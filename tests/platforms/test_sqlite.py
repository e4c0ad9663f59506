import os
import sqlite3
from contextlib import closing

import pytest

import stillframe
from stillframe._storage import sqlite


def test_an_old_sqlite_is_not_mistaken_for_damage(monkeypatch, tmp_path):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 7, 17))
    with pytest.raises(stillframe.StorageError, match="too old"):
        stillframe.open(tmp_path / "repository")


def test_a_path_is_never_read_as_parts_of_an_address(tmp_path):
    folder = tmp_path / "a #1 é%41&mode=ro"
    stillframe.open(folder).close()
    assert (folder / sqlite.FILE_NAME).is_file()


def test_the_log_is_copied_only_while_writers_are_shut_out(monkeypatch, tmp_path):
    could_write = []

    def try_to_write(statement):
        if "wal_checkpoint" in statement:
            with closing(connect(tmp_path / sqlite.FILE_NAME, timeout=0)) as rival:
                try:
                    rival.execute("BEGIN IMMEDIATE")
                    could_write.append(True)
                except sqlite3.OperationalError:
                    could_write.append(False)

    def traced(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_trace_callback(try_to_write)
        return connection

    connect = sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", traced)
    row_bytes, rows = 1024 * 1024, 14
    with closing(sqlite.SqliteDatabase(tmp_path)) as database:
        assert database.query("PRAGMA wal_autocheckpoint") == [(0,)]
        for number in range(rows):
            with database.transaction():
                row = (bytes([number]), os.urandom(row_bytes))
                database.execute("INSERT INTO blocks VALUES (?, NULL, ?)", row)

        assert (tmp_path / f"{sqlite.FILE_NAME}-wal").stat().st_size < rows * row_bytes / 2
        assert set(could_write) == {False}

        could_write.clear()
        with database.transaction():
            database.execute("DELETE FROM blocks")
        database.compact()
        assert set(could_write) == {False}
        assert sum(it.stat().st_size for it in tmp_path.iterdir()) < row_bytes / 4
