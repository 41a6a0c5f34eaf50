"""A table of where the receivers stand."""

from collections.abc import Callable

from radiofix_edge.errors import InputError
from radiofix_edge.files.options import ReadOptions
from radiofix_edge.files.tables.cells import Cells, name_in
from radiofix_edge.files.tables.columns import name_columns, role_of, unquote
from radiofix_edge.files.tables.table import Table
from radiofix_edge.frame import Truth
from radiofix_edge.names import name_key

_NAME_HEADERS = ("name", "id", "eui")  # where no column is called receiver, gateway or the like
_COLUMNS = "it needs the columns receiver, latitude and longitude, or receiver, x and y"


def receiver_places(table: Table, note: Callable[[str], None]) -> dict[str, Truth]:
    """By `name_key`. A row without a place is passed over."""
    columns, headers = name_columns(table.header, ReadOptions()), list(enumerate(table.header))
    named = [index for index, header in headers if role_of(header) == "receiver"]
    named += [index for index, header in headers if unquote(header).lower() in _NAME_HEADERS]
    if not (named and columns.roles.keys() & {"latitude", "x"}):
        raise InputError(_COLUMNS)
    cells, places = Cells(table, columns, table.sample(), ReadOptions()), dict[str, Truth]()
    for line, row in table.rows():
        try:
            name, place = name_in(row[named[0]]), cells.truth(row)
        except InputError as error:
            raise InputError(f"line {line}, {error}") from None
        if place and not name:
            raise InputError(f"line {line}: the place has no receiver; name it, or remove the row")
        if place and name and places.setdefault(name_key(name), place) != place:
            raise InputError(f"line {line}: {name!r} has a second place; keep one")
    if not places:
        raise InputError(f"no row has a place; {_COLUMNS}")
    note(f"the places of {len(places):,} receivers")
    return places
