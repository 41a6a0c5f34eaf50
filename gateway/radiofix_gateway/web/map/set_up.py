"""The page's changes to the layout."""

from typing import Annotated

import msgspec
from aiohttp import web
from msgspec.structs import replace

from radiofix_edge.errors import InputError
from radiofix_edge.limits import MAX_NAME_LENGTH
from radiofix_gateway.layout.store import MAX_PICTURE_BYTES, Plan
from radiofix_gateway.web.backend import Backend
from radiofix_gateway.web.bodies import json_response, read_body, read_json
from radiofix_gateway.web.map.live import LiveMap
from radiofix_gateway.web.places import Place, plain_floor, required_name


class _Receiver(msgspec.Struct):
    receiver: str
    place: Place | None


class _Name(msgspec.Struct):
    device: str
    name: Annotated[str, msgspec.Meta(max_length=MAX_NAME_LENGTH)]


class SetUp:
    def __init__(self, backend: Backend, live: LiveMap) -> None:
        self._pipeline, self._live, self._store = backend.pipeline, live, backend.pipeline.layout

    async def put_plan(self, request: web.Request) -> web.Response:
        """The body is the picture, and the query's `plan` has the rest."""
        try:
            plan = msgspec.json.decode(request.query.get("plan", ""), type=Plan)
        except (ValueError, RecursionError) as error:
            raise InputError(f"the plan's place cannot be read: {error}") from error
        picture = await read_body(request, MAX_PICTURE_BYTES)
        self._store.set_plan(replace(plan, floor=plain_floor(plan.floor)), picture)
        return self._done()

    async def delete_plan(self, request: web.Request) -> web.Response:
        self._store.remove_plan(request.query.get("floor"))
        return self._done()

    async def place_receiver(self, request: web.Request) -> web.Response:
        given = await read_json(request, _Receiver)
        name, place = required_name(given.receiver, "receiver"), given.place.truth() if given.place else None
        if collector := self._pipeline.collector:  # where training finds it
            await collector.call(lambda store: store.receivers.set(name, place))
        self._store.set_receiver(name, place)
        return self._done()

    async def name_device(self, request: web.Request) -> web.Response:
        given = await read_json(request, _Name)
        device = required_name(given.device, "device")
        self._pipeline.rename(device, given.name.strip() or None)
        self._live.board.rename(device, self._pipeline.own_name(device))
        return self._done()

    def _done(self) -> web.Response:
        if collector := self._pipeline.collector:
            collector.sampler.placed = self._store.layout.receivers_on_one_floor
        return json_response({})
