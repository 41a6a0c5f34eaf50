"""What the service offers over HTTP."""

from functools import partial

from aiohttp import web

from radiofix_gateway.service.wiring import Service
from radiofix_gateway.web.bodies import json_response
from radiofix_gateway.web.geolocate import geolocate
from radiofix_gateway.web.geosubmit import geosubmit
from radiofix_gateway.web.listener import Listener
from radiofix_gateway.web.map.live import LiveMap
from radiofix_gateway.web.metrics import metrics


def serve_http(service: Service) -> None:
    live_map = LiveMap(service)
    listener = Listener(str(service.settings.http), service.settings.http_token_file)
    listener.routes += [
        *live_map.routes,
        web.get("/metrics", partial(metrics, service)),
        web.get("/status", partial(_status, service)),
        web.post("/v1/geolocate", partial(geolocate, service)),
        web.post("/v2/geosubmit", partial(geosubmit, service)),
    ]
    service.jobs.append(listener.run)


async def _status(service: Service, request: web.Request) -> web.Response:
    return json_response(service.status())
