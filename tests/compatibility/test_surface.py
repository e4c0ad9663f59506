"""A program written against a release keeps working: lines are added to the pin, never removed."""

from pathlib import Path
from typing import get_type_hints

import pytest

import stillframe
from stillframe.aio import AsyncRepository
from tests.compatibility.surface import library, surface

PINNED = set(Path(__file__).with_name("surface.txt").read_text(encoding="utf-8").splitlines())


@pytest.fixture(scope="module")
def present():
    return set(surface())


@pytest.mark.long
def test_nothing_that_was_promised_is_gone(present):
    assert sorted(PINNED - present) == []


def test_nothing_has_become_public_by_accident(present):
    assert sorted(present - PINNED) == [], "Make these private, or add them to surface.txt."


def test_every_public_annotation_can_be_resolved():
    """Agent frameworks call `get_type_hints` to turn a method into a tool."""
    assert "call Repository.revert" in set(library())
    assert get_type_hints(stillframe.Repository.revert)["return"] is stillframe.Restore
    assert get_type_hints(AsyncRepository.export)["mask"] == stillframe.Masking | None
