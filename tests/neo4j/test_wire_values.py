"""Values as the driver hands them over. Nothing here contacts a server."""

import pytest

from stillframe import UnsupportedValue

pytest.importorskip("neo4j")

from stillframe._sources.live.neo4j.wire_values import from_wire


def test_a_type_that_is_newer_than_the_driver_is_refused_and_not_stored_as_a_map():
    stand_in = {"originalType": "VECTOR(3, FLOAT32)", "reason": "UNKNOWN_TYPE"}

    with pytest.raises(UnsupportedValue, match="driver cannot read") as raised:
        from_wire({"embedding": stand_in})
    assert "Update" in raised.value.hint
