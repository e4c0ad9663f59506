"""Reading and writing Parquet files as rows, in batches. An empty cell is an absent field."""

import base64
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import IO, Any

from stillframe._errors import StillframeError, import_extra
from stillframe._records.record import Fields
from stillframe._sources.files.interface import InputFile
from stillframe._sources.files.text_output import to_json
from stillframe._values.batches import batched
from stillframe._values.encoding import encode
from stillframe._values.types import PreciseTime

_BATCH_ROWS = 2048
_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)
_NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}


def _arrow() -> Any:
    import_extra("pyarrow.parquet", extra="graphrag")
    return import_extra("pyarrow", extra="graphrag")


class Table:
    """An open Parquet file. `schema` is text that `write_table` takes."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._file = _arrow().parquet.ParquetFile(stream, page_checksum_verification=True)
        schema = self._file.schema_arrow
        self.columns: list[str] = schema.names
        self.schema = base64.b64encode(schema.serialize()).decode()

    def rows(self) -> Iterator[Fields]:
        for batch in self._file.iter_batches(_BATCH_ROWS, use_threads=False):
            batch.validate(full=True)
            for cells in zip(*map(_values_of, batch.columns), strict=True):
                named = zip(self.columns, cells, strict=True)
                yield {name: cell for name, cell in named if cell is not None}


@contextmanager
def open_table(file: InputFile) -> Iterator[Table]:
    faults = (_arrow().ArrowException, OSError, ValueError, OverflowError, KeyError)
    with file.open() as stream:
        try:
            yield Table(stream)
        except StillframeError:
            raise
        except faults as error:
            raise file.error(
                f"not a whole, valid Parquet file: {str(error).strip().rstrip('.'):.200}",
                hint="If GraphRAG is still indexing, wait until it ends.",
            ) from error


def _values_of(column: Any) -> list[Any]:
    arrow = _arrow()
    if arrow.types.is_timestamp(column.type):
        ticks = column.cast(arrow.int64()).to_pylist()
        return [None if each is None else _moment(each, column.type) for each in ticks]

    plain = _plain_type(column.type)
    values: list[Any] = (column if plain == column.type else column.cast(plain)).to_pylist()
    return values


def _moment(ticks: int, kind: Any) -> datetime | PreciseTime:
    microseconds, nanoseconds = divmod(ticks * _NANOSECONDS[kind.unit], _NANOSECONDS["us"])
    moment = (_EPOCH + microseconds * _MICROSECOND).replace(tzinfo=UTC if kind.tz else None)
    return PreciseTime(moment, nanoseconds) if nanoseconds else moment


def _plain_type(kind: Any) -> Any:
    """Return a type whose Python values are exact, and are the same with or without pandas."""
    arrow = _arrow()
    if arrow.types.is_timestamp(kind) or getattr(kind, "unit", None) == "ns":
        return arrow.int64()
    if arrow.types.is_struct(kind):
        return arrow.struct([each.with_type(_plain_type(each.type)) for each in kind])
    if arrow.types.is_map(kind):
        pair = {"key": _plain_type(kind.key_type), "value": _plain_type(kind.item_type)}
        return arrow.list_(arrow.struct(pair))
    if hasattr(kind, "value_field") and (item := _plain_type(kind.value_type)) != kind.value_type:
        return arrow.list_(item)
    return kind


def write_table(
    rows: Callable[[], Iterator[Fields]],
    stream: IO[bytes],
    schema: str | None,
    usual: Sequence[str],
) -> None:
    """Write rows under the columns of `schema`, or else of `usual`, and any more that they need.

    A column whose values fit no one type is written as JSON text.
    """
    arrow = _arrow()
    if schema:
        noted = arrow.ipc.read_schema(arrow.py_buffer(base64.b64decode(schema)))
    else:
        noted = arrow.schema([(name, arrow.null()) for name in usual])

    types = dict(zip(noted.names, noted.types, strict=True))
    for batch in batched(rows(), _BATCH_ROWS):
        for name in dict.fromkeys(name for row in batch for name in row):
            cells = [row.get(name) for row in batch]
            types[name] = _widened(types.get(name, arrow.null()), cells)

    columns = {name: arrow.string() if kind is None else kind for name, kind in types.items()}
    is_as_noted = list(columns.values()) == noted.types
    final = arrow.schema(columns, metadata=noted.metadata if is_as_noted else None)
    with arrow.parquet.ParquetWriter(stream, final) as writer:
        for batch in batched(rows(), _BATCH_ROWS):
            arrays = [_array([row.get(name) for row in batch], types[name]) for name in types]
            writer.write_batch(arrow.record_batch(arrays, schema=final))


def _widened(kind: Any, cells: list[Any]) -> Any:
    """Return `kind`, or a wider type that also holds the cells, or None if there is none."""
    if kind is None or _fits(cells, kind):
        return kind

    arrow = _arrow()
    try:
        both = [arrow.schema({"cell": each}) for each in (kind, arrow.array(cells).type)]
        wider = arrow.unify_schemas(both, promote_options="permissive").types[0]
        # Parquet lacks some of Arrow's types, such as a struct with no fields.
        arrow.parquet.write_table(
            arrow.table({"cell": _array(cells, wider)}), arrow.MockOutputStream()
        )
    except (arrow.ArrowException, ValueError, TypeError, OverflowError):
        return None
    return wider


def _fits(cells: list[Any], kind: Any) -> bool:
    """Return whether the cells survive a round trip, since Arrow converts values silently."""
    try:
        return encode(_values_of(_array(cells, kind))) == encode(cells)
    except (_arrow().ArrowException, ValueError, TypeError, OverflowError):
        return False


def _array(cells: list[Any], kind: Any) -> Any:
    arrow = _arrow()
    if kind is None:
        texts = [cell if cell is None or type(cell) is str else to_json(cell) for cell in cells]
        return arrow.array(texts, arrow.string())

    if arrow.types.is_timestamp(kind) and kind.unit == "ns":
        cells = [_ticks(cell) if type(cell) is PreciseTime else cell for cell in cells]
    return arrow.array(cells, kind)


def _ticks(moment: PreciseTime) -> int:
    arrow = _arrow()
    whole: int = arrow.scalar(moment.base, arrow.timestamp("ns")).value
    return whole + moment.nanoseconds
