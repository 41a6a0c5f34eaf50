"""`GET` and `PUT /zones.geojson`: the zones file."""

from http import HTTPStatus

from aiohttp import web

from radiofix_edge.zones.drawing import MAX_BYTES
from radiofix_gateway.web.bodies import RefusedError, json_response, read_body
from radiofix_gateway.web.map.scene import Scene
from radiofix_gateway.zones.keeper import ZoneKeeper


async def get_zones(keeper: ZoneKeeper, request: web.Request) -> web.Response:
    content, tag = keeper.file.content()
    return web.Response(body=content, content_type="application/geo+json", headers={"ETag": f'"{tag}"'})


async def put_zones(keeper: ZoneKeeper, scene: Scene, request: web.Request) -> web.Response:
    drawing = keeper.file.parse(await read_body(request, MAX_BYTES))
    # Nothing is awaited from here on, so no other request comes between the look and the write.
    known = [each.value for each in request.if_match or ()]
    if "If-Match" in request.headers and not {"*", keeper.file.content()[1]} & {*known}:
        cause = "The zones have been changed meanwhile. Fetch them, and make the change again."
        raise RefusedError(HTTPStatus.PRECONDITION_FAILED, "changed", cause)
    try:
        keeper.save(drawing, scene.shows_the_models_site)
    except OSError as error:
        cure = "Let the service write in its folder, or leave --zones out."
        cause = f"The zones file cannot be written: {error.strerror}. {cure}"
        raise RefusedError(HTTPStatus.SERVICE_UNAVAILABLE, "notWritten", cause) from error
    response = json_response({})
    response.headers["ETag"] = f'"{keeper.file.content()[1]}"'
    return response
