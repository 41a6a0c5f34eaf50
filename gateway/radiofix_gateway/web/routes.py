"""What the service offers over HTTP."""

from functools import partial

from aiohttp import web

from radiofix_gateway.web.backend import Backend
from radiofix_gateway.web.bodies import json_response
from radiofix_gateway.web.geolocate import geolocate
from radiofix_gateway.web.geosubmit import geosubmit
from radiofix_gateway.web.history import history
from radiofix_gateway.web.listener import Listener
from radiofix_gateway.web.map.live import LiveMap
from radiofix_gateway.web.metrics import metrics


def listener_for(backend: Backend, live_map: LiveMap) -> Listener:
    listener = Listener(str(backend.settings.http), backend.settings.http_token_file)
    listener.routes += [
        *live_map.routes,
        web.get("/history.geojson", partial(history, backend)),
        web.get("/metrics", partial(metrics, backend)),
        web.get("/status", partial(_status, backend)),
        web.post("/v1/geolocate", partial(geolocate, backend)),
        web.post("/v2/geosubmit", partial(geosubmit, backend)),
    ]
    return listener


async def _status(backend: Backend, request: web.Request) -> web.Response:
    return json_response(backend.status())
