"""A LangGraph store whose contents can be snapshotted, compared and rolled back."""

from stillframe._errors import import_extra

import_extra("langgraph.store.base", extra="langgraph")
import_extra("numpy", extra="langgraph")

from stillframe._langgraph.store import StillframeStore  # noqa: E402

__all__ = ["StillframeStore"]
