"""`POST /v2/geosubmit`: a phone hands in surveyed scans, as it would to Ichnaea."""

import logging
import time
from http import HTTPStatus

import msgspec
from aiohttp import web

from radiofix_edge.errors import InputError
from radiofix_edge.messages.decoder import decode_as
from radiofix_edge.messages.fields import optional_name
from radiofix_edge.messages.geolocate import decode_submission
from radiofix_gateway.survey.errors import SurveyError
from radiofix_gateway.web.backend import Backend
from radiofix_gateway.web.bodies import RefusedError, json_response, read_body

log = logging.getLogger(__name__)


async def geosubmit(backend: Backend, request: web.Request) -> web.Response:
    collector = backend.collector()
    try:
        scans = decode_as(decode_submission, await read_body(request))
        device = optional_name(request.query.get("device"))
    except (InputError, RefusedError):
        backend.counters.rejected += 1
        raise
    frames = (msgspec.structs.replace(scan.frame, device=device) for scan in scans if scan.frame.readings)
    now = time.time()
    try:
        # A phone uploads late, so a mark goes by the time of the scan.
        await collector.submit([(frame, frame.time or now) for frame in frames])
    except SurveyError as error:
        log.error("submission refused, for the phone to send again: cause=%s", error)
        raise RefusedError(
            HTTPStatus.SERVICE_UNAVAILABLE, "serviceUnavailable", "Service unavailable"
        ) from None
    return json_response({})
