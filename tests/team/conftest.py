import pytest

import stillframe
from tests.cli.conftest import shell
from tests.support.backends import clock, lasting_location, location
from tests.team.people import KEY

__all__ = ["clock", "lasting_location", "location", "shell"]


@pytest.fixture
def repo(tmp_path, clock):
    with stillframe.open(tmp_path / ".stillframe", mask_key=KEY, clock=clock) as repo:
        yield repo
