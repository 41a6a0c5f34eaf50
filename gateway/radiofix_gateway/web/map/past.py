"""One device's track and events over a period, for the page."""

import math
from collections import deque
from typing import Any

from aiohttp import web

from radiofix_edge.answer import Position
from radiofix_gateway.history.store import HistoryStore
from radiofix_gateway.web.backend import Backend
from radiofix_gateway.web.bodies import json_response
from radiofix_gateway.web.history import period_of, read_history
from radiofix_gateway.web.map.scene import Scene, floor_index
from radiofix_gateway.web.places import required_name

MAX_STEPS, MAX_EVENTS = 4000, 500


async def past(backend: Backend, scene: Scene, request: web.Request) -> web.Response:
    device, period = required_name(request.query.get("device", ""), "device"), period_of(request)
    view, floors = scene.view, scene.floors

    def read(store: HistoryStore) -> dict[str, Any]:
        kept: list[Position] = []
        count, every, last = 0, 1, None
        for count, last in enumerate(store.positions(device, *period), 1):
            if (count - 1) % every == 0:
                kept.append(last)
            if len(kept) > MAX_STEPS:
                kept, every = kept[::2], 2 * every
        kept += [last] if last and kept[-1] is not last else []
        # A tag that reports seldom, or has fallen silent, was last seen before the period.
        kept = kept or [*deque(store.positions(device, -math.inf, period[0]), 1)]
        steps = [
            {"position": each, "place": view.of_place(each), "floor": floor_index(each.floor, floors)}
            for each in kept
        ]
        events = deque(store.events_of(device, *period), MAX_EVENTS)
        return {"count": count, "steps": steps, "events": [*events]}

    return json_response(await read_history(backend, read))
