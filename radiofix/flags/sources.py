"""The flags that name brokers and serial ports, for every command that talks to them."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from radiofix_gateway.settings import Settings

_FILE = click.Path(dir_okay=False, path_type=Path)
_BROKER_KEYS = ("username", "password_file", "ca_file", "cert_file", "key_file")
_FLAGS = (
    click.option(
        "--config", type=_FILE, metavar="FILE.toml", help="Settings from a file. Flags overrule it."
    ),
    click.option(
        "--mqtt",
        multiple=True,
        metavar="URL",
        help="mqtt://HOST:PORT, mqtts://, ws:// or wss://. Repeatable.",
    ),
    click.option("--username", metavar="USER", help="For the first broker, as are the next four."),
    click.option("--password-file", type=_FILE, help="Or set RADIOFIX_MQTT_PASSWORD."),
    click.option("--ca-file", type=_FILE, help="The CA to trust.  [default: the system's]"),
    click.option("--cert-file", type=_FILE, help="A client certificate."),
    click.option("--key-file", type=_FILE, help="Its key."),
    click.option("--serial", multiple=True, metavar="PORT", help="A serial port. Repeatable."),
    click.option("--baud", type=int, help="For every port.  [default: 115200]"),
)
_SITE_FLAGS = (
    click.option("--model", metavar="MODEL", help="A model file, a model folder, or a model server's URL."),
    click.option("--model-token-file", type=_FILE, help="For that URL. Or set RADIOFIX_MODEL_TOKEN."),
    click.option("--db", metavar="DB", help="The survey database: a SQLite path or a PostgreSQL URL."),
)


def site_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add `model`, `model_token_file` and `db`."""
    for flag in reversed(_SITE_FLAGS):
        command = flag(command)
    return command


def source_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the flags, and hand them to the command as one argument, `sources: SourceFlags`."""

    @functools.wraps(command)
    def with_sources(**values: Any) -> None:
        sources = SourceFlags(values)
        command(sources=sources, **values)

    decorated: Callable[..., None] = with_sources
    for flag in reversed(_FLAGS):
        decorated = flag(decorated)
    return decorated


class SourceFlags:
    def __init__(self, values: dict[str, Any]) -> None:
        """Takes its own flags out of `values`."""
        self.config: Path | None = values.pop("config")
        self._brokers = [{"url": url} for url in values.pop("mqtt")]
        self._ports = [{"port": port} for port in values.pop("serial")]
        self._login = {key: values.pop(key) for key in _BROKER_KEYS}
        self._baud = values.pop("baud")

    def settings(
        self, topics: tuple[str, ...] = (), poll: float | None = None, need_source: bool = True, **flags: Any
    ) -> "Settings":
        from radiofix_edge.errors import SettingsError
        from radiofix_gateway.settings import load_settings

        settings = load_settings(
            self.config,
            flags | {"mqtt": self._brokers, "serial": self._ports},
            first_broker=self._login,
            every_broker={"topics": topics},
            every_port={"baud": self._baud, "poll": poll},
        )
        if need_source and not (settings.mqtt or settings.serial):
            raise SettingsError("no broker or port: give --mqtt mqtt://HOST:PORT or --serial PORT")
        return settings
