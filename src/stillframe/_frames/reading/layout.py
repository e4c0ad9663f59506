"""Where the instances of a class keep their state, found without consulting its metaclass."""

from __future__ import annotations

import struct
from types import GetSetDescriptorType, MemberDescriptorType
from typing import Any

_POINTER_BYTES = struct.calcsize("P")
_BOOKKEEPING = frozenset(
    {"__dict__", "__weakref__", "__dictoffset__", "__weaklistoffset__", "__vectorcalloffset__"}
)
_PYDANTIC_MAPS = ("__pydantic_extra__", "__pydantic_private__")
_NOT_STATE = frozenset({"__pydantic_fields_set__", "__suppress_context__"})


def class_attribute(cls: type, name: str) -> Any:
    """One of the attributes that `type` gives every class, such as `__mro__`."""
    return type.__dict__[name].__get__(cls)


def full_name(cls: type) -> str:
    """The top package and the name. Libraries move classes between their inner modules."""
    try:
        module = class_attribute(cls, "__module__")
    except AttributeError:
        module = None

    package = module.partition(".")[0].lstrip("_") if type(module) is str else "?"
    return f"{package}.{class_attribute(cls, '__qualname__')}"


class Layout:
    """What one capture knows about one class."""

    def __init__(self, cls: type) -> None:
        self.cls = cls
        self.name: str = class_attribute(cls, "__name__")
        self.bases = {full_name(base): base for base in class_attribute(cls, "__mro__")}
        self.slots: list[tuple[str, Any]] = []
        self.members: dict[str, Any] = {}
        self._instance_dict: Any = None

        for base in class_attribute(cls, "__mro__"):
            for name, member in list(class_attribute(base, "__dict__").items()):
                if type(name) is str:
                    self.members.setdefault(name, member)
                    self._note_storage(base, name, member)

        self.hashed_by_identity = self.members["__hash__"] is object.__dict__["__hash__"]
        self.hides_dict = bool(class_attribute(cls, "__dictoffset__")) and not self._instance_dict
        self.hides_state = self._has_unnamed_storage()

    def attributes(self, value: object) -> list[tuple[Any, Any]]:
        """The names and values in an instance's `__dict__` and slots."""
        found: list[tuple[Any, Any]] = []
        if self._instance_dict is not None:
            found += dict.items(self._instance_dict.__get__(value))

        for name, slot in self.slots:
            try:
                content = slot.__get__(value)
            except AttributeError:  # The slot is empty.
                continue

            if name in _PYDANTIC_MAPS:
                found += content.items() if type(content) is dict else ()
            elif name not in _NOT_STATE:
                found.append((name, content))
        return found

    def properties(self) -> list[tuple[str, property]]:
        """Those of the program's own classes: pydantic's describe the model, not the instance."""
        model = self.bases.get("pydantic.BaseModel")
        inherited = class_attribute(model, "__dict__") if model is not None else {}
        return [
            (name, member)
            for name, member in self.members.items()
            if type(member) is property and name not in inherited
        ]

    def _note_storage(self, base: type, name: str, member: Any) -> None:
        kind = type(member)
        is_built_in = kind is MemberDescriptorType or kind is GetSetDescriptorType
        if not is_built_in or member.__objclass__ is not base:
            return

        if name == "__dict__":
            self._instance_dict = self._instance_dict or member
        elif kind is MemberDescriptorType and name not in _BOOKKEEPING:
            self.slots.append((name, member))

    def _has_unnamed_storage(self) -> bool:
        """An instance that is larger than its slots explain keeps state in C."""
        pointers = len(self.slots)
        pointers += class_attribute(self.cls, "__dictoffset__") > 0
        pointers += class_attribute(self.cls, "__weakrefoffset__") > 0

        explained = object.__basicsize__ + pointers * _POINTER_BYTES
        is_larger: bool = class_attribute(self.cls, "__basicsize__") > explained
        return is_larger or class_attribute(self.cls, "__itemsize__") > 0
