"""`GET /history.geojson`: where devices have been."""

import math
import re
import sqlite3
from http import HTTPStatus

import msgspec
from aiohttp import web

from radiofix_edge.outputs.geojson import feature
from radiofix_edge.times import parse_time
from radiofix_gateway.history.store import HistoryStore
from radiofix_gateway.web.backend import Backend
from radiofix_gateway.web.bodies import RefusedError

MAX_POSITIONS = 100_000  # in one reply; a day of one a second is fewer


async def history(backend: Backend, request: web.Request) -> web.Response:
    if backend.history is None:
        raise RefusedError(HTTPStatus.NOT_FOUND, "notFound", "The service runs with --history 0.")
    device = request.query.get("device") or None
    since, before = _moment(request, "since", -math.inf), _moment(request, "before", math.inf)

    def features(store: HistoryStore) -> list[bytes]:
        found = store.positions(device, since, before, MAX_POSITIONS + 1)
        return [msgspec.json.encode(feature(position)) for position in found]

    try:
        found = await backend.history.read(features)
    except sqlite3.DatabaseError as error:
        raise RefusedError(HTTPStatus.SERVICE_UNAVAILABLE, "noHistory", f"The history: {error}.") from error
    if len(found) > MAX_POSITIONS:
        cure = "name a device or a shorter period, or use radiofix history"
        raise RefusedError(HTTPStatus.BAD_REQUEST, "tooMany", f"Over {MAX_POSITIONS:,} positions: {cure}.")
    body = b'{"type":"FeatureCollection","features":[%b]}' % b",".join(found)
    return web.Response(body=body, content_type="application/geo+json")


def _moment(request: web.Request, key: str, default: float) -> float:
    # A query turns the + of an offset into a space.
    text = re.sub(r"(?<=:\d\d) (?=\d\d:?\d\d$)", "+", request.query.get(key, "").strip())
    return parse_time(text) if text else default
