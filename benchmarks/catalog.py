"""Lists, look-ups and commits in a repository with a long history."""

import random
import tempfile
from pathlib import Path

import stillframe
from benchmarks.measure import Row, check, timed

_REPEATS = 200
_FEW = 100
# "No slower" leaves this much for noise.
_SAME = 1.1


def run(scale: float) -> list[Row]:
    count = max(int(100_000 * scale), _FEW)
    with (
        tempfile.TemporaryDirectory() as place,
        stillframe.open(Path(place) / "long") as long,
        stillframe.open(Path(place) / "short") as short,
    ):
        times = {long: _fill(long, count), short: _fill(short, _FEW)}
        samples = {name: [] for name in ("page", "name", "time", "time few", "edit", "edit few")}
        choose = random.Random(1)

        def measure(name, action):
            seconds, result = timed(action)
            samples[name].append(seconds)
            return result

        for step in range(_REPEATS):
            page = measure("page", long.snapshots.list)
            check((page.total, page.snapshots[0].name) == (count, f"s{count - 1}"), "the page")
            name = f"s{choose.randrange(count)}"
            check(measure("name", lambda name=name: long.snapshots.get(name)).name == name, name)
            # Whichever goes second finds the code warm, so they take turns to go first.
            turns = [(long, ""), (short, " few")]
            for repo, suffix in turns if step % 2 else reversed(turns):
                time = choose.choice(times[repo])
                view = measure(
                    "time" + suffix, lambda repo=repo, t=time: repo.at(f"@{t.isoformat()}")
                )
                check(view.version.time == time, "the version at a time")
                edit = measure("edit" + suffix, lambda repo=repo, n=-step - 1: _edit(repo, n))
                check(edit.changes["entities"].modified == 1, "the commit")

    peer = f"{_FEW} versions"
    return [
        Row(f"A page of {count:,} snapshots", samples["page"], max_value=0.020),
        Row("A snapshot by name", samples["name"], max_value=0.002),
        Row(
            f"Commit after {count:,} versions",
            samples["edit"],
            "s",
            peer,
            samples["edit few"],
            _SAME,
        ),
        Row(
            f"`@TIME` in {count:,} versions", samples["time"], "s", peer, samples["time few"], _SAME
        ),
    ]


def _fill(repo: stillframe.Repository, count: int) -> list:
    times = []
    for number in range(count):
        times.append(_edit(repo, number).time)
        repo.snapshots.create(f"s{number}")
    return times


def _edit(repo: stillframe.Repository, number: int) -> stillframe.Version:
    with repo.edit() as tx:
        tx.graph.put_entity(f"e{number % _FEW}", properties={"n": number})
    return tx.version
