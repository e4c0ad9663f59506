import gc
import os
import signal

from hypothesis import HealthCheck, settings

# A shell's background job ignores Ctrl-C, and so would the programs that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

_COMMON = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", max_examples=60, derandomize=True, **_COMMON)
settings.register_profile("torture", max_examples=1000, **_COMMON)
settings.load_profile("torture" if os.environ.get("STILLFRAME_TORTURE") else "quick")


def pytest_collection_finish():
    """Hide the many imported modules from the garbage collector, whose passes slow each test."""
    gc.collect()
    gc.freeze()
