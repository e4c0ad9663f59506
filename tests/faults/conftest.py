from tests.support.backends import clock, lasting_location  # noqa: F401
