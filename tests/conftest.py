import os

from hypothesis import HealthCheck, settings

_COMMON = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", max_examples=60, derandomize=True, **_COMMON)
settings.register_profile("torture", max_examples=1000, **_COMMON)
settings.load_profile("torture" if os.environ.get("STILLFRAME_TORTURE") else "quick")
