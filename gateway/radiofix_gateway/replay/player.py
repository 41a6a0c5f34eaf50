"""Playing a recording to brokers and serial ports."""

import secrets
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import serial
from paho.mqtt.client import Client, MQTTMessageInfo
from paho.mqtt.reasoncodes import ReasonCode

from radiofix_edge.errors import InputError, RadiofixError
from radiofix_edge.files.recording import Event, MqttEvent
from radiofix_gateway.settings import BrokerSettings, Settings
from radiofix_gateway.sources.mqtt.client import Clients
from radiofix_gateway.sources.pseudo_terminal import PseudoTerminal
from radiofix_gateway.sources.serial_port import port_errors

_PATIENCE = 30.0  # seconds to wait for a broker
_MAX_UNCONFIRMED = 200
_SETTLE = 0.5  # seconds; a reader discards what came as it opened the port, and closing discards the unread

Write = Callable[[bytes], Any]


class BrokerTarget:
    """Publishes at QoS 1, never far ahead of the broker's confirmations."""

    def __init__(self, broker: BrokerSettings) -> None:
        self._label = broker.label
        self._unconfirmed: deque[MQTTMessageInfo] = deque()
        self._client = Clients(broker).new(f"radiofix-play-{secrets.token_hex(4)}")
        replies: list[ReasonCode] = []
        replied = threading.Event()

        def on_connect(
            _client: Client, _data: Any, _flags: Any, reason: ReasonCode, _properties: Any
        ) -> None:
            replies.append(reason)
            replied.set()

        self._client.on_connect = on_connect
        try:
            self._client.connect(broker.host, broker.port)
        except OSError as error:
            raise RadiofixError(
                f"broker {self._label}: {error}; check its address and TLS settings"
            ) from error
        self._client.loop_start()
        if not replied.wait(_PATIENCE) or replies[0].is_failure:
            cause = replies[0] if replies else "no answer"
            raise RadiofixError(f"broker {self._label}: {cause}; check the login and the TLS settings")

    def publish(self, event: MqttEvent) -> None:
        try:
            self._unconfirmed.append(self._client.publish(event.topic, event.payload, 1))
        except ValueError as error:
            raise InputError(f"cannot publish to {event.topic!r}: {error} Mend the recording") from error
        self._confirm(_MAX_UNCONFIRMED)

    def close(self) -> None:
        self._confirm(0)
        self._client.disconnect()
        self._client.loop_stop()

    def _confirm(self, left: int) -> None:
        while len(self._unconfirmed) > left:
            delivery = self._unconfirmed.popleft()
            if not delivery.rc:
                delivery.wait_for_publish(_PATIENCE)
            if delivery.rc or not delivery.is_published():
                self._unconfirmed.clear()
                raise RadiofixError(f"broker {self._label} went away during the replay; start it again")


@contextmanager
def open_targets(settings: Settings, pty: Path | None) -> Iterator[tuple[list[BrokerTarget], list[Write]]]:
    with ExitStack() as stack:
        brokers = []
        for broker in settings.mqtt:
            brokers.append(BrokerTarget(broker))
            stack.callback(brokers[-1].close)
        ports: list[Write] = []
        for each in settings.serial:
            with port_errors(each.port):
                port = stack.enter_context(serial.serial_for_url(each.port, each.baud))
            stack.callback(port.flush)
            ports.append(port.write)
        if pty:
            terminal = stack.enter_context(PseudoTerminal(pty))
            terminal.wait_until_opened()
            time.sleep(_SETTLE)
            stack.callback(time.sleep, _SETTLE)
            ports.append(terminal.write)
        yield brokers, ports


def play(
    events: Iterable[Event], brokers: Sequence[BrokerTarget], ports: Sequence[Write], speed: float
) -> tuple[int, Counter[str]]:
    """The number of events played, and of those left out by the flag that they lacked."""
    broker_numbers: dict[str, int] = {}
    port_numbers: dict[str, int] = {}
    played, skipped = 0, Counter[str]()
    due, previous = time.monotonic(), None
    for event in events:
        if speed and previous is not None:
            due += max(0, event.time - previous) / speed
            time.sleep(max(0, due - time.monotonic()))
        previous = event.time
        if isinstance(event, MqttEvent):
            if not brokers:
                skipped["--mqtt"] += 1
                continue
            brokers[broker_numbers.setdefault(event.source, len(broker_numbers)) % len(brokers)].publish(
                event
            )
        else:
            # Two ports' bytes on one line would garble each other.
            number = port_numbers.setdefault(event.source, len(port_numbers))
            if number >= len(ports):
                skipped[f"a --serial port for {event.source!r}"] += 1
                continue
            ports[number](event.data)
        played += 1
    return played, skipped
