"""What the service offers over HTTP."""

from functools import partial
from pathlib import Path

from aiohttp import web

from radiofix_edge.frame import Frame
from radiofix_gateway.lifetime import Job
from radiofix_gateway.tokens import ADMIN_TOKEN_VARIABLE, read_token
from radiofix_gateway.web import history, zones
from radiofix_gateway.web.backend import Backend
from radiofix_gateway.web.bodies import json_response
from radiofix_gateway.web.geolocate import geolocate
from radiofix_gateway.web.geosubmit import geosubmit
from radiofix_gateway.web.listener import Listener
from radiofix_gateway.web.map import versions
from radiofix_gateway.web.map.backdrop import tile_origin
from radiofix_gateway.web.map.heard import Heard
from radiofix_gateway.web.map.live import LiveMap
from radiofix_gateway.web.map.past import past
from radiofix_gateway.web.map.receivers import receivers
from radiofix_gateway.web.map.scene import Scene
from radiofix_gateway.web.map.set_up import SetUp
from radiofix_gateway.web.map.surveying import Surveying
from radiofix_gateway.web.marks import post_mark
from radiofix_gateway.web.metrics import metrics
from radiofix_gateway.web.sign_in import sign_in

_PAGE = Path(__file__).with_name("map") / "page"


class WebSite:
    """Keep its `jobs` running."""

    def __init__(self, backend: Backend) -> None:
        settings, keeper, self._backend = backend.settings, backend.pipeline.zones, backend
        self._tiles = tile_origin(settings.tiles) if settings.tiles else ""
        self._heard = Heard()
        self._scene = scene = Scene(backend, self._heard)
        self.live, self._surveying = LiveMap(backend, scene), Surveying(backend, scene, self._heard)
        set_up = SetUp(backend, self.live)
        admin_token = read_token(settings.http_admin_token_file, ADMIN_TOKEN_VARIABLE)
        listener = Listener(str(settings.http), settings.http_token_file, admin_token)
        self._access, listener.door = listener.access, partial(sign_in, listener.access)
        self.jobs: list[Job] = [listener.run, self._surveying.run]

        edits = listener.access.for_editors
        listener.routes += [
            web.get("/positions.geojson", self.live.positions),
            web.get("/history.{form:geojson|csv|gpx}", partial(history.history, backend)),
            web.get("/zones.geojson", partial(zones.get_zones, keeper)),
            web.put("/zones.geojson", edits(partial(zones.put_zones, keeper, scene))),
            web.post("/marks", edits(partial(post_mark, backend))),
            web.get("/metrics", partial(metrics, backend)),
            web.get("/status", self._status),
            web.post("/v1/geolocate", partial(geolocate, backend)),
            web.post("/v2/geosubmit", partial(geosubmit, backend)),
            # The page's own.
            web.get("/", self._page),
            web.static("/map/page", _PAGE),
            web.get("/map/site", self._site),
            web.get("/map/live", self.live.news),
            web.get("/map/past", partial(past, backend, scene)),
            web.get("/map/receivers", partial(receivers, backend, scene, self._heard)),
            web.put("/map/receivers", edits(set_up.place_receiver)),
            web.put("/map/names", edits(set_up.name_device)),
            web.get("/map/plans/{number:[0-9]{1,4}}", scene.picture),
            web.put("/map/plans", edits(set_up.put_plan)),
            web.delete("/map/plans", edits(set_up.delete_plan)),
            web.get("/map/heard", edits(self._surveying.heard)),
            web.get("/map/coverage", edits(self._surveying.coverage)),
            web.put("/map/legs", edits(self._surveying.put_legs)),
            web.get("/map/models", partial(versions.listing, backend)),
            web.post("/map/models", edits(partial(versions.choose, backend))),
        ]

    def hear(self, arrivals: list[tuple[Frame, float]]) -> None:
        self._heard.add(arrivals)
        self._surveying.outings.hear(arrivals)

    def forget(self, device: str) -> tuple[()]:
        self._heard.forget(device)
        self._surveying.outings.forget(device)
        self.live.forget(device)
        return ()

    async def _status(self, request: web.Request) -> web.Response:
        return json_response(self._backend.status())

    async def _page(self, request: web.Request) -> web.FileResponse:
        policy = f"default-src 'self'; img-src 'self' data: {self._tiles}; frame-ancestors 'none'"
        return web.FileResponse(_PAGE / "index.html", headers={"Content-Security-Policy": policy})

    async def _site(self, request: web.Request) -> web.Response:
        return json_response(self._scene.describe() | {"editing": self._access.editing(request)})
