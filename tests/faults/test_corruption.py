"""Damage is reported or harmless, never wrong data, and a copy elsewhere heals it."""

import io
import random
import shutil
import sqlite3
from collections import Counter
from contextlib import closing, suppress
from datetime import timedelta

import pytest

import stillframe
from stillframe import SnapshotCorrupted, StillframeError
from tests.faults.operations import files_in, graph_file, put_files, read, write
from tests.faults.scale import report, runs
from tests.support.backends import Clock
from tests.support.inside import run_sql

_STEPS = 4
_CATALOG = ("versions", "timelines", "snapshots", "takings", "tags", "audit", "notes", "format")
_WRONG_TYPES = ("7", "0.5", "'text'", "x''", "x'ff'", "CAST(x'ff' AS TEXT)", "NULL")


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    """A folder with a repository, a remote and archives; and what reading the first gives."""
    folder, clock = tmp_path_factory.mktemp("sound"), Clock()
    with (
        stillframe.open(folder / ".stillframe", clock=clock) as repo,
        stillframe.open(folder / ".stillframe", timeline="file", clock=clock) as files,
    ):
        for step in range(_STEPS):
            write(repo, step)
            repo.snapshots.create(f"edit{step}", tags=["edited"])
            put_files(folder / "source", graph_file(step))
            files.capture(folder / "source" / "graph.json", name=f"file{step}")

        repo.push(folder / "remote")
        for snapshot in repo.snapshots.list().snapshots:
            repo.snapshots.download(snapshot, folder / f"{snapshot.name}.archive")
        return folder, answers(repo, folder / "out")


def _restored(repo, ref, folder):
    put_files(folder, {})
    repo.export(ref, folder, format="node-link")
    return files_in(folder)


def answers(repo, scratch):
    """What each of some questions gives, or None where it is refused."""
    questions = {
        "head": lambda: read(repo),
        "log": lambda: repo.log(),
        "diff": lambda: list(repo.diff("edit0", "edit3")),
        "history": lambda: repo.history("large", collection="things"),
        "restore": lambda: _restored(repo, "file2", scratch),
        "tag": lambda: read(repo, "edited"),
        "time": lambda: read(repo, f"@{repo.log()[1].time.isoformat()}"),
    }
    for step in range(_STEPS):
        questions[f"edit{step}"] = lambda it=step: read(repo, f"edit{it}")
        questions[f"file{step}"] = lambda it=step: dict(
            repo.at(f"file{it}").records.items("entities")
        )

    found = dict.fromkeys(questions)
    for name, ask in questions.items():
        with suppress(StillframeError):
            found[name] = ask()
    return found


def mangled(data, chance):
    place = chance.randrange(len(data))
    return chance.choice(
        [
            data[:place] + bytes([data[place] ^ 1 << chance.randrange(8)]) + data[place + 1 :],
            data[:place] + chance.randbytes(8) + data[place + 8 :],
            data[:place],
            data + b"\0",
        ]
    )


def _hurt_cell(path, chance, table, where="1"):
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        cursor = database.execute(f"SELECT rowid, * FROM {table} WHERE {where}")
        rows = cursor.fetchall()
        row, index = chance.choice(rows), chance.randrange(1, len(rows[0]))
        old, column = row[index], cursor.description[index][0]

        changes = [(chance.choice(_WRONG_TYPES), ()), ("?", (chance.choice(rows)[index],))]
        if isinstance(old, int):
            changes += [("?", (old ^ 1 << chance.randrange(52),))] * 2
        elif old:
            changes += [("?", (mangled(old, chance) if isinstance(old, bytes) else old + "x",))] * 2
        value, given = chance.choice(changes)

        # A value that the schema forbids, or the one that was there, is no damage: choose again.
        sql = f"UPDATE {table} SET {column} = {value} WHERE rowid = ? AND {column} IS NOT {value}"
        with suppress(sqlite3.IntegrityError):
            if database.execute(sql, (*given, row[0], *given)).rowcount:
                return f"{table}.{column} of row {row[0]} = {value} {given!r:.80}"
    return _hurt_cell(path, chance, table, where)


def block(path, chance):
    return _hurt_cell(path, chance, "blocks")


def patch_base(path, chance):
    return _hurt_cell(path, chance, "blocks", "hash IN (SELECT base FROM blocks)")


def lost_block(path, chance):
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        row = chance.choice(database.execute("SELECT rowid FROM blocks").fetchall())
        database.execute("DELETE FROM blocks WHERE rowid = ?", row)
    return f"row {row}"


def catalog_cell(path, chance):
    return _hurt_cell(path, chance, chance.choice(_CATALOG))


def database_page(path, chance):
    """Tables and indexes alike. A page has its header at the start, and its cells at the end."""
    data, size = bytearray(path.read_bytes()), 4096
    start = chance.randrange(0, len(data), size)
    place = start + chance.choice([chance.randrange(32), size - 1 - chance.randrange(600)])
    other = chance.randrange(0, len(data), size)

    how = chance.choice(["bit"] * 5 + ["zeroes", "misplaced", "cut"])
    if how == "bit":
        data[place] ^= 1 << chance.randrange(8)
    elif how == "cut":
        del data[place + 1 :]
    else:
        data[start : start + size] = bytes(size) if how == "zeroes" else data[other : other + size]
    path.write_bytes(data)
    return f"{how} at {place}"


def _judge(repo, right, scratch):
    verification = repo.verify()
    for name, answer in answers(repo, scratch).items():
        assert answer in (right[name], None), f"{name} is wrong"
        assert answer is not None or not verification.ok, f"verify missed what hurts {name}"
    return "harmless" if verification.ok else "reported"


def _heal(repo, folder, chance):
    if chance.random() < 0.5:
        repo.pull(folder / "remote", heal=True)
    else:
        for archive in sorted(folder.glob("*.archive")):
            repo.snapshots.upload(archive)


@pytest.mark.parametrize("hurt", [block, patch_base, lost_block, catalog_cell, database_page])
def test_damage_is_reported_or_harmless(hurt, sound, tmp_path):
    (folder, right), outcomes = sound, Counter()
    assert None not in right.values()
    is_of_blocks = hurt not in (catalog_cell, database_page)

    for seed in range(runs(4, 70) if is_of_blocks else runs(20, 330)):
        chance, location = random.Random(seed), tmp_path / ".stillframe"
        shutil.rmtree(location, ignore_errors=True)
        shutil.copytree(folder / ".stillframe", location)
        damage = hurt(location / "repository.sqlite", chance)
        try:
            outcomes[_examine(location, folder, right, is_of_blocks, chance)] += 1
        except Exception as error:
            error.add_note(f"seed {seed}: {damage}")
            raise

    assert outcomes["reported"]
    report(f"corruptions by {hurt.__name__}", outcomes)


def _examine(location, folder, right, must_heal, chance):
    scratch = location.parent / "out"
    try:
        repo = stillframe.open(location, create=False)
    except StillframeError:
        return "refused to open"

    with repo:
        outcome = _judge(repo, right, scratch)
        before = answers(repo, scratch)
        with suppress(StillframeError):
            repo.gc(grace=timedelta())
        after = answers(repo, scratch)
        assert all(after[name] == it for name, it in before.items() if it), "gc made it worse"

        if must_heal:
            _heal(repo, folder, chance)
            repo.gc()
            assert _judge(repo, right, scratch) == "harmless"
        return outcome


@pytest.mark.parametrize("compress", [True, False])
def test_a_damaged_archive_is_refused_or_harmless(compress, sound):
    (folder, _), outcomes, archive = sound, Counter(), io.BytesIO()
    with stillframe.open(":memory:") as repo:
        snapshot = repo.snapshots.upload(folder / "file1.archive")
        repo.snapshots.download(snapshot, archive, compress=compress)

    for seed in range(runs(20, 100)):
        damaged = io.BytesIO(mangled(archive.getvalue(), random.Random(seed)))
        with stillframe.open(":memory:") as repo:
            try:
                assert repo.snapshots.upload(damaged).checksum == snapshot.checksum
                outcomes["harmless"] += 1
            except StillframeError:
                assert repo.verify().blocks_checked == repo.snapshots.list().total == 0
                outcomes["refused"] += 1

    assert outcomes["refused"]
    report("corruptions of archives", outcomes)


@pytest.mark.parametrize("change", ["time = 0", "time = 'x'", "taking = 1"])
def test_a_tag_never_leads_to_an_older_snapshot_unnoticed(change, sound, tmp_path):
    shutil.copytree(sound[0] / ".stillframe", tmp_path / "copy")
    with closing(sqlite3.connect(tmp_path / "copy" / "repository.sqlite")) as database, database:
        database.execute(f"UPDATE tags SET {change} WHERE time = (SELECT max(time) FROM tags)")

    with stillframe.open(tmp_path / "copy") as repo:
        assert not repo.verify().ok
        repo.pull(sound[0] / "remote", heal=True)
        assert repo.verify().ok
        assert repo.snapshots.get("edited").name == "edit3"


def test_a_patch_of_the_wrong_shape_is_damage():
    with stillframe.open(":memory:") as repo:
        write(repo, 0)
        write(repo, 1)
        assert run_sql(repo, "UPDATE blocks SET data = x'0380' WHERE base IS NOT NULL")
        assert not repo.verify().ok


def test_a_database_that_has_lost_its_schema_is_not_started_anew(sound, tmp_path):
    data = bytearray((sound[0] / ".stillframe" / "repository.sqlite").read_bytes())
    # The header of the first page's tree: an empty leaf.
    data[100:108] = b"\x0d\0\0\0\0\x10\0\0"
    (tmp_path / "repository.sqlite").write_bytes(data)

    with pytest.raises(SnapshotCorrupted):
        stillframe.open(tmp_path)
    assert (tmp_path / "repository.sqlite").read_bytes() == data
