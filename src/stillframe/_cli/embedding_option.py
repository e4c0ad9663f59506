"""The option `--embed`, which names a function in the user's own code."""

import importlib
import runpy
import sys
from functools import reduce
from pathlib import Path
from typing import Any

from stillframe._cli.declarations import converted, option
from stillframe._errors import InvalidInput


def _function_named(name: str | None) -> Any:
    """Return the function that `--embed` names. Its module is looked for here first."""
    if name is None:
        return None

    module, _, path = name.rpartition(":")
    if not (module and path):
        raise InvalidInput(f"--embed takes MODULE:FUNCTION, such as my_rag:embed, not {name!r}.")

    is_file = module.endswith(".py")
    sys.path.insert(0, str(Path(module).resolve().parent if is_file else Path.cwd()))
    first, *rest = path.split(".")
    try:
        names = runpy.run_path(module) if is_file else vars(importlib.import_module(module))
        return reduce(getattr, rest, names[first])
    except Exception as error:
        raise InvalidInput(f"{name} cannot be loaded: {error!r}. Nothing was changed.") from error


embed_option = converted(
    option(
        "--embed", "MODULE:FUNCTION", "Makes vectors for merged texts. MODULE may be a .py file."
    ),
    _function_named,
)
