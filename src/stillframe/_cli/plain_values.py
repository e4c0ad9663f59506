"""Arguments that need no conversion go straight to the command.

Typer hands every value to pydantic, and importing that is a third of a short command's time.
"""

from typing import Any

_TEXT = (str, str | None, list[str], list[str] | None)
_FLAG = (bool, bool | None)
_HOOK = "get_runtime_param"


def spare_plain_values(command: Any) -> None:
    """A version of typer that works differently is left to do so."""
    usual = command.get_params

    def get_params(ctx: Any) -> Any:
        # --help is made on demand, so it is among these and not in `command.params`.
        parameters = usual(ctx)
        for parameter in parameters:
            _spare(parameter)
        return parameters

    vars(command)["get_params"] = get_params


def _spare(parameter: Any) -> None:
    descriptor = getattr(parameter, "type_descriptor", None)
    annotation = getattr(descriptor, "validation_annotation", None)
    if annotation and hasattr(parameter, _HOOK) and _HOOK not in vars(parameter):
        converter = _Converter(annotation, getattr(parameter, _HOOK))
        vars(parameter)[_HOOK] = lambda: converter


class _Converter:
    def __init__(self, annotation: Any, usual: Any) -> None:
        self._annotation = annotation
        self._usual = usual

    def __getattr__(self, name: str) -> Any:
        return getattr(self._usual(), name)

    def coerce(self, value: Any, param: Any, ctx: Any) -> Any:
        is_several = param.multiple or param.nargs == -1
        if value is None:
            return () if is_several else None
        if type(value) is bool and self._annotation in _FLAG:
            return value

        if self._annotation in _TEXT and is_several == isinstance(value, list | tuple):
            words = list(value) if is_several else [value]
            if all(type(word) is str and word.isprintable() for word in words):
                return words if is_several else value
        return self._usual().coerce(value, param=param, ctx=ctx)
