"""The page's survey: who is being heard, the legs of an outing, and the coverage so far."""

import asyncio
import logging
import time
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
from aiohttp import web

from radiofix_edge.errors import InputError
from radiofix_gateway.survey.errors import SurveyError
from radiofix_gateway.survey.legs import ENOUGH, MAX_LEGS, Leg, Outing, Outings, Work
from radiofix_gateway.web.backend import Backend
from radiofix_gateway.web.bodies import json_response, read_json
from radiofix_gateway.web.map.board import strongest
from radiofix_gateway.web.map.heard import Heard, Hearing
from radiofix_gateway.web.map.scene import Scene, floor_index
from radiofix_gateway.web.places import Place, required_name

if TYPE_CHECKING:
    from radiofix_gateway.survey.spots import Spots
    from radiofix_gateway.survey.store import SurveyStore

log = logging.getLogger(__name__)

_SETTLE_INTERVAL = 2.0  # seconds, for frames that arrive after their leg

_Time = Annotated[float, msgspec.Meta(ge=0, le=1e11)]


class _Leg(msgspec.Struct):
    id: Annotated[str, msgspec.Meta(max_length=64)]
    version: int
    start: Place
    starts: _Time
    ends: _Time
    end: Place | None = None

    def checked(self) -> Leg:
        start, end = self.start.truth(), self.end.truth() if self.end else None
        if end and (end.floor, end.x is None) != (start.floor, start.x is None):
            raise InputError("a walk must stay on one floor, and in one kind of coordinates")
        return Leg(self.id, self.version, start, self.starts, self.ends, end)


class _Legs(msgspec.Struct):
    device: str
    legs: Annotated[list[_Leg], msgspec.Meta(max_length=MAX_LEGS)] = []


class Surveying:
    def __init__(self, backend: Backend, scene: Scene, heard: Heard) -> None:
        self._backend, self._scene, self._heard = backend, scene, heard
        self.outings = Outings()
        self._spots: Spots | None = None
        self._settling, self._reading = asyncio.Lock(), asyncio.Lock()

    async def heard(self, request: web.Request) -> web.Response:
        return json_response([self._describe(each) for each in reversed(self._heard.devices.values())])

    async def put_legs(self, request: web.Request) -> web.Response:
        """Answers once the database has them. The page asks every second, with or without legs."""
        self._backend.collector()
        given = await read_json(request, _Legs)
        device, now = required_name(given.device, "device"), time.time()
        outing = self.outings.of(device, now)
        outing.tell([leg.checked() for leg in given.legs], now)
        await asyncio.shield(self._settle(outing))
        hearing = self._heard.devices.get(device.casefold())
        counts = outing.counts(leg.id for leg in given.legs)
        return json_response(
            {
                "counts": counts,
                "enough": ENOUGH,
                "heard": hearing and self._describe(hearing),
                "since": outing.since,
            }
        )

    async def coverage(self, request: web.Request) -> web.Response:
        collector, view, floors = self._backend.collector(), self._scene.view, self._scene.floors
        from radiofix_gateway.survey.spots import Spots  # it needs SQLAlchemy, which only --db loads

        async def read() -> Any:
            async with self._reading:
                self._spots = self._spots or Spots()
                return await collector.read(self._spots.read)

        frames, spots = await asyncio.shield(read())
        shown = [
            [*place, floor_index(truth.floor, floors), count]
            for truth, count in spots
            if (place := view.of_place(truth))
        ]
        return json_response({"frames": frames, "spots": shown})

    async def run(self) -> None:
        while True:
            await asyncio.sleep(_SETTLE_INTERVAL)
            for outing in self.outings.current(time.time()):
                try:
                    await self._settle(outing)
                except SurveyError as error:
                    log.error("cannot store a survey's marks, trying again: cause=%s", error)

    async def _settle(self, outing: Outing) -> None:
        async with self._settling:
            work, has_failed = outing.work(), True
            try:
                if any(each.add or each.remove for each in work):
                    added = await self._backend.collector().call(lambda store: _carry_out(work, store))
                    self._backend.counters.stored += added
                has_failed = False
            finally:
                outing.done(work, has_failed)

    def _describe(self, hearing: Hearing) -> dict[str, Any]:
        frame, arrived = hearing
        return {
            "device": frame.device,
            "name": self._backend.pipeline.own_name(frame.device or "") or frame.name,
            "age": max(time.time() - arrived, 0),
            "readings": strongest(frame.readings),
            "hasTruth": frame.truth is not None,
            "place": frame.truth and self._scene.view.of_place(frame.truth),
        }


def _carry_out(work: list[Work], store: "SurveyStore") -> int:
    if removed := [frame for each in work for frame in each.remove]:
        store.remove(removed)
    return store.add((frame, 0.0) for each in work for frame in each.add)
