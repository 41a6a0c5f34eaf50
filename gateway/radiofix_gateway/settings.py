"""Every setting of the service, and reading them from a TOML file."""

import difflib
import math
import os
import re
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import SplitResult, unquote, urlsplit, urlunsplit

import msgspec
from msgspec import Meta

from radiofix_edge.errors import SettingsError
from radiofix_edge.intake.merge import DEFAULT_WINDOW
from radiofix_edge.limits import MAX_NAME_LENGTH

USERNAME_VARIABLE = "RADIOFIX_MQTT_USERNAME"
PASSWORD_VARIABLE = "RADIOFIX_MQTT_PASSWORD"
DEFAULT_BAUD = 115_200
# Also a mistyped URL, which must not be taken for a path, since messages quote those.
URL_ATTEMPT = re.compile(r"\s*[\w+]{2,}:/|[^/]*:.*@|.*\bpassword\s*=", re.DOTALL)

_PORTS = {"mqtt": 1883, "tcp": 1883, "mqtts": 8883, "ssl": 8883, "ws": 80, "wss": 443}  # by scheme
_TLS_SCHEMES, _WEBSOCKET_SCHEMES = ("mqtts", "ssl", "wss"), ("ws", "wss")
_SERVICE_NAME = re.compile(r"[\w .:@-]{1,64}")
_TOPIC_FILTER = re.compile(r"(?:(?:\+|[^/+#\0]*)/)*(?:\+|#|[^/+#\0]*)")

Flags = dict[str, Any]
Text = Annotated[str, Meta(min_length=1, max_length=1024)]
Url = Annotated[str, Meta(min_length=1, max_length=8192)]


class BrokerSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    url: Text
    name: Text | None = None
    username: Text | None = None
    password: str | None = None
    password_env: Text | None = None
    password_file: Path | None = None
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None
    topics: tuple[Text, ...] | None = None  # None stands for the usual uplink topics
    # Half of Mosquitto's max_inflight_messages, at which it would stop sending.
    max_unacknowledged: Annotated[int, Meta(ge=1, le=10_000)] = 10

    def __post_init__(self) -> None:
        # No message here quotes the URL, which may hold a password.
        try:
            _, _, path, query, fragment = url = self._url
            valid = url.scheme in _PORTS and self.host.encode("idna") and self.port and not fragment
            valid = valid and (" " not in path + query if self.websocket_path else path + query in ("", "/"))
        except ValueError:
            valid = False
        if not valid:
            raise SettingsError(
                "a broker's URL must be mqtt://HOST:PORT or ws://HOST:PORT/PATH; for TLS, mqtts:// or wss://"
            )
        if (self.ca_file or self.cert_file) and not self.tls:
            raise SettingsError(f"{self.address} has certificates but no TLS: write mqtts:// or wss://")
        if self.key_file and not self.cert_file:
            raise SettingsError(f"{self.address} has a key file but no certificate: give cert_file too")
        for topic in self.topics or ():
            if not _TOPIC_FILTER.fullmatch(topic):
                raise SettingsError(f"topic {topic!r}: + and # must fill a level, and # must come last")

    def __repr__(self) -> str:
        return f"BrokerSettings({self.address})"

    @property
    def _url(self) -> SplitResult:
        url = self.url.strip()
        return urlsplit(url if "://" in url else f"mqtt://{url}")

    @property
    def tls(self) -> bool:
        return self._url.scheme in _TLS_SCHEMES

    @property
    def websocket_path(self) -> str | None:
        """None for plain MQTT. Its query may hold a secret."""
        if self._url.scheme not in _WEBSOCKET_SCHEMES:
            return None
        return urlunsplit(("", "", self._url.path or "/mqtt", self._url.query, ""))

    @property
    def host(self) -> str:
        return self._url.hostname or ""

    @property
    def port(self) -> int:
        return self._url.port or _PORTS[self._url.scheme]

    @property
    def address(self) -> str:
        return f"{self.host}:{self.port}"

    @property
    def label(self) -> str:
        """What logs, the status and recordings call this broker. It holds no secret."""
        return self.name or self.address

    def login(self) -> tuple[str | None, str | None]:
        """The user name and the password."""
        username = self.username or unquote(self._url.username or "") or None
        password = self.password or unquote(self._url.password or "") or None
        if self.password_file:
            password = self.password_file.read_text("utf-8-sig", "replace").rstrip("\r\n")
        elif self.password_env:
            if self.password_env not in os.environ:
                raise SettingsError(f"broker {self.label}: the variable that password_env names is not set")
            password = os.environ[self.password_env]
        if username is None and password is not None:
            raise SettingsError(f"broker {self.label} has a password but no user: give its username")
        return username, password


class SerialSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    port: Text
    baud: Annotated[int, Meta(ge=50, le=12_000_000)] = DEFAULT_BAUD
    device: Text | None = None
    poll: Annotated[float, Meta(gt=0, le=604_800)] | None = None  # seconds; polling transmits


class FloorPlan(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    image: Path
    extent: tuple[float, float, float, float]  # the x or y of its left, bottom, right and top edges
    floor: int | str | None = None  # None for every floor that has no plan of its own

    def __post_init__(self) -> None:
        left, bottom, right, top = self.extent
        if not (0 < abs(right - left) < math.inf and 0 < abs(top - bottom) < math.inf):
            raise SettingsError(f"{self.image}: the extent has no area; give left, bottom, right and top")


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    model: Text | None = None  # a file, a model folder or a URL
    model_token_file: Path | None = None
    model_poll: Annotated[float, Meta(ge=0.1, le=604_800)] | None = None  # seconds
    db: Text | None = None  # a SQLite path or a URL, which may hold a password
    name: str | None = None
    state: Path | None = None
    mqtt: tuple[BrokerSettings, ...] = ()  # answers go to the first
    serial: tuple[SerialSettings, ...] = ()
    http: Text | int | None = None  # HOST:PORT, or a port on loopback
    http_token_file: Path | None = None
    http_admin_token_file: Path | None = None
    devices: tuple[Text, ...] = ()  # located from raw gateway topics too
    boxes: tuple[Text, ...] = ()
    aliases: dict[Text, Text] = {}  # a receiver's live name -> its name in the survey
    names: dict[Text, Annotated[str, Meta(min_length=1, max_length=MAX_NAME_LENGTH)]] = {}  # by device
    merge_window: Annotated[float, Meta(ge=0, le=30)] = DEFAULT_WINDOW  # seconds
    tracking: bool = True
    speed: Annotated[float, Meta(gt=0, le=1000)] | None = None  # metres a second
    spool_megabytes: Annotated[float, Meta(gt=0, le=100_000)] = 64
    zones: Path | None = None
    zone_confidence: float | None = None
    zone_dwell: float | None = None  # seconds
    zone_silence: float | None = None  # seconds
    zone_qos: Annotated[int, Meta(ge=1, le=2)] = 2
    floor_plan: tuple[FloorPlan, ...] = ()
    tiles: Text | None = None  # a tile server's URL template
    tiles_credit: Text | None = None
    home_assistant: bool = False
    home_assistant_prefix: Annotated[str, Meta(pattern=r"^[\w-]+(/[\w-]+)*$")] = "homeassistant"
    owntracks: bool = False
    history: Annotated[float, Meta(ge=0, le=36_500)] = 7  # days
    history_megabytes: Annotated[float, Meta(gt=0, le=10_000_000)] = 2000
    webhook: tuple[Url, ...] = ()  # these three may hold secrets
    notify: tuple[Url, ...] = ()
    traccar: tuple[Url, ...] = ()

    def __post_init__(self) -> None:
        if self.name is not None and not _SERVICE_NAME.fullmatch(self.name):
            raise SettingsError("name is the MQTT client id: give 1 to 64 letters, digits, spaces and _.:@-")
        for section in ("aliases", "names"):
            for key in getattr(self, section).keys() & set(self.__struct_fields__):
                raise SettingsError(f"key {key!r} is under [{section}]; move it above the first [section]")
        _refuse_repeats(broker.address for broker in self.mqtt)
        _refuse_repeats([*(broker.label for broker in self.mqtt), *(port.port for port in self.serial)])


def load_settings(
    config: Path | None, flags: Flags, *, first_broker: Flags, every_broker: Flags, every_port: Flags
) -> Settings:
    """The file's settings, overruled by the flags that were given.

    A login from flags or the environment is the first broker's alone, so that a password never reaches
    a broker that it was not meant for.
    """
    table = _read_toml(config) if config else {}
    if config:
        _convert(table, config.parent, str(config))  # so that an error can blame the file
    table |= _given(flags)
    table["mqtt"] = [broker | _given(every_broker) for broker in table.get("mqtt", [])]
    table["serial"] = [port | _given(every_port) for port in table.get("serial", [])]
    if table["mqtt"]:
        table["mqtt"][0] = _with_environment(table["mqtt"][0] | _given(first_broker))
    settings = _convert(table, config.parent if config else Path(), "the command line")
    for key, place in (("model", settings.model), ("db", settings.db)):
        if config and place and not flags.get(key) and not URL_ATTEMPT.match(place):
            path = config.parent / Path(place).expanduser()
            settings = msgspec.structs.replace(settings, **{key: str(path)})
    return settings


def _given(flags: Flags) -> Flags:
    return {
        key: value.absolute() if isinstance(value, Path) else value
        for key, value in flags.items()
        if value not in (None, (), [], {})
    }


def _with_environment(broker: dict[str, Any]) -> dict[str, Any]:
    userinfo = broker["url"].split("://")[-1].rpartition("@")[0]
    if not userinfo and os.environ.get(USERNAME_VARIABLE):
        broker.setdefault("username", os.environ[USERNAME_VARIABLE])
    has_password = ":" in userinfo or broker.keys() & {"password", "password_env", "password_file"}
    if not has_password and os.environ.get(PASSWORD_VARIABLE):
        broker["password_env"] = PASSWORD_VARIABLE
    return broker


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise SettingsError(f"{path}: not UTF-8 text; save it as UTF-8") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise SettingsError(f'{path}: {error}; TOML wants key = "text in straight quotes"') from error
    # One broker or port may be a single table, or just its address.
    for key, main_field in (("mqtt", "url"), ("serial", "port")):
        entries = table.get(key, [])
        entries = entries if isinstance(entries, list) else [entries]
        table[key] = [{main_field: entry} if isinstance(entry, str) else entry for entry in entries]
    for key in ("floor_plan", "webhook", "notify", "traccar"):
        if isinstance(table.get(key), dict | str):
            table[key] = [table[key]]
    return table


def _convert(table: dict[str, Any], folder: Path, origin: str) -> Settings:
    def to_path(_: type, value: Any) -> Path:
        if not isinstance(value, str | Path):
            raise TypeError("Expected a path in quotes")
        return folder / Path(value).expanduser()

    try:
        return msgspec.convert(table, Settings, strict=False, dec_hook=to_path)
    except msgspec.ValidationError as error:
        raise SettingsError(f"{origin}: {_explain(str(error))}") from error


def _explain(problem: str) -> str:
    problem = problem.replace("`$.", "`")
    unknown = re.fullmatch(r"Object contains unknown field `(.*?)`(?: - at `(\w+).*)?", problem, re.DOTALL)
    if not unknown:
        return problem
    key, section = unknown.groups()
    sections = {None: Settings, "mqtt": BrokerSettings, "serial": SerialSettings, "floor_plan": FloorPlan}
    known = sections[section].__struct_fields__
    if section and key in Settings.__struct_fields__:
        cure = "move it above the first [section]"
    elif close := difflib.get_close_matches(key.lower(), known, n=1):
        cure = f"did you mean {close[0]!r}?"
    else:
        cure = f"the keys are {', '.join(known)}"
    return f"unknown key {key!r}{f' under [[{section}]]' if section else ''}; {cure}"


def _refuse_repeats(names: Iterable[str]) -> None:
    seen = set()
    for name in names:
        if name in seen:
            raise SettingsError(f"{name} is given twice; list each broker and port once")
        seen.add(name)
