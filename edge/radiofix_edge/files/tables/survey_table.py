"""From a table to frames."""

from collections.abc import Callable, Iterator

from radiofix_edge.files.options import ReadOptions
from radiofix_edge.files.tables.cells import Cells
from radiofix_edge.files.tables.columns import name_columns
from radiofix_edge.files.tables.long import LongTable
from radiofix_edge.files.tables.numbered_table import is_numbered, numbered_frames
from radiofix_edge.files.tables.table import Table
from radiofix_edge.files.tables.wide import WideTable
from radiofix_edge.frame import Frame

_LISTED_COLUMNS = 12


def table_frames(table: Table, options: ReadOptions, note: Callable[[str], None]) -> Iterator[Frame]:
    if is_numbered(table):
        return numbered_frames(table, options, note)
    columns = name_columns(table.header, options)
    sample = table.sample()
    cells = Cells(table, columns, sample, options)
    used = set(columns.roles.values())
    shape: LongTable | WideTable
    if columns.is_long:
        shape = LongTable(table, cells, options.not_heard)
    else:
        shape = WideTable(table, cells, sample, options.not_heard)
        used |= shape.used_columns
    note(shape.describe())
    roles = ", ".join(columns.describe(role) for role in sorted(columns.roles, key=columns.roles.__getitem__))
    unused = [header for index, header in enumerate(columns.headers) if header and index not in used]
    if len(unused) > _LISTED_COLUMNS:
        unused[_LISTED_COLUMNS:] = [f"and {len(unused) - _LISTED_COLUMNS} more"]
    note(f"read {roles or 'no other column'}" + (f"; not used: {', '.join(unused)}" if unused else ""))
    return shape.frames()
