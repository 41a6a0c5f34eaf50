"""The model folder's versions, and going back to one."""

import msgspec
from aiohttp import web

from radiofix_edge.errors import InputError, ModelError
from radiofix_gateway.background import in_background
from radiofix_gateway.web.backend import Backend
from radiofix_gateway.web.bodies import json_response, read_json


class _Choice(msgspec.Struct):
    version: int | None  # None for the one that was active before


async def listing(backend: Backend, request: web.Request) -> web.Response:
    if backend.versions is None:
        return json_response({"versions": [], "history": []})
    return web.Response(text=await in_background(backend.versions.as_json), content_type="application/json")


async def choose(backend: Backend, request: web.Request) -> web.Response:
    versions, number = backend.versions, (await read_json(request, _Choice)).version
    if versions is None:
        raise InputError("the service's model is not a model folder")
    try:
        await in_background(versions.rollback if number is None else lambda: versions.activate(str(number)))
    except ModelError as error:
        raise InputError(str(error)) from error
    return json_response({})
