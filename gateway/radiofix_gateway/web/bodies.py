"""Reading a request's body within limits, and refusing in the error format of Ichnaea's API."""

import asyncio
import gzip
import io
import zlib
from http import HTTPStatus
from typing import Any, TypeVar

import msgspec
from aiohttp import web

from radiofix_edge.limits import MAX_MESSAGE_BYTES, MAX_NESTING
from radiofix_edge.messages.nesting import is_too_deep

BODY_PATIENCE = 30.0  # seconds

Shape = TypeVar("Shape")


def json_response(body: Any, status: int = HTTPStatus.OK) -> web.Response:
    return web.Response(body=msgspec.json.encode(body), status=status, content_type="application/json")


class RefusedError(Exception):
    """Raise it in a handler, and the client gets it as JSON."""

    def __init__(
        self, status: int, reason: str, message: str, domain: str = "global", details: Any = None
    ) -> None:
        super().__init__(message)
        entry = {"domain": domain, "reason": reason, "message": message}
        body = {"error": {"errors": [entry], "code": int(status), "message": message}}
        self.response = json_response(body | ({"details": details} if details else {}), status)


def parse_error(cause: str) -> RefusedError:
    return RefusedError(HTTPStatus.BAD_REQUEST, "parseError", "Parse Error", details={"decode": cause})


async def read_body(request: web.Request, limit: int = MAX_MESSAGE_BYTES) -> bytes:
    """The body, inflated if it came gzipped. `limit` bytes bound it both before and after."""
    too_large = RefusedError(
        HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "tooLarge", f"The body is over {limit} bytes: split it."
    )
    if (request.content_length or 0) > limit:
        raise too_large
    try:
        async with asyncio.timeout(BODY_PATIENCE):
            body = await request.clone(client_max_size=limit + 1).read()
    except web.HTTPRequestEntityTooLarge:
        raise too_large from None
    except (TimeoutError, web.RequestPayloadError) as error:
        raise parse_error("the body did not arrive whole: send it again") from error
    match request.headers.get("Content-Encoding", "identity").lower():
        case "identity":
            pass
        case "gzip":
            try:
                body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(limit + 1)
            except (gzip.BadGzipFile, EOFError, zlib.error) as error:
                raise parse_error(f"{error}: gzip the body, or leave Content-Encoding out") from error
        case _:
            raise parse_error("unknown Content-Encoding: send gzip, or the plain body")
    if len(body) > limit:
        raise too_large
    return body


async def read_json(request: web.Request, shape: type[Shape]) -> Shape:
    body = await read_body(request)
    try:
        if is_too_deep(body):
            raise ValueError(f"it is nested over {MAX_NESTING} levels deep")
        return msgspec.json.decode(body, type=shape)
    except ValueError as error:
        raise parse_error(str(error)) from error


def read_query(request: web.Request, shape: type[Shape]) -> Shape:
    try:
        return msgspec.convert(dict(request.query), shape, strict=False)
    except msgspec.ValidationError as error:
        raise parse_error(str(error)) from error
