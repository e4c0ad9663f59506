"""Renames in public data, against what its maintainers list."""

import csv
from itertools import pairwise

import pytest

import stillframe
from tests.support.outside import real_data

pytestmark = pytest.mark.long


def test_most_of_the_renames_in_gist_are_found_and_none_is_wrong():
    folder = real_data("renames-gist")
    with (folder / "renames.csv").open() as file:
        # The list has one name in another letter case than the release.
        listed = {(it["old"].lower(), it["new"].lower()) for it in csv.DictReader(file)}

    renames = stillframe.diff_files(folder / "v9.7.0.ttl", folder / "v10.0.0.ttl").explain().renames
    pairs = ((old, new) for it in renames for old in it.old for new in it.new)
    found = {tuple(key.rpartition("/")[2].lower() for key in pair) for pair in pairs}
    assert found <= listed
    assert len(found) > 60


def test_air_routes_gets_the_key_that_undoes_its_renumbering():
    sides = (real_data(f"air-routes-csv/{it}") for it in ("2020-02", "2021-08"))
    explanation = stillframe.diff_files(*sides).explain()

    advice = explanation.key_advice
    assert (advice.key, advice.changes, advice.changes_by_key) == (("type", "code"), 15_270, 1_039)
    assert explanation.renames == ()


def test_unrelated_files_have_no_renames():
    names = [
        *("schemaorg/30.0/schemaorg-current-https.ttl", "renames-gist/v10.0.0.ttl"),
        *("obo-ro/2025-06-24/ro.owl", "graphrag-dulce", "graphrag-verbs/2025-08"),
        *("mcp-mindstrike/v1/memory.jsonl", "nodelink-d3/miserables.json"),
    ]
    for pair in pairwise(map(real_data, names)):
        assert stillframe.diff_files(*pair).explain().renames == (), pair
