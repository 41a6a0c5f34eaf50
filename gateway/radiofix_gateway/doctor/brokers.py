"""Listening to the brokers as the service would, but under a name and a session of the doctor's own."""

import asyncio
import secrets
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import unquote

import msgspec
from paho.mqtt.client import topic_matches_sub

from radiofix_edge.errors import InputError, SettingsError
from radiofix_edge.frame import Frame
from radiofix_edge.intake import Intake
from radiofix_edge.intake.merge import Merged
from radiofix_gateway.doctor.findings import Finding, some
from radiofix_gateway.doctor.traffic import MAX_FRAMES
from radiofix_gateway.lifetime import Lifetime
from radiofix_gateway.settings import BrokerSettings, Settings
from radiofix_gateway.sources.mqtt.connection import Connection, Incoming
from radiofix_gateway.sources.mqtt.session import Session
from radiofix_gateway.sources.mqtt.topics import every_status, wanted_topics
from radiofix_gateway.wording import counted

_STATUSES = every_status()
_CONNECT_PATIENCE = 10.0  # seconds
_QOS_CURE = "set qos = 1 in ChirpStack's [integration.mqtt], or `topic lora/# out 1` in a bridge"


class _Status(msgspec.Struct):
    state: str
    stale_reason: str | None = None


class Listening:
    """Await `run`, and then read `frames` and `findings`."""

    def __init__(self, settings: Settings) -> None:
        self.frames: list[Frame] = []
        self.stale: dict[str, str] = {}  # by service, as its retained status says
        self._settings = settings
        self._intake = Intake(settings.devices, settings.boxes, settings.merge_window)
        self._sessions: list[Session] = []
        self._unusable: list[Finding] = []
        self._uplinks: Counter[str] = Counter()  # messages, by broker
        self._at_qos_0: Counter[str] = Counter()
        self._unreadable: Counter[str] = Counter()
        self._last_cause: dict[str, str] = {}
        self._connected: set[str] = set()
        self._seconds = 0.0

    async def run(self, seconds: float) -> None:
        """Ctrl-C ends it early, with what was heard."""
        self._lifetime = Lifetime()
        for broker in self._settings.mqtt:
            self._add(broker)
        started = time.monotonic()
        async with self._lifetime.running(
            [*(session.run for session in self._sessions), lambda: self._time(seconds)]
        ):
            await self._lifetime.wait()
            for session in self._sessions:
                if session.connection:
                    session.connection.disconnect()
        self._seconds = time.monotonic() - started
        self._keep(self._intake.due())

    def has_reached(self, broker: BrokerSettings) -> bool:
        return broker.label in self._connected

    def findings(self) -> Iterator[Finding]:
        yield from self._unusable
        for session in self._sessions:
            label = session.label
            if label not in self._connected:
                yield Finding("FAIL", "broker", f"{label}: {_with_cure(session)}")
                continue
            if len(session.refused_topics) == len(session.topics) > 0:
                refusal = f"{label} refuses every subscription; let this user read the uplink topics"
                yield Finding("FAIL", "broker", refusal)
                continue
            if session.refused_topics:
                refusal = f"{label} refuses subscriptions to {some(session.refused_topics)}"
                yield Finding("warn", "broker", f"{refusal}; allow this user to read those in use")
            else:
                yield Finding("ok", "broker", f"{label} accepts the login and the subscriptions")
            yield from self._traffic(label)

    def _traffic(self, label: str) -> Iterator[Finding]:
        uplinks, period = self._uplinks[label], f"in {self._seconds:.0f} s"
        if unreadable := self._unreadable[label]:
            messages = f"{counted(unreadable, 'message')} could not be read"
            yield Finding("warn", "traffic", f"{label}: {messages}, the last on {self._last_cause[label]}")
        if not uplinks:
            cure = (
                "make a device transmit, or give more --seconds. If mosquitto_sub -v -t '#' shows uplinks, "
                "name their --topic; if not, check the network server and the broker's access list"
            )
            yield Finding("warn", "traffic", f"{label}: no uplink {period}; {cure}")
            return
        yield Finding("ok", "traffic", f"{label}: {counted(uplinks, 'message')} with uplinks {period}")
        if at_0 := self._at_qos_0[label]:
            fault = f"{at_0} of {uplinks} came at QoS 0, and such are lost while the service is down"
            yield Finding("warn", "QoS", f"{label}: {fault}; {_QOS_CURE}. The Things Stack has only QoS 0")
        else:
            yield Finding("ok", "QoS", f"{label}: all came at QoS 1")

    async def _time(self, seconds: float) -> None:
        if self._sessions:
            trying = [asyncio.create_task(session.tried.wait()) for session in self._sessions]
            await asyncio.wait(trying, timeout=_CONNECT_PATIENCE)
        if any(session.subscribed for session in self._sessions):
            await asyncio.sleep(seconds)
        self._lifetime.end()

    def _add(self, broker: BrokerSettings) -> None:
        topics, label = wanted_topics(broker, self._settings), broker.label
        try:
            session = Session(broker, f"radiofix-doc-{secrets.token_hex(5)}", topics, essential=False)
        except (SettingsError, OSError) as error:
            cause = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) else error
            self._unusable.append(Finding("FAIL", "broker", f"{label}: {cause}"))
            return

        def received(connection: Connection, message: Incoming) -> None:
            connection.acknowledge(message.packet_id)
            if topic_matches_sub(_STATUSES, message.topic):
                self._read_status(message)
            elif not message.retained:
                self._take(label, message)

        if broker is self._settings.mqtt[0]:
            session.signal_topics.append(_STATUSES)
        session.on_message = received
        session.on_change = lambda: self._connected.add(label) if session.subscribed else None
        self._sessions.append(session)

    def _take(self, label: str, message: Incoming) -> None:
        decoded = self._intake.decode(label, message.topic, message.payload)
        for item in decoded:
            if isinstance(item, InputError):
                self._unreadable[label] += 1
                self._last_cause[label] = f"{message.topic}: {item}"
                return
            self._keep(self._intake.add(item, time.monotonic()))
        self._uplinks[label] += bool(decoded)
        self._at_qos_0[label] += bool(decoded) and not message.packet_id

    def _read_status(self, message: Incoming) -> None:
        with suppress(msgspec.DecodeError):
            status = msgspec.json.decode(message.payload, type=_Status)
            if status.state == "online" and status.stale_reason:
                self.stale[unquote(message.topic.split("/")[2])] = status.stale_reason

    def _keep(self, finished: list[Merged]) -> None:
        self.frames += [each.frame for each in finished if each.frame]
        if len(self.frames) >= MAX_FRAMES:
            self._lifetime.end()


def _with_cure(session: Session) -> str:
    cause = session.cause or "no answer"
    if ";" in cause:
        return cause
    cure = "check the address, mqtt:// against mqtts://, and that the broker runs and listens beyond loopback"
    if session.broker.host in ("127.0.0.1", "localhost", "::1"):
        cure = "start a broker (sudo apt install mosquitto), or check the port and mqtt:// against mqtts://"
    return f"{cause}; {cure}"
