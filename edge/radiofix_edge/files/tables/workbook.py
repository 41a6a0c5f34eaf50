"""The survey sheet of a spreadsheet workbook."""

import zipfile
from collections.abc import Iterator, Sequence
from datetime import date, time
from itertools import islice
from typing import BinaryIO

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetVisibleEnum

from radiofix_edge.errors import InputError
from radiofix_edge.files.tables.columns import role_of
from radiofix_edge.files.tables.table import HEADER_SEARCH_ROWS, NumberedRows, Table, find_header
from radiofix_edge.limits import MAX_NAME_LENGTH

MAX_UNPACKED = 1 << 30  # bytes; a sheet is held in memory, at about the size of its XML
_SURVEY_ROLES = {"latitude", "x", "rssi"}


def sheet_table(stream: BinaryIO, sheet_name: str | None) -> Table:
    try:
        with zipfile.ZipFile(stream) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED:
                raise InputError(f"it unpacks to more than {MAX_UNPACKED >> 30} GiB; save the sheet as CSV")
        stream.seek(0)
        workbook = CalamineWorkbook.from_filelike(stream)
        names = [
            sheet.name for sheet in workbook.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible
        ]
        if sheet_name is not None:
            if sheet_name not in workbook.sheet_names:
                raise InputError(f"there is no sheet '{sheet_name}'; give --sheet one of {', '.join(names)}")
            names = [sheet_name]
        sheets = (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names)
        tables = {sheet.name: table for sheet in sheets if (table := _table(sheet))}
    except (CalamineError, zipfile.BadZipFile, NotImplementedError, UnicodeDecodeError) as error:
        raise InputError(f"it is not a readable workbook ({error}); save it as xlsx or CSV") from None
    surveys = {
        name: table
        for name, table in tables.items()
        if _SURVEY_ROLES & {role_of(cell[:MAX_NAME_LENGTH]) for cell in table.header}
    }
    found = surveys or tables
    if not found:
        raise InputError("no sheet has a header row; the first row must name the columns")
    if len(found) > 1:
        raise InputError(f"several sheets hold a table ({', '.join(found)}); choose one with --sheet")
    return next(iter(found.values()))


def _table(sheet: CalamineSheet) -> Table | None:
    def rows(after: int) -> NumberedRows:
        cells: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
        for line, row in islice(enumerate(cells, 1), after, None):
            if row.count("") < len(row):  # one stray cell can leave a million empty rows above it
                yield line, [_text(value) for value in row]

    if not sheet.height:
        return None
    header = find_header(islice(rows(0), HEADER_SEARCH_ROWS))
    return Table(header.cells, header.last_line, "", rows) if header.score else None


def _text(value: object) -> str:
    if isinstance(value, CellError):  # such as #REF!, which must not pass for an empty cell
        return value.value
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return value.isoformat() if isinstance(value, date | time) else str(value)
