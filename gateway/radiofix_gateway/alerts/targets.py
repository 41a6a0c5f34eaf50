"""Where alerts go. Their URLs hold secrets, so nothing here quotes one, nor a library's error."""

import asyncio
import logging
import ssl
from typing import Any, Protocol
from urllib.parse import urlsplit

import msgspec

from radiofix_edge.errors import SettingsError
from radiofix_edge.times import parse_time
from radiofix_gateway.alerts.wording import describe
from radiofix_gateway.background import in_background

_PATIENCE = 15.0  # seconds
_REFUSALS = (400, 413, 415, 422)  # of this one message; any other status may pass, or be mended


class UndeliveredError(Exception):
    """Trying again may help."""


class RefusedError(Exception):
    """This message will never be taken."""


class Target(Protocol):
    label: str  # for logs

    async def send(self, body: bytes) -> None: ...

    async def close(self) -> None: ...


class Webhook:
    """Posts the JSON as it is."""

    kind = "webhook"

    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url)
            is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            is_valid = False
        if not is_valid:
            raise SettingsError(f"--{self.kind} takes a URL that starts with http:// or https://")
        self._url, self.label = url, f"{self.kind} {parts.netloc.rpartition('@')[2]}"
        self._session: Any = None

    async def send(self, body: bytes) -> None:
        await self._post(data=body, headers={"Content-Type": "application/json"})

    async def close(self) -> None:
        if self._session:
            await self._session.close()

    async def _post(self, **request: Any) -> None:
        import aiohttp  # it takes 15 MB

        self._session = self._session or aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(_PATIENCE))
        try:
            # A redirect would take positions to a host that the user has not named.
            async with self._session.post(self._url, allow_redirects=False, **request) as response:
                status = response.status
        except ssl.SSLError as error:
            raise UndeliveredError("TLS failed; check its certificate") from error
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise UndeliveredError(f"no answer ({type(error).__name__})") from error
        if not 200 <= status < 300:
            raise (RefusedError if status in _REFUSALS else UndeliveredError)(f"HTTP status {status}")


class Traccar(Webhook):
    """The OsmAnd protocol. Traccar answers 400 for a device that has not been added to it."""

    kind = "traccar"

    async def send(self, body: bytes) -> None:
        fix = msgspec.json.decode(body)
        values = {
            "id": fix["device"],
            "lat": fix["latitude"],
            "lon": fix["longitude"],
            "timestamp": int(parse_time(fix["time"])),
            "accuracy": fix["radius68"],
        }
        await self._post(params=values | {key: fix[key] for key in ("name", "floor") if key in fix})


class Notify:
    """Any service that Apprise knows."""

    def __init__(self, url: str) -> None:
        import apprise

        logging.getLogger("apprise").disabled = True  # its lines quote URLs
        logging.getLogger("urllib3").setLevel(logging.CRITICAL)
        self._apprise, self._text = apprise.Apprise(), apprise.NotifyFormat.TEXT
        if not self._apprise.add(url):
            raise SettingsError(
                "--notify takes an Apprise URL, such as ntfys://HOST/TOPIC or mailtos://USER:PASSWORD@HOST"
            )
        self.label = f"notify {url.partition(':')[0][:20]}"

    async def send(self, body: bytes) -> None:
        text = describe(msgspec.json.decode(body))
        try:
            async with asyncio.timeout(4 * _PATIENCE):
                is_sent = await in_background(
                    lambda: bool(self._apprise.notify(text, "radiofix", body_format=self._text))
                )
        except TimeoutError:
            is_sent = False
        if not is_sent:
            raise UndeliveredError("it was not taken; try the URL with the apprise command")

    async def close(self) -> None:
        pass
