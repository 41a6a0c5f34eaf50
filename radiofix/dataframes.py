"""pandas DataFrames in and out. A DataFrame is read as the same table in a file would be."""

import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import msgspec
import pandas

from radiofix_edge.answer import NoFix, Position
from radiofix_edge.errors import InputError
from radiofix_edge.files.options import ReadOptions
from radiofix_edge.files.reader import Note
from radiofix_edge.files.tables.columns import role_of
from radiofix_edge.files.tables.receivers import receiver_places
from radiofix_edge.files.tables.survey_table import table_frames
from radiofix_edge.files.tables.table import Table, csv_table
from radiofix_edge.frame import Frame, Truth
from radiofix_edge.outputs.writers import Layout

_NAME = "DataFrame"
_LINE = re.compile(r"^lines? (\d+)")
_TYPES = dict.fromkeys(("device", "name", "model", "reason", "likeliest_zone"), "string")
_TYPES |= {"counter": "Int64", "receivers": "int64"}
_UNTYPED = ("time", "late", "floor", "zones", "events")


def dataframe_frames(data: pandas.DataFrame, options: ReadOptions, note: Note) -> Iterator[Frame]:
    with _as_table(data) as table:
        yield from table_frames(table, options, lambda said: note(f"{_NAME}: {said}"))


def dataframe_places(data: pandas.DataFrame, note: Note) -> dict[str, Truth]:
    with _as_table(data) as table:
        return receiver_places(table, lambda said: note(f"{_NAME}: {said}"))


@contextmanager
def _as_table(data: pandas.DataFrame) -> Iterator[Table]:
    try:
        flat = _flat(data)
        # Each row starts with its number, under no header, so that an empty one is a frame too.
        text = flat.to_csv(header=False, lineterminator="\r\n")
        yield csv_table(["", *map(str, flat.columns)], lambda: io.StringIO(text, newline=""))
    except InputError as error:
        cause = _LINE.sub(lambda line: f"row {int(line[1]) - 1}", str(error))
        raise InputError(f"{_NAME}: {cause}") from None


def as_dataframe(
    messages: Sequence[Position | NoFix], layout: Layout, source: pandas.DataFrame
) -> pandas.DataFrame:
    """Where each row of `source` was a frame, the two share their index."""
    index = source.index if len(source) == len(messages) else None
    table = pandas.DataFrame(msgspec.to_builtins(messages), index, layout.columns)
    table = table.astype(
        {column: _TYPES.get(column, "float64") for column in layout.columns if column not in _UNTYPED}
    )
    table["time"] = pandas.to_datetime(table["time"], utc=True, format="ISO8601")
    table["late"] = table["late"].notna()
    if "floor" in table:
        table["floor"] = table["floor"].convert_dtypes()
    if layout.zones:
        for column in ("zones", "events"):
            table[column] = [list(each) if isinstance(each, tuple) else [] for each in table[column]]
    return table


def _flat(data: pandas.DataFrame) -> pandas.DataFrame:
    """With an index of times or devices as a column, and each column's values as a person would save them."""
    if isinstance(data.columns, pandas.MultiIndex):
        raise InputError("its columns have several levels; give each one name, such as its receiver's")
    if isinstance(data.index, pandas.DatetimeIndex | pandas.TimedeltaIndex) and not role_of(
        str(data.index.name)
    ):
        has_time = any(role_of(str(name)) == "time" for name in data.columns)
        data = data if has_time else data.rename_axis("time")
    levels = [name for name in data.index.names if role_of(str(name)) and name not in data.columns]
    table = (data.reset_index(levels) if levels else data).reset_index(drop=True)
    for number, (name, column) in enumerate(table.items()):
        if column.dtype.kind == "m":
            table.isetitem(number, column.dt.total_seconds().to_numpy())
        elif role_of(str(name)) in ("device", "receiver"):  # a gap has turned 17 into 17.0
            table.isetitem(number, column.convert_dtypes().array)
    return table
