"""The map's routes, and the current positions as GeoJSON."""

import secrets
import time
from collections.abc import Sequence
from http import HTTPStatus
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from aiohttp import web

from radiofix_edge.answer import Position
from radiofix_edge.locator.centroid import MODEL_ID
from radiofix_edge.outputs.geojson import feature
from radiofix_edge.site import Site
from radiofix_edge.zones.zones import Zones
from radiofix_gateway.outlets.record import Record
from radiofix_gateway.web.backend import Backend
from radiofix_gateway.web.bodies import RefusedError, json_response
from radiofix_gateway.web.map.backdrop import IMAGE_TYPES, check_plans, describe_plans, tile_origin
from radiofix_gateway.web.map.board import MAX_DEVICES, TRAIL_POINTS, Board, Shown
from radiofix_gateway.web.map.view import View, view_of

DEVICES_PER_REPLY = 250  # so that one reply holds up the frames for a millisecond or two

_PAGE = Path(__file__).with_name("page")
_PLAN_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; sandbox"  # an SVG may hold scripts
)


class _Cursor(msgspec.Struct):
    """What a page has already."""

    since: int = 0
    events: int = -1
    trails: bool = False  # once it has them, it lengthens them itself
    selected: str = ""


class LiveMap:
    def __init__(self, backend: Backend) -> None:
        self._backend, self._pipeline, self._settings = backend, backend.pipeline, backend.settings
        tiles = tile_origin(self._settings.tiles) if self._settings.tiles else ""
        self._policy = f"default-src 'self'; img-src 'self' data: {tiles}; frame-ancestors 'none'"
        self.board = Board()
        self._view: View | None = None
        self._drawn: tuple[object, Zones | None] = None, None
        self._edition = secrets.token_hex(4)  # a page that sees another one starts afresh
        view = self._follow_site()
        check_plans(self._settings.floor_plan, view.site if view else None)

    @property
    def routes(self) -> list[web.AbstractRouteDef]:
        return [
            web.get("/", self._page),
            web.get("/positions.geojson", self._positions),
            web.get("/map/site", self._site),
            web.get("/map/live", self._live),
            web.get(r"/map/plans/{number:[0-9]{1,4}}", self._plan),
            web.static("/map/page", _PAGE),
        ]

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

    def forget(self, device: str) -> tuple[()]:
        if self.board.forget(device):
            self._edition = secrets.token_hex(4)
        return ()

    def _follow_site(self) -> View | None:
        locator, keeper = self._pipeline.locator, self._pipeline.zones
        site = self._pipeline.site
        drawn = locator.model.id if locator else site and MODEL_ID, keeper.zones
        if site and drawn != self._drawn:
            view = view_of(site, bool(self._settings.tiles))
            if self._view and view.geographic != self._view.geographic:
                self.board.devices.clear()
            self._view, self._drawn, self._edition = view, drawn, secrets.token_hex(4)
        return self._view

    async def _page(self, request: web.Request) -> web.FileResponse:
        return web.FileResponse(_PAGE / "index.html", headers={"Content-Security-Policy": self._policy})

    async def _plan(self, request: web.Request) -> web.FileResponse:
        number, plans = int(request.match_info["number"]), self._settings.floor_plan
        if number >= len(plans):
            raise web.HTTPNotFound
        image = plans[number].image
        headers = {"Content-Type": IMAGE_TYPES[image.suffix.lower()], "Content-Security-Policy": _PLAN_POLICY}
        return web.FileResponse(image, headers=headers)

    async def _positions(self, request: web.Request) -> web.Response:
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

    async def _site(self, request: web.Request) -> web.Response:
        view, settings, keeper = self._follow_site(), self._settings, self._pipeline.zones
        site: dict[str, Any] = {
            "edition": self._edition,
            "name": self._backend.name,
            "maxDevices": MAX_DEVICES,
            "trailPoints": TRAIL_POINTS,
            "geographic": False,
            "floors": [],
            "survey": [],
            "zones": [],
            "plans": [],
        }
        if view:
            anchors, centre = np.zeros((0, 4), np.float32), (0.0, 0.0)
            if locator := self._pipeline.locator:
                anchors, centre = locator.model.tables.anchors, locator.model.manifest.centre
            places = view.of_metres(anchors[:, :2] + np.array(centre))
            areas = keeper.zones.areas if keeper.zones else []
            site |= {
                "geographic": view.geographic,
                "floors": view.site.floors,
                "centre": view.of_metres(np.array([centre]))[0],
                "survey": _with_columns(places, anchors[:, 3].astype(int).tolist()),
                "zones": [
                    {"name": name, "floor": floor, "rings": [view.of_metres(ring) for ring in rings]}
                    for name, floor, rings in areas
                ],
                "plans": describe_plans(settings.floor_plan, view),
                "tiles": settings.tiles if view.geographic else None,
                "tilesCredit": settings.tiles_credit,
            }
        return json_response(site)

    async def _live(self, request: web.Request) -> web.Response:
        try:
            cursor = msgspec.convert(dict(request.query), _Cursor, strict=False)
        except msgspec.ValidationError as error:
            raise RefusedError(HTTPStatus.BAD_REQUEST, "parseError", str(error)) from error
        self._follow_site()
        board, keeper, now = self.board, self._pipeline.zones, time.time()
        changed = board.since(cursor.since)
        sent = changed[:DEVICES_PER_REPLY]
        selected = board.devices.get(cursor.selected.casefold())
        status = self._backend.status()
        reply = {
            "edition": self._edition,
            "since": sent[-1].change if sent else cursor.since,
            "more": len(changed) > len(sent),
            "devices": [self._describe(device, now, cursor.trails) for device in sent],
            "selected": _details(selected) if selected else None,
            "status": status,
            "noFixes": [
                {"device": device, "reason": reason, "age": max(now - sent, 0), "times": times}
                for (device, reason), (sent, times) in reversed(board.no_fixes.items())
            ],
        }
        if cursor.events != status.zone_events:
            reply |= {"events": list(reversed(keeper.recent)), "silent": keeper.silent()}
        return json_response(reply)

    def _describe(self, device: Shown, now: float, with_trail: bool) -> dict[str, Any]:
        position, keeper = device.position, self._pipeline.zones
        return {
            "position": position,
            "trail": device.trail[0 if with_trail else -2 :].tolist(),
            "age": max(round(now - device.sent, 1), 0.0),
            "zones": keeper.inside(position.device),
        }


def _details(device: Shown) -> dict[str, Any]:
    belief = device.belief.unpack()
    places = device.view.of_metres(belief.points)
    return {
        "device": device.position.device,
        "change": device.change,
        "blobs": _with_columns(places, belief.floors.tolist(), belief.weights.tolist()),
        "blur": float(belief.blur),
        "readings": device.readings,
        "readingCount": device.reading_count,
    }


def _with_columns(places: list[list[float]], *columns: list[float]) -> list[list[float]]:
    return [[*place, *values] for place, *values in zip(places, *columns, strict=True)]
