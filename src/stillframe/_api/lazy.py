"""The names in `annotation_types.py`, which is imported only when one of them is asked for.

An annotation such as `lazy.Diff` costs nothing at start-up. Unlike a name that is imported under
`TYPE_CHECKING`, it can be resolved by `typing.get_type_hints`, which agent frameworks call when
they turn a method into a tool.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from stillframe._api.annotation_types import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        # Python and its tools probe modules for names such as `__path__`.
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(importlib.import_module("stillframe._api.annotation_types"), name)
