"""Copying a frame's variables into a root node."""

from __future__ import annotations

from inspect import CO_OPTIMIZED, CO_VARARGS, CO_VARKEYWORDS
from types import CodeType
from typing import Any

from stillframe._frames.reading.global_names import ModuleGlobals
from stillframe._frames.reading.module_globals import add_globals
from stillframe._frames.reading.node import Node
from stillframe._frames.reading.readers import is_own
from stillframe._frames.reading.walker import Walker
from stillframe._gc_pause import collector_paused

# The interpreter, pdb, debugpy and pytest's assertion rewriting leave these names in a frame.
_TOOL_PREFIXES = ("@py_", "__pdb_", "__pydevd_", "_pydev_", "__exception__")
_MODULE_MACHINERY = frozenset(
    {"__builtins__", "__cached__", "__doc__", "__file__", "__loader__", "__name__"}
    | {"__package__", "__path__", "__spec__", "__annotations__", "__warningregistry__"}
)


def function_name(code: CodeType, module_globals: dict[str, Any]) -> str:
    module = dict.get(module_globals, "__name__")
    name: str = getattr(code, "co_qualname", code.co_name)
    return f"{module}.{name}" if type(module) is str else name


def copy_variables(
    code: CodeType, namespace: Any, module: ModuleGlobals | None, walker: Walker
) -> Node:
    """Copy a frame's own variables, and then the globals of `module` that its code uses."""
    items = dict.items(namespace) if issubclass(type(namespace), dict) else namespace.items()
    machinery = () if code.co_flags & CO_OPTIMIZED else _MODULE_MACHINERY
    variables = [
        (name, value)
        for name, value in list(items)
        if type(name) is str
        and name not in machinery
        and not name.startswith(_TOOL_PREFIXES)
        and not is_own(type(value))
    ]

    # A collection would also run the program's finalizers.
    with collector_paused():
        root = walker.copy(variables)
        _note_scopes(root, code)
        if module is not None and module.members is not namespace:
            add_globals(root, code, module, (value for _, value in variables), walker)
    return root


def _note_scopes(root: Node, code: CodeType) -> None:
    root.scopes = dict.fromkeys(root.children, "local")

    count = code.co_argcount + code.co_kwonlyargcount
    count += bool(code.co_flags & CO_VARARGS) + bool(code.co_flags & CO_VARKEYWORDS)
    for position, name in enumerate(code.co_varnames[:count]):
        is_receiver = position == 0 and name in ("self", "cls")
        root.scopes[name] = "this" if is_receiver else "argument"
