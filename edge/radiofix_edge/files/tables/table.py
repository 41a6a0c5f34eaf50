"""A table as rows of text below a header, which can be read more than once."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import BinaryIO, NamedTuple

from radiofix_edge.errors import InputError
from radiofix_edge.files.tables.columns import role_of

_DELIMITERS = ",;\t|"
HEADER_SEARCH_ROWS = 50  # titles and notes above the header
MAX_LINE = 4 << 20  # characters; a row of 20,000 receivers takes 400,000
_EXAMINED_CHARACTERS = 256  # of each cell that may be a header
_SAMPLE_CELLS = 100_000
_SAMPLE_ROWS = 500
_NOT_A_NAME = re.compile(r"[\s'\"]*(|100|[-\u2212][\d.,]+|[\d-]+[.,]\d+)[\s'\"]*")
_UNIT = re.compile(r"\s*[(\[]?(|[-:]+|dbm?|m|m?s|deg(rees)?|°|utc|%|text|units?)[)\]]?\s*", re.IGNORECASE)
_COMMENT = re.compile(r"#(?![A-Z/0]+[!?]$|N/A$)")  # but not a spreadsheet's error, such as #REF!
_DATA_START = re.compile(r"\s*[-\u2212]?\d")

Row = list[str]
NumberedRows = Iterator[tuple[int, Row]]


@dataclass
class Table:
    header: Row
    header_line: int
    delimiter: str  # empty for a sheet
    rows_after: Callable[[int], NumberedRows]  # every row below a line, as it was saved
    lines: Callable[[], Iterator[str]] | None = None  # the text below the header, where there is text
    frames_part_by_place: bool = False  # two places at one time are two frames

    def rows(self, skipped_lines: int = 0) -> NumberedRows:
        """The line number and cells of each row with data, as wide as the header."""
        header, width = self.header, len(self.header)
        for line, row in self.rows_after(self.header_line + skipped_lines):
            if row == header:  # joined files repeat their header
                continue
            if len(row) != width or not row[0].strip() or row[0][0] == "#":
                if _is_remark(row, width):
                    continue
                if any(map(str.strip, row[width:])):
                    raise InputError(
                        f"line {line} has {len(row)} cells under {width} headers; "
                        f"put quotes round any cell that holds '{self.delimiter}'"
                    )
                row = row[:width] + [""] * (width - len(row))
            yield line, row

    def sample(self) -> list[Row]:
        """The first rows, which show what each column holds."""
        count = min(max(_SAMPLE_CELLS // len(self.header), 20), _SAMPLE_ROWS)
        return [row for _, row in islice(self.rows(), count)]


def _is_remark(row: Row, width: int) -> bool:
    """Whether a row is empty, a comment, or a line of words such as a footer."""
    if _COMMENT.match(row[0]) and not any(row[width // 2 + 1 :]):
        return True
    return not any(map(str.strip, row)) or (len(row) == 1 and not _DATA_START.match(row[0]))


class Header(NamedTuple):
    score: int  # higher for a header than for a title above it or the data below it
    cells: Row
    last_line: int


def find_header(top: Iterable[tuple[int, Row]]) -> Header:
    """The likeliest header among a table's first rows, with any row of units under it."""
    best, just_found = Header(0, [], 0), False
    for line, row in top:
        starts = {cell[:_EXAMINED_CHARACTERS] for cell in row}
        names = [cell for cell in starts if not _NOT_A_NAME.fullmatch(cell)] if len(row) > 1 else []
        score = len(names) + 3 * len({role_of(name) for name in names} - {None})
        if just_found and any(row) and all(map(_UNIT.fullmatch, starts)):
            best, just_found = best._replace(last_line=line), False
        elif just_found := score > best.score:
            best = Header(score, row, line)
    return best


def text_table(reopen: Callable[[], BinaryIO], errors: str = "strict") -> Table:
    """The table in a file of delimited text, which `reopen` opens at its start for each pass."""
    top = list(islice(_lines(reopen, errors), HEADER_SEARCH_ROWS))
    # Titles have spaces, so those part columns only as a last resort.
    marks = [mark for mark in _DELIMITERS if any(mark in line for line in top)] or [" "]
    headers = {mark: find_header(_split(iter(top), mark, strict=False)) for mark in marks}
    delimiter = max(marks, key=lambda mark: headers[mark].score)
    score, header, header_line = headers[delimiter]
    if not score:
        raise InputError("it holds no message that radiofix knows, and no header row that names columns")

    return _delimited(header, header_line, delimiter, partial(_lines, reopen, errors))


def csv_table(header: Row, reopen: Callable[[], Iterator[str]]) -> Table:
    """A table whose header is known, and whose rows `reopen` gives as lines of CSV."""
    return _delimited(header, 0, ",", reopen)


def _delimited(header: Row, header_line: int, delimiter: str, reopen: Callable[[], Iterator[str]]) -> Table:
    def lines(after: int = header_line) -> Iterator[str]:
        return islice(reopen(), after, None)

    return Table(header, header_line, delimiter, lambda after: _split(lines(after), delimiter, after), lines)


def _lines(reopen: Callable[[], BinaryIO], errors: str) -> Iterator[str]:
    with io.TextIOWrapper(reopen(), "utf-8-sig", errors, newline="") as text:
        while line := text.readline(MAX_LINE):
            if len(line) == MAX_LINE:
                raise InputError(f"a line is longer than {MAX_LINE:,} characters; is this a table?")
            yield line


def _split(lines: Iterator[str], delimiter: str, line: int = 0, strict: bool = True) -> NumberedRows:
    for text in lines:
        line += 1
        if '"' not in text and delimiter != " ":  # twice as fast as the csv module
            yield line, text.rstrip("\r\n").split(delimiter)
            continue
        reader = csv.reader(chain([text], lines), delimiter=delimiter, skipinitialspace=True)
        try:
            row = next(reader)
        except csv.Error as error:
            if not strict:
                return
            raise InputError(f"line {line}: {error}; look for a quote that is never closed") from None
        if strict and reader.line_num > 1 and row[-1].endswith(("\n", "\r")) and delimiter in row[-1]:
            raise InputError(f"line {line} opens a quote that is never closed; close or remove it")
        line += reader.line_num - 1
        yield line, row or [""]
