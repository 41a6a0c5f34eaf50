"""Writing what the sources deliver into a recording."""

import asyncio
import os
import secrets
import time
from pathlib import Path

from radiofix_edge.errors import RadiofixError
from radiofix_edge.files.recording import Event, MqttEvent, RecordingWriter, SerialEvent
from radiofix_gateway.lifetime import Lifetime
from radiofix_gateway.settings import BrokerSettings, SerialSettings, Settings
from radiofix_gateway.sources.mqtt.connection import Connection, Incoming
from radiofix_gateway.sources.mqtt.session import Session
from radiofix_gateway.sources.mqtt.topics import wanted_topics
from radiofix_gateway.sources.serial_port import SerialPort


class Recorder:
    def __init__(self, settings: Settings) -> None:
        self._sessions = [self._session(broker, wanted_topics(broker, settings)) for broker in settings.mqtt]
        self._ports = [self._port(port) for port in settings.serial]
        self._count = 0
        # Times count on from here, so that a clock step leaves the gaps between events true.
        self._epoch = time.time() - time.monotonic()

    async def run(self, output: Path, seconds: float | None) -> int:
        """Record until a signal or the time is up, and return the number of events."""
        if output.exists():
            raise RadiofixError(f"{output} already exists; name a new file")
        lifetime = Lifetime()
        if seconds:
            asyncio.get_running_loop().call_later(seconds, lifetime.end)
        try:
            with open(output, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as self._file:
                self._writer = RecordingWriter(self._file)
                self._file.flush()
                async with lifetime.running(
                    [*(s.run for s in self._sessions), *(s.run for s in self._ports)]
                ):
                    await lifetime.wait()
        except RadiofixError:
            if not self._count:  # a refused login should not block the next try
                output.unlink()
            raise
        return self._count

    def _session(self, broker: BrokerSettings, topics: list[str]) -> Session:
        session = Session(broker, f"radiofix-rec-{secrets.token_hex(5)}", topics)

        def received(connection: Connection, message: Incoming) -> None:
            if not message.retained:  # which the service would ignore, and a replay would pass off as new
                self._write(MqttEvent(self._now(), session.label, message.topic, message.payload))
            connection.acknowledge(message.packet_id)

        session.on_message = received
        return session

    def _port(self, port: SerialSettings) -> SerialPort:
        return SerialPort(
            port, lambda data: self._write(SerialEvent(self._now(), port.port, data)), lambda: None
        )

    def _now(self) -> float:
        return round(self._epoch + time.monotonic(), 6)

    def _write(self, event: Event) -> None:
        try:
            self._writer.write(event)
            self._file.flush()
        except OSError as error:  # which a session would take for its own socket's
            raise RadiofixError(f"{self._file.name}: {error.strerror}; the events so far are kept") from error
        self._count += 1
