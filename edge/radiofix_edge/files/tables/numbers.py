"""Numbers as people and spreadsheets spell them."""

import math
import re
from collections.abc import Iterable

from radiofix_edge.files.tables.columns import unquote

_MISSING = frozenset(["", "-", "--", "—", "?", "na", "n/a", "#n/a", "nan", "null", "none", "nil", "\\n"])
_TIDY = str.maketrans("\u2212\u2013", "--", " \u00a0\u202f\u2009'\u2019")
_UNIT = re.compile(r"(dbm?|m|°)$")
_SURE_DECIMAL_COMMA = re.compile(r"[-\u2212]?(\d+,(\d{1,2}|\d{4,})|(0|\d{4,}|\d+(\.\d{3})+),\d+)")
_SURE_DECIMAL_POINT = re.compile(r"[-\u2212]?[\d,]+\.(\d{1,2}|\d{4,})")
_GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+([.,]\d*)?") for mark in ".,"}


def is_missing(cell: str) -> bool:
    return unquote(cell).lower() in _MISSING


class Numbers:
    """Reads one table's numbers, with the decimal mark that its first rows show."""

    def __init__(self, cells: Iterable[str], delimiter: str) -> None:
        marked = [cell.strip() for cell in cells if "," in cell or "." in cell]
        self._mark: str | None = None
        if any(map(_SURE_DECIMAL_POINT.fullmatch, marked)):
            self._mark = "."
        elif any(map(_SURE_DECIMAL_COMMA.fullmatch, marked)) or (
            delimiter == ";" and not any("." in cell for cell in marked)
        ):
            self._mark = ","

    def read(self, cell: str) -> float | None:
        """The number in a cell, or None for an empty one. Anything else is a ValueError."""
        if self._mark != ",":
            try:
                if math.isfinite(number := float(cell)):
                    return number
            except ValueError:
                pass
        if is_missing(cell):
            return None
        text = self._with_decimal_point(_UNIT.sub("", unquote(cell).lower().translate(_TIDY)))
        try:
            if math.isfinite(number := float(text)):
                return number
        except ValueError:
            pass
        raise ValueError("is not a number; correct or empty the cell")

    def _with_decimal_point(self, text: str) -> str:
        grouping = "." if self._mark == "," else ","
        if _GROUPED[grouping].fullmatch(text):
            if self._mark is None and text.count(",") == 1 and "." not in text:
                raise ValueError("may hold a decimal comma or thousands; save it with a decimal point")
            text = text.replace(grouping, "")
        return text.replace(",", ".")
