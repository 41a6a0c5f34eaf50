"""What stands still on the map, in the coordinates that suit the site so far."""

import secrets
from pathlib import Path
from typing import Any

import numpy as np
from aiohttp import web

from radiofix_edge.model import Model
from radiofix_edge.model.manifest import PHYSICAL
from radiofix_edge.site import Site
from radiofix_edge.zones.drawing import Drawing
from radiofix_edge.zones.placing import is_mercator, outline_in
from radiofix_gateway.layout.store import Floor, Plan, same_floor
from radiofix_gateway.web.backend import Backend
from radiofix_gateway.web.map.backdrop import IMAGE_TYPES, as_plan, check_plans
from radiofix_gateway.web.map.board import MAX_DEVICES, TRAIL_POINTS
from radiofix_gateway.web.map.heard import Heard
from radiofix_gateway.web.map.view import View, view_of

_PLAN_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; sandbox"  # an SVG may hold scripts
)
_SHEET = Site(planar=True)


class Scene:
    def __init__(self, backend: Backend, heard: Heard) -> None:
        self._backend, self._pipeline, self._heard = backend, backend.pipeline, heard
        self._drawn: tuple[object, ...] = ()
        self._edition = ""
        check_plans(backend.settings.floor_plan, self._model.manifest.site if self._model else None)

    @property
    def edition(self) -> str:
        """A page that sees another one starts afresh."""
        pipeline = self._pipeline
        drawn = (
            self._model,
            pipeline.site,
            pipeline.zones.drawing,
            pipeline.layout.layout,
            self._heard.first_fix,
        )
        if len(drawn) != len(self._drawn) or any(a is not b for a, b in zip(drawn, self._drawn, strict=True)):
            self._drawn, self._edition = drawn, secrets.token_hex(4)
        return self._edition

    def renew(self) -> None:
        self._drawn = ()

    @property
    def view(self) -> View:
        """A plan in metres overrules the gateways' degrees until there is a survey in degrees."""
        site, plans = self._pipeline.site, [plan for plan, _ in self._plans()]
        is_settled = site and (site.planar or (self._model and self._model.manifest.validation))
        if not is_settled and any(not plan.in_degrees for plan in plans):
            site = _SHEET
        elif site is None and (origin := plans[0].corners[0][::-1] if plans else self._heard.first_fix):
            site = Site(planar=False, origin=origin)
        return view_of(site or _SHEET, bool(self._backend.settings.tiles))

    @property
    def shows_the_models_site(self) -> bool:
        return self._model is not None and self.view.site is self._pipeline.site

    @property
    def floors(self) -> list[Floor]:
        """The model's first."""
        floors: list[Floor] = [*self.view.site.floors]
        for plan, _ in self._plans():
            if plan.floor is not None and not any(same_floor(plan.floor, each) for each in floors):
                floors.append(plan.floor)
        return floors

    def describe(self) -> dict[str, Any]:
        backend, view, floors, model = self._backend, self.view, self.floors, self._model
        anchors, centre = np.zeros((0, 4), np.float32), np.zeros(2)
        if model and self.shows_the_models_site:
            centre = np.array(model.manifest.centre)
            anchors = anchors if model.manifest.method == PHYSICAL else model.tables.anchors  # not surveyed
        places = view.of_metres(anchors[:, :2] + centre)
        return {
            "edition": self.edition,
            "name": backend.name,
            "maxDevices": MAX_DEVICES,
            "trailPoints": TRAIL_POINTS,
            "geographic": view.geographic,
            "floors": floors,
            "modelFloors": view.site.floors if self.shows_the_models_site else None,
            "centre": view.of_metres([centre])[0],
            "survey": [[*place, int(floor)] for place, floor in zip(places, anchors[:, 3], strict=True)],
            **self._zones(view, floors),
            "plans": [
                {
                    "url": f"map/plans/{number}?{plan.picture}",
                    "floor": floor_index(plan.floor, floors),
                    "corners": corners,
                    "uploaded": bool(plan.picture),
                }
                for number, (plan, _) in enumerate(self._plans())
                if None not in (corners := view.of_points(plan.corners, plan.in_degrees))
            ],
            "tiles": backend.settings.tiles if view.geographic else None,
            "tilesCredit": backend.settings.tiles_credit,
            "planUnits": self._plan_units(),
            "hasDatabase": self._pipeline.collector is not None,
            "hasHistory": backend.history is not None,
        }

    async def picture(self, request: web.Request) -> web.FileResponse:
        number, plans = int(request.match_info["number"]), self._plans()
        if number >= len(plans):
            raise web.HTTPNotFound
        image = plans[number][1]
        headers = {"Content-Type": IMAGE_TYPES[image.suffix.lower()], "Content-Security-Policy": _PLAN_POLICY}
        return web.FileResponse(image, headers=headers)

    @property
    def _model(self) -> Model | None:
        return self._pipeline.locator.model if self._pipeline.locator else None

    def _plans(self) -> list[tuple[Plan, Path]]:
        """Those of the settings, unless one was uploaded for that floor."""
        store, site = self._pipeline.layout, self._model.manifest.site if self._model else None
        own = [(plan, store.picture_file(plan)) for plan in store.layout.plans]
        given = ((as_plan(each, site), each.image) for each in self._backend.settings.floor_plan)
        return [
            *(each for each in given if not any(same_floor(each[0].floor, p.floor) for p, _ in own)),
            *own,
        ]

    def _plan_units(self) -> list[str]:
        """In which a new plan can be given, the likelier first."""
        if self._model and (self._model.manifest.validation or self._model.manifest.site.planar):
            site = self._model.manifest.site
            return ["metres"] * site.planar + ["degrees"] * (site.origin is not None)
        plans = self._pipeline.layout.layout.plans
        return ["degrees", "metres"] if plans and plans[0].in_degrees else ["metres", "degrees"]

    def _zones(self, view: View, floors: list[Floor]) -> dict[str, Any]:
        """With where three points of the file's coordinates lie, for the editor. None if it cannot tell."""
        keeper = self._pipeline.zones
        drawing = keeper.drawing or Drawing("", [], None)
        if keeper.zones and self.shows_the_models_site and drawing.shapes:
            in_degrees, areas = keeper.zones.in_degrees, keeper.zones.areas
            shapes = [(name, floor, [view.of_metres(ring) for ring in rings]) for name, floor, rings in areas]
        else:
            in_degrees = view.geographic
            shapes = [
                (shape.name, floor_index(shape.floor, floors), [view.of_metres(ring) for ring in rings])
                for shape in drawing.shapes
                if (rings := outline_in(shape, view.site, in_degrees))
            ]
        origin = view.site.origin
        x, y, step = (origin[1], origin[0], 1e-3) if in_degrees and origin else (0.0, 0.0, 100.0)
        samples = [[x, y], [x + step, y], [x, y + step]]
        return {
            "zones": [{"name": name, "floor": floor, "rings": rings} for name, floor, rings in shapes],
            "zoneFrame": None if is_mercator(drawing) else [samples, view.of_points(samples, in_degrees)],
        }


def floor_index(floor: Floor, floors: list[Floor]) -> int | None:
    """None stands for every floor, and -1 for one that is not on the map."""
    if floor is None or not floors:
        return None
    return next((index for index, each in enumerate(floors) if same_floor(floor, each)), -1)
