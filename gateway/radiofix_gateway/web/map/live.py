"""The devices on the map, and the current positions as GeoJSON."""

import time
from collections.abc import Sequence
from typing import Any

import msgspec
from aiohttp import web

from radiofix_edge.answer import Position
from radiofix_edge.outputs.geojson import feature
from radiofix_edge.site import Site
from radiofix_gateway.outlets.record import Record
from radiofix_gateway.web.backend import Backend
from radiofix_gateway.web.bodies import json_response, read_query
from radiofix_gateway.web.map.board import Board, Shown
from radiofix_gateway.web.map.scene import Scene
from radiofix_gateway.web.map.view import View, view_of

DEVICES_PER_REPLY = 250  # so that one reply holds up the frames for a millisecond or two


class _Cursor(msgspec.Struct):
    """What a page has already."""

    since: int = 0
    events: int = -1
    trails: bool = False  # once it has them, it lengthens them itself
    selected: str = ""


class LiveMap:
    def __init__(self, backend: Backend, scene: Scene) -> None:
        self._backend, self._pipeline, self._scene = backend, backend.pipeline, scene
        self.board = Board()
        self._view: View | None = None  # of the positions, which the scene may not share

    def show(self, records: Sequence[Record]) -> tuple[()]:
        """The map's outlet."""
        view = self._follow_site()
        self.board.add(records, view)
        return ()

    def restore(self, latest: Sequence[tuple[float, Position]]) -> None:
        """Each device's last position from before a restart, with its time."""
        if self._pipeline.site is None and latest and (last := latest[-1][1]).latitude is not None:
            self._pipeline.site = Site(planar=False, origin=(last.latitude, last.longitude or 0.0))
        if view := self._follow_site():
            for sent, position in latest:
                self.board.restore(position, sent, view)

    def forget(self, device: str) -> None:
        if self.board.forget(device):
            self._scene.renew()

    def _follow_site(self) -> View | None:
        site = self._pipeline.site
        if site and not (self._view and self._view.site is site):
            view = view_of(site, bool(self._backend.settings.tiles))
            if self._view and view.geographic != self._view.geographic:
                self.board.devices.clear()
            self._view = view
        return self._view

    async def positions(self, request: web.Request) -> web.Response:
        features, now, keeper = [], time.time(), self._pipeline.zones
        for device in self.board.devices.values():
            features.append(feature(device.position))
            properties, name = features[-1]["properties"], device.position.device
            properties["age"] = max(round(now - device.sent, 1), 0.0)
            properties["silent"] = keeper.is_silent(name)
            if keeper.has_file:
                properties["zones"] = keeper.inside(name)
        response = json_response({"type": "FeatureCollection", "features": features})
        response.content_type = "application/geo+json"
        return response

    async def news(self, request: web.Request) -> web.Response:
        cursor, view = read_query(request, _Cursor), self._follow_site()
        is_drawn = view is not None and view.geographic == self._scene.view.geographic
        board, keeper, now = self.board, self._pipeline.zones, time.time()
        changed = board.since(cursor.since)
        sent = changed[:DEVICES_PER_REPLY]
        selected = board.devices.get(cursor.selected.casefold())
        status = self._backend.status()
        reply = {
            "edition": self._scene.edition,
            "since": sent[-1].change if sent else cursor.since,
            "more": len(changed) > len(sent),
            "devices": [self._describe(device, now, cursor.trails, is_drawn) for device in sent],
            "selected": _details(selected, is_drawn) if selected else None,
            "status": status,
            "now": now,
            "noFixes": [
                {"device": device, "reason": reason, "age": max(now - sent, 0), "times": times}
                for (device, reason), (sent, times) in reversed(board.no_fixes.items())
            ],
        }
        if cursor.events != status.zone_events:
            reply |= {"events": list(reversed(keeper.recent)), "silent": keeper.silent()}
            reply["unplaced"] = [{"device": each.device, "name": each.name} for each in keeper.unplaced()]
        return json_response(reply)

    def _describe(self, device: Shown, now: float, with_trail: bool, is_drawn: bool) -> dict[str, Any]:
        position, keeper = device.position, self._pipeline.zones
        return {
            "position": position,
            "trail": device.trail[0 if with_trail else -2 :].tolist() if is_drawn else [],
            "age": max(round(now - device.sent, 1), 0.0),
            "zones": keeper.inside(position.device),
        }


def _details(device: Shown, is_drawn: bool) -> dict[str, Any]:
    belief = device.belief.unpack()
    places = device.view.of_metres(belief.points)
    return {
        "device": device.position.device,
        "change": device.change,
        "blobs": _with_columns(places, belief.floors.tolist(), belief.weights.tolist()) if is_drawn else [],
        "blur": float(belief.blur),
        "readings": device.readings,
        "readingCount": device.reading_count,
    }


def _with_columns(places: list[list[float]], *columns: list[float]) -> list[list[float]]:
    return [[*place, *values] for place, *values in zip(places, *columns, strict=True)]
