"""Writing CSV that a spreadsheet opens safely, and reading its text cells back."""

import codecs
import csv
import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from types import SimpleNamespace
from typing import BinaryIO

from radiofix_edge.files.tables.columns import unquote
from radiofix_edge.files.tables.numbers import is_missing

_TEXT_MARK = "'"
# What a spreadsheet would run as a formula, or turn into a number, a date or a truth value.
_NOT_KEPT_AS_TEXT = re.compile(
    r"\W.*|\d[\d.,]*(e[-+]?\d+|%)?|\d+([-/: ]\w+){1,2}|true|false|inf(inity)?"
    r"|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[-/ ]?\d+",
    re.IGNORECASE | re.DOTALL,
)
_INNER_FORMULA = re.compile(r"""(?<=[;\t\r\n])(?=[\s"]*[-=+@'])""")  # where ; parts columns, it starts a cell
_INNER_MARK = re.compile(r"(?<=[;\t\r\n])'")

Rows = Iterable[Iterable[object]]


def start_table(file: BinaryIO, header: Iterable[str]) -> Callable[[Rows], None]:
    """Write the header, and give the function that writes rows. Pass users' text through `text_cell`."""
    file.write(codecs.BOM_UTF8)  # without the mark, Excel garbles accents
    # Lines end in LF, but only with its own CRLF does Python 3.11 quote a cell that holds a CR.
    writer = csv.writer(SimpleNamespace(write=lambda line: file.write(f"{line[:-2]}\n".encode())))
    writer.writerow(header)
    return writer.writerows


@lru_cache(8192)
def text_cell(text: str) -> str:
    needs_mark = _NOT_KEPT_AS_TEXT.fullmatch(text) or is_missing(text) or unquote(text) != text
    return _TEXT_MARK * bool(needs_mark) + _INNER_FORMULA.sub(_TEXT_MARK, text)


@lru_cache(8192)
def text_in(cell: str) -> str | None:
    text = _INNER_MARK.sub("", cell)
    return text[1:] if text.startswith(_TEXT_MARK) else unquote(text) or None
