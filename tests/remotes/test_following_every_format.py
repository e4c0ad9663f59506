"""In each format, a clone's own version loses what `forget` itself would take, and no more."""

import pytest

import stillframe
from tests.erase.traces import everything_stored
from tests.sources.samples import SAMPLES

MARKER = "Zqhushhush"


def capture(repo, name, folder, *words):
    sample = SAMPLES[name]
    for file, data in sample.make(*words).items():
        (folder / file).write_bytes(data)
    repo.capture(folder / ("" if sample.is_folder else sample.main), format=name)


def holders(repo):
    records = repo.at().records
    found = (it for name in ("entities", "relationships") for it in records.items(name))
    return [key for key, value in found if MARKER in f"{key}{value}"]


@pytest.mark.long
@pytest.mark.parametrize("kind", ["text", "records"])
@pytest.mark.parametrize("name", SAMPLES)
def test_an_own_capture_is_cleaned_as_by_forget(tmp_path, name, kind):
    if needs := SAMPLES[name].needs:
        pytest.importorskip(needs)
    (source := tmp_path / "source").mkdir()
    with (
        stillframe.open(":memory:") as origin,
        stillframe.open(":memory:") as clone,
        stillframe.open(":memory:") as oracle,
    ):
        capture(origin, name, source, MARKER, None)
        origin.push(tmp_path / "remote")
        clone.pull(tmp_path / "remote")
        capture(clone, name, source, MARKER, "Mine")
        clone.push(tmp_path / "copy")
        oracle.pull(tmp_path / "copy")

        erasure = {"text": MARKER} if kind == "text" else {"only": holders(origin)}
        origin.forget(**erasure)
        oracle.forget(**erasure)
        origin.push(tmp_path / "remote", replace=True)
        clone.pull(tmp_path / "remote", replace=True)

        assert clone.verify().problems == ()
        assert MARKER.encode() not in everything_stored(clone)
        assert clone.at().state == oracle.at().state
