import pytest

import stillframe
from tests.support.backends import Clock


@pytest.fixture
def repo():
    with stillframe.open(":memory:", author="ann", clock=Clock()) as repo:
        yield repo
