"""The state folder: what the service keeps across restarts. One service holds it at a time."""

import fcntl
import hashlib
import itertools
import os
import secrets
from pathlib import Path

import msgspec

from radiofix_edge.atomic import atomic_write
from radiofix_edge.errors import RadiofixError, refuse_newer
from radiofix_gateway.settings import Settings

FORMAT_VERSION = 1  # of the whole folder


class StateInUseError(RadiofixError):
    """Another service holds the folder."""


class _Version(msgspec.Struct):
    version: int


class _Identity(_Version):
    name: str
    subscriptions: dict[str, list[str]] = {}  # by broker address


class StateFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        path.mkdir(0o700, parents=True, exist_ok=True)
        # The kernel frees this lock however the process ends.
        self._lock = os.open(self.private_file("lock"), os.O_RDWR)
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self.close()
            raise StateInUseError(
                f"{path}: another radiofix service is using this folder; give each its own --state"
            ) from None
        self._file = path / "service.json"
        if self._file.exists():
            self._identity = self._read()
        else:
            # MQTT promises client ids of 23 characters only.
            self._identity = _Identity(FORMAT_VERSION, f"radiofix-{secrets.token_hex(5)}")
            self._write()

    @property
    def name(self) -> str:
        return self._identity.name

    def private_file(self, name: str) -> Path:
        """A file that only this user can read, even where the user made the folder."""
        os.close(os.open(self.path / name, os.O_CREAT, 0o600))
        return self.path / name

    def has_subscribed(self, broker: str) -> bool:
        return broker in self._identity.subscriptions

    def dropped_topics(self, broker: str, topics: list[str]) -> list[str]:
        """Topics of earlier runs that are no longer wanted, which a persistent session would still send."""
        earlier = self._identity.subscriptions.get(broker, [])
        if not set(topics) <= set(earlier):
            self._identity.subscriptions[broker] = sorted({*earlier, *topics})
            self._write()
        return [topic for topic in earlier if topic not in topics]

    def close(self) -> None:
        os.close(self._lock)

    def _read(self) -> _Identity:
        content = self._file.read_bytes()
        try:
            refuse_newer(
                f"{self._file}: state", msgspec.json.decode(content, type=_Version).version, FORMAT_VERSION
            )
            return msgspec.json.decode(content, type=_Identity)
        except msgspec.DecodeError as error:
            raise RadiofixError(f"{self._file}: damaged ({error}); delete it to take a new name") from error

    def _write(self) -> None:
        with atomic_write(self._file, 0o600) as file:
            file.write(msgspec.json.encode(self._identity))


def check_is_state(path: Path) -> None:
    if not (path / "service.json").exists():
        raise RadiofixError(f"{path}: not a service's state folder; its log names that at each start")


def open_state(settings: Settings, config: Path | None) -> StateFolder:
    """The folder that the user named, or else one that the same set-up finds again after a restart."""
    if settings.state:
        return StateFolder(settings.state)
    sources = [*(broker.address for broker in settings.mqtt[:1]), *(port.port for port in settings.serial)]
    set_up = settings.name or (str(config.resolve()) if config else " ".join(sources))
    home = os.environ.get("STATE_DIRECTORY", "").partition(":")[0]  # systemd's
    parent = home or Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state", "radiofix")
    first = Path(parent, hashlib.sha256(os.fsencode(set_up)).hexdigest()[:12])
    numbers = itertools.count(2)
    path = first
    while True:
        try:
            return StateFolder(path)
        except StateInUseError:
            if settings.name:  # a second one would take the other's place on the broker
                raise RadiofixError(
                    f"a service named {settings.name} is already running; give each its own --name"
                ) from None
            path = first.with_name(f"{first.name}-{next(numbers)}")
