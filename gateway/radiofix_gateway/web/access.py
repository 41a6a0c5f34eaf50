"""Who may ask: this machine, or whoever has the token; and never a page of another website."""

import hmac
import ipaddress
import re
from http import HTTPStatus
from typing import Literal

from aiohttp import web
from aiohttp.typedefs import Handler

from radiofix_gateway.web.bodies import RefusedError

_HOST = re.compile(r"\[?(.*?)\]?(?::\d+)?")
# A handler may set its own value of any of these. There are no CORS headers, so no other site can read.
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # a page's address may hold the token
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


def is_loopback(host: str) -> bool:
    """By its spelling alone, since anyone can make a name of theirs resolve to 127.0.0.1."""
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


class Access:
    """Without `token` it admits only requests that name this machine, so bind it to loopback."""

    def __init__(self, token: str | None, port: int, admin_token: str | None = None) -> None:
        self._token, self._admin_token = token, admin_token
        self._cookie_names = {token: f"radiofix-{port}", admin_token: f"radiofix-admin-{port}"}

    def check(self, request: web.Request) -> None:
        self.check_site(request)
        if self._token is None:
            host = _HOST.fullmatch(request.headers.get("Host", "localhost"))
            if not (host and is_loopback(host[1])):
                raise RefusedError(
                    HTTPStatus.FORBIDDEN, "forbidden", "Ask for localhost or 127.0.0.1, or set a token."
                )
        elif not (self._has(request, self._token) or self._has(request, self._admin_token)):
            raise _no_key("Missing or invalid API key.")

    def check_site(self, request: web.Request) -> None:
        if _is_from_another_site(request):
            raise RefusedError(HTTPStatus.FORBIDDEN, "forbidden", "Pages of other websites may not use this.")

    def editing(self, request: web.Request) -> Literal["allowed", "locked", "off"]:
        """For a request that has passed `check`."""
        if self._admin_token is None:
            return "off" if self._token else "allowed"
        return "allowed" if self._has(request, self._admin_token) else "locked"

    def for_editors(self, handler: Handler) -> Handler:
        async def guarded(request: web.Request) -> web.StreamResponse:
            if (editing := self.editing(request)) == "allowed":
                return await handler(request)
            if self._token is None:
                raise _no_key("Editing takes the admin token.")
            cure = "" if editing == "locked" else " Start the service with --http-admin-token-file."
            raise RefusedError(HTTPStatus.FORBIDDEN, "notAdmin", f"Editing takes the admin token.{cure}")

        return guarded

    def sign_in(self, request: web.Request, given: str, response: web.StreamResponse) -> bool:
        """If that is a token, sets its cookie, so that a page can load its parts without handling it."""
        for token, name in self._cookie_names.items():
            if token and _same(given, token):
                cookie = f"{name}={_cookie(request, token)}; Path=/; HttpOnly; SameSite=Strict"
                response.headers.add("Set-Cookie", cookie)
                return True
        return False

    async def add_headers(self, request: web.Request, response: web.StreamResponse) -> None:
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        if request.method == "GET":
            self.sign_in(request, _key(request), response)

    def _has(self, request: web.Request, token: str | None) -> bool:
        return token is not None and (
            _same(_bearer(request), token)
            or _same(_key(request), token)
            or _same(request.cookies.get(self._cookie_names[token], ""), _cookie(request, token))
        )


def _no_key(message: str) -> RefusedError:
    cure = {"key": "add ?key=TOKEN to the address, or send Authorization: Bearer TOKEN"}
    refusal = RefusedError(HTTPStatus.UNAUTHORIZED, "keyInvalid", message, "usageLimits", cure)
    refusal.response.headers["WWW-Authenticate"] = "Bearer"
    return refusal


def _is_from_another_site(request: web.Request) -> bool:
    headers = request.headers
    if site := headers.get("Sec-Fetch-Site"):  # browsers send it only to localhost and over TLS
        follows_link = request.method == "GET" and headers.get("Sec-Fetch-Dest") == "document"
        return site not in ("same-origin", "none") and not follows_link
    origin = headers.get("Origin")
    return origin is not None and origin.partition("://")[2].lower() != request.host.lower()


def _bearer(request: web.Request) -> str:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def _key(request: web.Request) -> str:
    return request.query.get("key", "").replace(" ", "+")  # a query turns a pasted + into a space


def _cookie(request: web.Request, token: str) -> str:
    """Good only from the browser's address, because servers on the host's other ports get it too."""
    return hmac.new(token.encode(), (request.remote or "").encode(), "sha256").hexdigest()


def _same(given: str, secret: str) -> bool:
    return given.isascii() and hmac.compare_digest(given, secret)
