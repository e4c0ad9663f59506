"""Readers for NumPy and pandas values. They use the value's base class, and import neither."""

from __future__ import annotations

from typing import Any

from stillframe._frames.reading.budget import Budget
from stillframe._frames.reading.class_layout import full_name
from stillframe._frames.reading.containers import Items
from stillframe._frames.reading.node import ARRAY, ORDERED_MAP, UNREAD, Node
from stillframe._frames.reading.scalars import sha256_hex
from stillframe._frames.reading.secret_names import ROW_LABELS

# A larger array of numbers is only hashed, so a diff finds a change but not its position.
_MAX_LISTED_ELEMENTS = 10_000


def read_ndarray(node: Node, value: Any, base: Any, budget: Budget) -> Items:
    array = base.view(value, type=base)

    if array.size > _MAX_LISTED_ELEMENTS and not array.dtype.hasobject:
        if budget.spend_bytes(node, array.nbytes):
            node.text = f"<{array.dtype} array of shape {array.shape}>"
            node.digest = sha256_hex(array.tobytes())
        return []

    if not budget.spend_bytes(node, array.nbytes if array.ndim < 2 else 0):
        return []

    node.kind = ARRAY
    node.text = str(array.dtype) if array.ndim == 1 else f"{array.dtype} {array.ndim}-D"
    if array.size == 0:
        node.digest = str(array.shape[1:]) if array.ndim > 1 else ""
    if array.ndim == 0:
        return [(0, array.item())]

    # Times stay NumPy scalars, since `tolist` would turn some of them into bare integers.
    keeps_scalars = array.ndim > 1 or array.dtype.kind in "mM"
    items = array if keeps_scalars else array[: budget.max_items].tolist()
    return budget.take(node, enumerate(items), len(array))


def read_index(node: Node, value: Any, base: Any, budget: Budget) -> Items:
    return _read_values(node, value, budget) + _names("names", value)


def _read_values(node: Node, value: Any, budget: Budget) -> Items:
    """Read the values of a pandas Index or Series."""
    dtype = value.dtype
    package = full_name(type(dtype)).partition(".")[0]
    if package not in ("numpy", "pandas"):
        node.kind = UNREAD
        node.unseen = "its extension type is not visible without running its code"
        return []

    array = value.to_numpy() if package == "numpy" else value.to_numpy(dtype=object)
    items = read_ndarray(node, array, type(array), budget)
    if node.kind == ARRAY:
        node.text = str(dtype)
    if full_name(type(dtype)) == "pandas.CategoricalDtype":
        items += [("categories", dtype.categories), ("ordered", dtype.ordered)]
    return items


def read_series(node: Node, value: Any, base: Any, budget: Budget) -> Items:
    series = value if type(value) is base else base(value, copy=False)
    items = _read_values(node, series, budget)
    if series.name is not None:
        items.append(("name", series.name))
    return items + _labels(series.index) + _metadata(value)


def read_data_frame(node: Node, value: Any, base: Any, budget: Budget) -> Items:
    table = value if type(value) is base else base(value, copy=False)
    node.kind = ORDERED_MAP

    columns = budget.take(node, enumerate(table.columns), len(table.columns))
    items = [(label, DataFrameColumn(table.iloc[:, position])) for position, label in columns]
    if not items:
        items.append(("shape", table.shape))
    return items + _labels(table.index) + _names("column_names", table.columns) + _metadata(value)


class DataFrameColumn:
    """Marks a Series as a column, so that the row labels are read only once for the table."""

    __slots__ = ("series",)

    def __init__(self, series: Any) -> None:
        self.series = series


def read_column(node: Node, value: Any, base: Any, budget: Budget) -> Items:
    return _read_values(node, value.series, budget)


def _labels(index: Any) -> Items:
    """Return the row labels as a child, unless they are the default 0, 1, 2…"""
    is_range = full_name(type(index)) == "pandas.RangeIndex"
    is_default = is_range and (index.start, index.step) == (0, 1) and index.name is None
    return [] if is_default else [(ROW_LABELS, index)]


def _names(step: str, index: Any) -> Items:
    names = list(index.names)
    return [(step, names)] if any(name is not None for name in names) else []


def _metadata(value: Any) -> Items:
    """Return `attrs`, and the public attributes that the program set on a Series or DataFrame."""
    attributes = dict(object.__getattribute__(value, "__dict__"))
    items: Items = [(name, it) for name, it in attributes.items() if not name.startswith("_")]
    return [*items, ("attrs", attributes["_attrs"])] if attributes.get("_attrs") else items
