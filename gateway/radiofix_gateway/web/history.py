"""`GET /history.geojson`, `.csv` and `.gpx`: where devices have been."""

import io
import math
import re
import sqlite3
from collections.abc import Callable
from http import HTTPStatus
from itertools import islice

from aiohttp import web

from radiofix_edge.errors import InputError, SettingsError
from radiofix_edge.outputs.writers import write_positions
from radiofix_edge.times import parse_time
from radiofix_gateway.background import Result
from radiofix_gateway.history.store import HistoryStore
from radiofix_gateway.web.backend import Backend
from radiofix_gateway.web.bodies import RefusedError

MAX_POSITIONS = 100_000  # in one reply; a day of one a second is fewer
_TYPES = {"geojson": "application/geo+json", "csv": "text/csv", "gpx": "application/gpx+xml"}


async def history(backend: Backend, request: web.Request) -> web.Response:
    form, device, period = request.match_info["form"], request.query.get("device") or None, period_of(request)

    def document(store: HistoryStore) -> bytes:
        file, positions = io.BytesIO(), store.positions(device, *period, MAX_POSITIONS + 1)
        try:
            write_positions(file, form, islice(positions, MAX_POSITIONS))
        except SettingsError as error:
            raise InputError(str(error)) from error
        if next(positions, None):
            cure = "name a device or a shorter period, or use radiofix history"
            raise RefusedError(
                HTTPStatus.BAD_REQUEST, "tooMany", f"Over {MAX_POSITIONS:,} positions: {cure}."
            )
        return file.getvalue()

    return web.Response(body=await read_history(backend, document), content_type=_TYPES[form])


async def read_history(backend: Backend, reading: Callable[[HistoryStore], Result]) -> Result:
    if backend.history is None:
        raise RefusedError(HTTPStatus.NOT_FOUND, "notFound", "The service runs with --history 0.")
    try:
        return await backend.history.read(reading)
    except sqlite3.DatabaseError as error:
        raise RefusedError(HTTPStatus.SERVICE_UNAVAILABLE, "noHistory", f"The history: {error}.") from error


def period_of(request: web.Request) -> tuple[float, float]:
    return _moment(request, "since", -math.inf), _moment(request, "before", math.inf)


def _moment(request: web.Request, key: str, default: float) -> float:
    # A query turns the + of an offset into a space.
    text = re.sub(r"(?<=:\d\d) (?=\d\d:?\d\d$)", "+", request.query.get(key, "").strip())
    return parse_time(text) if text else default
