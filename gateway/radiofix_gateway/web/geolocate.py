"""`POST /v1/geolocate`: a phone asks where it is, as it would ask Ichnaea."""

import time
from http import HTTPStatus

from aiohttp import web

from radiofix_edge.answer import Position
from radiofix_edge.errors import InputError
from radiofix_edge.frame import Frame
from radiofix_edge.messages.decoder import decode_as
from radiofix_edge.messages.fields import optional_name
from radiofix_edge.messages.geolocate import decode_request
from radiofix_gateway.web.backend import Backend
from radiofix_gateway.web.bodies import RefusedError, json_response, read_body

_NO_ORIGIN = "The site was surveyed in metres and has no latitude or longitude: train it with --origin."


async def geolocate(backend: Backend, request: web.Request) -> web.Response:
    try:
        [scan] = decode_as(decode_request, await read_body(request) or b"{}")
        now = time.time()
        frame = Frame(scan.frame.readings, optional_name(request.query.get("device")), now)
    except (InputError, RefusedError):
        backend.counters.rejected += 1
        raise
    if backend.pipeline.collector:
        backend.pipeline.collector.add([(frame, now)])  # kept only under a mark
    if backend.pipeline.locator is None:
        raise RefusedError(HTTPStatus.SERVICE_UNAVAILABLE, "noModel", "The service has no model yet.")
    fix = backend.pipeline.ask(frame).message
    if not isinstance(fix, Position):
        raise RefusedError(HTTPStatus.NOT_FOUND, "notFound", "Not found", "geolocation")
    if fix.latitude is None:
        raise RefusedError(HTTPStatus.NOT_IMPLEMENTED, "noOrigin", _NO_ORIGIN, "geolocation")
    return json_response({"location": {"lat": fix.latitude, "lng": fix.longitude}, "accuracy": fix.radius95})
