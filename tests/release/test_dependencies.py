"""The lower bounds in pyproject.toml, and the reasons for them that no other test shows."""

import pytest

import stillframe
from tests.release import oldest


def test_every_extra_has_lower_bounds_and_a_test_to_run_at_them():
    requirements = oldest.requirements_by_extra()

    assert requirements.keys() == oldest.TESTS.keys()
    for listed in requirements.values():
        assert all("==" in oldest.at_lower_bound(each) for each in listed)


def test_the_tests_to_run_at_the_lower_bounds_exist():
    for test in (test for tests in oldest.TESTS.values() for test in tests):
        path, _, name = test.partition("::")
        assert f"def {name or 'test_'}" in (oldest.PROJECT / path).read_text(encoding="utf-8")


def test_a_parameter_entity_cannot_pull_a_local_file_into_a_snapshot(tmp_path):
    """lxml before 6.1.3 loads these, even when it is told to resolve only internal entities."""
    outside = tmp_path / "outside.dtd"
    outside.write_text('<!ENTITY e "secret">')
    graph = tmp_path / "graph.graphml"
    graph.write_text(
        f'<!DOCTYPE graphml [<!ENTITY % p SYSTEM "{outside.as_uri()}"> %p;]>'
        '<graphml><graph edgedefault="directed"><node id="&e;"/></graph></graphml>'
    )

    with (
        stillframe.open(":memory:") as repo,
        pytest.raises(stillframe.SourceError, match=r"(?i)entity"),
    ):
        repo.capture(graph, format="graphml")
