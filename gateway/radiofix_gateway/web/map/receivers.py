"""The receivers that the page lists and draws: the model's, those being heard, and those placed by hand."""

from typing import Any

from aiohttp import web

from radiofix_edge.locator.health import ReceiverHealth
from radiofix_edge.names import name_key
from radiofix_gateway.web.backend import Backend
from radiofix_gateway.web.bodies import json_response
from radiofix_gateway.web.map.heard import Heard
from radiofix_gateway.web.map.scene import Scene, floor_index


async def receivers(backend: Backend, scene: Scene, heard: Heard, request: web.Request) -> web.Response:
    locator, view, floors = backend.pipeline.locator, scene.view, scene.floors
    health = locator.receiver_health() if locator else ReceiverHealth()
    surveyed = (
        {name_key(each.name): each for each in locator.model.manifest.inputs.receivers} if locator else {}
    )
    live = {name_key(name): reading for name, reading in heard.receivers.items()}
    own = backend.pipeline.layout.layout.receivers

    def describe(key: str) -> dict[str, Any]:
        known, reading = surveyed.get(key), live.get(key)
        name = known.name if known else reading.receiver if reading else key
        change, stated = health.changes.get(name), known.place if known and not known.distrusted else None
        places = own.get(key), reading if change or not (known and known.place) else None, stated
        source = next((each for each in places if each and view.of_place(each)), None)
        is_new = locator is not None and not locator.knows(name)
        return {
            "name": name,
            "place": source and view.of_place(source),
            "floor": floor_index(getattr(source, "floor", None), floors),
            "own": key in own,
            "state": change.kind if change else "new" if is_new else "ok",
            "text": change.text if change else "not in the model" if is_new else "",
        }

    return json_response([describe(key) for key in {**own, **surveyed, **live}])
