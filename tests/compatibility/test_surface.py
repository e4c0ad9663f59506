"""A program written against a release keeps working: lines are added to the pin, never removed."""

from pathlib import Path

import pytest

from tests.compatibility.surface import surface

PINNED = set(Path(__file__).with_name("surface.txt").read_text(encoding="utf-8").splitlines())


@pytest.fixture(scope="module")
def present():
    return set(surface())


def test_nothing_that_was_promised_is_gone(present):
    assert sorted(PINNED - present) == []


def test_nothing_has_become_public_by_accident(present):
    assert sorted(present - PINNED) == [], "Make these private, or add them to surface.txt."
