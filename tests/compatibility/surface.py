"""The public surface, a line for each promise. Running this module prints it."""

import dataclasses
import importlib
import inspect
import re
import sys
import tempfile
from functools import cached_property
from types import SimpleNamespace
from typing import get_args, get_type_hints

import anyio
from mcp import Client, StdioServerParameters

import stillframe
from stillframe._cli.app import load_command
from stillframe._cli.commands import COMMANDS
from stillframe._cli.exit_status import ExitStatus
from stillframe._sources.registry import _LIVE_MODULES, formats, live_format_named
from stillframe._web.app import create_app
from tests.support.outside import PROJECT

MODULES = [
    "stillframe",
    *(f"stillframe.{it}" for it in ("aio", "frames", "langgraph", "pdb", "sources")),
]
# These serve the web view alone, and docs/http.md says that they may change.
_PAGE_ROUTES = "/api/v1/view/"
# Of a plug-in's classes, only the members that docs/plugins.md names are public.
_PLUGIN_CLASSES = ("LiveFormat", "LiveSource", "Reading")
_PLUGIN_PAGE = (PROJECT / "docs" / "plugins.md").read_text(encoding="utf-8")


def surface():
    return sorted({*library(), *_commands(), *_routes(), *_tools(), *_formats()})


def library():
    """Yield the library's promises. This fails if a public annotation cannot be resolved."""
    classes = []
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            value = getattr(module, name)
            yield f"name {module.__name__}.{name}"
            if inspect.isclass(value):
                classes.append(value)
            else:
                yield from _function(f"{module.__name__}.{name}", value, classes)

    # What these hand out is public too, though its class is not exported.
    with stillframe.open(":memory:") as repo, repo.edit() as tx:
        for owner in (repo, tx):
            for name, value in vars(owner).items():
                if not name.startswith("_"):
                    yield f"attribute {type(owner).__name__}.{name}"
                    classes += [type(value)] * _is_ours(type(value))

    seen = set()
    while classes:
        if (each := classes.pop()) not in seen:
            seen.add(each)
            yield from _class(each, classes)


def _class(kind, classes):
    name = kind.__name__
    for base in kind.__mro__[1:-1]:
        if issubclass(kind, Exception):
            yield f"error {name} is a {base.__name__}"
    hints = _hints(kind)
    _hints(kind.__init__)
    for field in dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ():
        if _is_public(name, field.name):
            yield f"attribute {name}.{field.name}"
            classes += _mentioned(hints[field.name])
    if name in ("Masking", "Policy", "Retention", "Reference", "StillframeStore", "FrameStore"):
        yield from _function(name, kind, classes)

    for base in filter(_is_ours, kind.__mro__):
        for member_name, member in vars(base).items():
            place = f"{name}.{member_name}"
            if not _is_public(name, member_name) or inspect.ismemberdescriptor(member):
                continue
            if isinstance(member, property | cached_property):
                yield f"attribute {place}"
                getter = member.fget if isinstance(member, property) else member.func
                classes += _mentioned(_hints(getter).get("return"))
            elif inspect.isroutine(getattr(kind, member_name)):
                yield from _function(place, getattr(kind, member_name), classes)
            else:
                yield f"attribute {place}"


def _is_public(class_name, member):
    if class_name in _PLUGIN_CLASSES:
        return re.search(rf"`(reading\.)?{member}[`(]", _PLUGIN_PAGE) is not None
    return not member.startswith("_")


def _function(place, function, classes):
    signature = inspect.signature(function)
    classes += _mentioned(_hints(function).get("return"))
    yield f"call {place}"

    parameters = (it for it in signature.parameters.values() if it.name != "self")
    for position, parameter in enumerate(parameters):
        where = "by name" if parameter.kind is parameter.KEYWORD_ONLY else f"at {position}"
        default = "" if parameter.default is parameter.empty else f" = {_shown(parameter.default)}"
        yield f"call {place} takes {parameter.name} {where}{default}"


def _shown(default):
    return getattr(default, "__name__", None) or re.sub(r" at 0x\w+", "", repr(default))


def _hints(annotated):
    # networkx is optional, and its classes take type arguments only in a type checker.
    networkx = SimpleNamespace(Graph=list, MultiGraph=list)
    return get_type_hints(annotated, localns={"networkx": networkx})


def _mentioned(hint):
    """Our public classes in an annotation."""
    found = [it for part in get_args(hint) for it in _mentioned(part)]
    is_public = inspect.isclass(hint) and _is_ours(hint) and not hint.__name__.startswith("_")
    return [*found, hint] if is_public else found


def _is_ours(kind):
    return kind.__module__.startswith("stillframe")


def _commands():
    waiting = [(name, load_command(name)) for group in COMMANDS.values() for name in group]
    for name, command in waiting:
        yield f"command {name}"
        waiting += [(f"{name} {sub}", it) for sub, it in getattr(command, "commands", {}).items()]
        arguments = [it for it in command.params if it.param_type_name == "argument"]
        for position, argument in enumerate(arguments):
            yield f"command {name} takes {argument.name} at {position}"
        for option in command.params:
            if option not in arguments:
                yield from (f"command {name} {it}" for it in option.opts + option.secondary_opts)
    yield from (f"exit {status.name} {status.value}" for status in ExitStatus)


def _routes():
    with stillframe.open(":memory:") as repo:
        document = create_app(repo, max_upload_bytes=1, owner_token=None).openapi()
    paths = {it: to for it, to in document["paths"].items() if not it.startswith(_PAGE_ROUTES)}
    for path, operations in paths.items():
        for method, operation in operations.items():
            route = f"route {method.upper()} {path}"
            yield route
            yield from (f"{route} takes {it['name']}" for it in operation.get("parameters", ()))

    # A shape that only the page's own routes use is not promised.
    schemas, users = document["components"]["schemas"], [paths]
    for user in users:
        for name in [it for it in schemas if f"/schemas/{it}'" in str(user)]:
            users.append(schema := schemas.pop(name))
            yield from (f"shape {name}.{field}" for field in schema.get("properties", ()))


def _tools():
    async def listed(folder):
        arguments = ["-m", "stillframe", "mcp", "--debug", "--repo", folder]
        async with Client(StdioServerParameters(command=sys.executable, args=arguments)) as client:
            return (await client.list_tools()).tools

    with tempfile.TemporaryDirectory() as folder:
        for tool in anyio.run(listed, folder):
            yield f"tool {tool.name}"
            yield from (f"tool {tool.name} takes {it}" for it in tool.input_schema["properties"])


def _formats():
    live = {name: live_format_named(name) for name in _LIVE_MODULES}
    for name, file_format in (formats() | live).items():
        yield f"format {name}"
        yield from (f"format {name} takes {option}" for option in file_format.options)


if __name__ == "__main__":
    print(*surface(), sep="\n")
