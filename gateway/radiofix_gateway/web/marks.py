"""`POST /marks`: says where a device is for the next seconds."""

from typing import Annotated

import msgspec
from aiohttp import web

from radiofix_edge.limits import MAX_MARK_SECONDS
from radiofix_gateway.web.backend import Backend
from radiofix_gateway.web.bodies import json_response, read_json
from radiofix_gateway.web.places import Place, required_name


class _Mark(Place):
    device: str
    seconds: Annotated[float, msgspec.Meta(gt=0, le=MAX_MARK_SECONDS)]


async def post_mark(backend: Backend, request: web.Request) -> web.Response:
    collector, mark = backend.collector(), await read_json(request, _Mark)
    device, truth = required_name(mark.device, "device"), mark.truth()
    number = await collector.call(lambda store: store.marks.start(device, truth, mark.seconds))
    return json_response({"id": number})
