"""An HTTP server under the access rule, for the service and for any command that serves."""

import asyncio
import logging
import os
import re
import socket
from collections.abc import Awaitable, Callable
from http import HTTPStatus
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

from radiofix_edge.errors import InputError, RadiofixError, SettingsError
from radiofix_gateway.tokens import TOKEN_VARIABLE, read_token
from radiofix_gateway.web.access import Access, is_loopback
from radiofix_gateway.web.bodies import RefusedError, parse_error

log = logging.getLogger(__name__)

MAX_CONNECTIONS = 256  # well under the usual limit of 1024 open files
_STOP_PATIENCE = 0.5  # seconds for requests in hand
_ADDRESS = re.compile(r"(?:(?:\[(?P<v6>[0-9a-fA-F:]+)\]|(?P<host>[\w.-]*)):)?(?P<port>[0-9]{1,5})")

# aiohttp quotes a malformed request in its log, and with it the token.
_silent = logging.getLogger(f"{__name__}.aiohttp")
_silent.disabled = True


# May answer a request before the access rule is asked.
Door = Callable[[web.Request], Awaitable[web.StreamResponse | None]]


class Listener:
    """Add to `routes`, then keep `run` running. It binds at once, so that a mistake stops the start.

    `address` is HOST:PORT, or PORT or :PORT for loopback. A handler refuses by raising `RefusedError`,
    or `InputError` for a body that cannot be read.
    """

    def __init__(self, address: str, token_file: Path | None = None, admin_token: str | None = None) -> None:
        self.routes: list[web.AbstractRouteDef] = []
        self.door: Door | None = None
        token = read_token(token_file)
        if admin_token and admin_token == token:
            raise SettingsError("the admin token is the viewers' token too, so they could edit; make another")
        self._socket = _bind(address, has_token=bool(token or admin_token))
        host, port = self._socket.getsockname()[:2]
        token = token or (None if is_loopback(host) else admin_token)
        self.url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        self.access = Access(token, port, admin_token)
        log.info("listening: url=%s token=%s", self.url, "required" if token else "none")

    async def run(self) -> None:
        application = web.Application(middlewares=[self._guard])
        application.add_routes(self.routes)
        application.on_response_prepare.append(self.access.add_headers)
        runner = web.AppRunner(
            application,
            access_log=None,
            logger=_silent,
            auto_decompress=False,  # `read_body` does it, after the access rule and within a limit
            shutdown_timeout=_STOP_PATIENCE,
        )
        await runner.setup()
        server = await asyncio.get_running_loop().create_server(lambda: _admit(runner), sock=self._socket)
        try:
            await asyncio.Event().wait()
        finally:
            server.close()
            await runner.cleanup()

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            if self.door and (answer := await self.door(request)) is not None:
                return answer
            self.access.check(request)
        except RefusedError as refusal:
            log.warning("request refused: client=%s cause=%s", request.remote, refusal)
            return refusal.response
        try:
            return await handler(request)
        except RefusedError as refusal:
            return refusal.response
        except InputError as error:
            return parse_error(str(error)).response
        except (web.HTTPException, ConnectionError):
            raise
        except (RadiofixError, OSError) as error:  # the database, the model folder or the disk
            log.error("request failed: path=%s cause=%s", request.path, error)
            return RefusedError(HTTPStatus.SERVICE_UNAVAILABLE, "serviceUnavailable", str(error)).response
        except Exception:
            log.exception("a fault in radiofix, please report it: path=%s", request.path)
            return RefusedError(HTTPStatus.INTERNAL_SERVER_ERROR, "internalError", "Internal Error").response


def _admit(runner: web.AppRunner) -> web.RequestHandler:
    """The oldest connections make room, so that idle ones can neither lock users out nor use up files."""
    assert runner.server
    for oldest in runner.server.connections[: 1 - MAX_CONNECTIONS]:
        if oldest.transport:
            oldest.transport.abort()
    return runner.server()


def _bind(address: str, has_token: bool) -> socket.socket:
    parts = _ADDRESS.fullmatch(address.strip().removeprefix("http://").removesuffix("/"))
    if not parts or int(parts["port"]) > 65_535:
        raise SettingsError("the HTTP address must be HOST:PORT, or only PORT for this machine alone")
    host = parts["v6"] or parts["host"] or "127.0.0.1"
    if not (has_token or is_loopback(host)):
        raise SettingsError(
            f"HTTP on {address} is open to other machines, so it needs a token: "
            f"set {TOKEN_VARIABLE}, or give --http-token-file"
        )
    try:
        family = socket.AF_INET6 if parts["v6"] else socket.AF_INET
        return socket.create_server((host, int(parts["port"])), family=family)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such host"
        raise SettingsError(
            f"HTTP on {address}: {cause}; give a free port and an address of this machine"
        ) from error
