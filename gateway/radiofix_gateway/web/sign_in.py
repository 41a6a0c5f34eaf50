"""The form that a browser gets in place of the page, until it has given a token."""

import base64
import hashlib
import logging
from http import HTTPStatus
from pathlib import Path
from urllib.parse import parse_qs

from aiohttp import web

from radiofix_gateway.web.access import Access
from radiofix_gateway.web.bodies import RefusedError, read_body

log = logging.getLogger(__name__)

_MAX_FORM_BYTES = 2000
_FORM = Path(__file__).with_name("sign_in.html").read_text()
_STYLE = hashlib.sha256(_FORM.partition("<style>")[2].partition("</style>")[0].encode()).digest()
_POLICY = (
    f"default-src 'none'; style-src 'sha256-{base64.b64encode(_STYLE).decode()}'; "
    "form-action 'self'; frame-ancestors 'none'"
)


async def sign_in(access: Access, request: web.Request) -> web.Response | None:
    if request.path != "/":
        return None
    if request.method == "POST":
        access.check_site(request)
        form = parse_qs((await read_body(request, _MAX_FORM_BYTES)).decode(errors="replace"))
        onwards = web.Response(status=HTTPStatus.SEE_OTHER, headers={"Location": "./"})
        if access.sign_in(request, form.get("token", [""])[0].strip(), onwards):
            return onwards
        log.warning("request refused: client=%s cause=a wrong token in the form", request.remote)
        return _form(is_wrong=True)
    try:
        access.check(request)
    except RefusedError as refusal:
        if refusal.response.status == HTTPStatus.UNAUTHORIZED and "text/html" in request.headers.get(
            "Accept", ""
        ):
            return _form(is_wrong="key" in request.query)
    return None


def _form(is_wrong: bool) -> web.Response:
    return web.Response(
        text=_FORM.replace(" hidden>", ">") if is_wrong else _FORM,
        status=HTTPStatus.UNAUTHORIZED,
        content_type="text/html",
        headers={"Content-Security-Policy": _POLICY, "WWW-Authenticate": "Bearer"},
    )
