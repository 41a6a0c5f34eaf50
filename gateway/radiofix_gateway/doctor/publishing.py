"""Sends messages through the first broker, to see whether it passes them on, retains them and queues them."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

from paho.mqtt.reasoncodes import ReasonCode

from radiofix_gateway.doctor.findings import Finding
from radiofix_gateway.settings import BrokerSettings
from radiofix_gateway.sources.mqtt.connection import Connection, Incoming
from radiofix_gateway.sources.mqtt.session import Session
from radiofix_gateway.sources.mqtt.topics import Message, device_topic

_QUEUED = 3000  # messages; Mosquitto keeps 1,000 unless it is told otherwise
_PATIENCE = 5.0  # seconds


async def check_publishing(broker: BrokerSettings) -> list[Finding]:
    """Under a device's topic, since that is where an access list must let the service publish."""
    name = f"radiofix-doc-{secrets.token_hex(4)}"
    topic, heard, replies = device_topic(name, "check"), list[Incoming](), list[ReasonCode]()

    def reader(lasting: bool) -> Session:
        def take(connection: Connection, message: Incoming) -> None:
            connection.acknowledge(message.packet_id)
            heard.append(message)

        session = Session(broker, name, [topic], lasting=lasting, essential=False)
        session.on_message = take
        return session

    label, findings = broker.label, []
    try:
        async with _connected(Session(broker, f"{name}-o", essential=False)) as writer:
            async with _connected(reader(lasting=True)):
                writer.publish(Message(topic, b"{}"), replies.append)
                await _while_it_grows(lambda: len(heard), 1)
            if not heard:
                cure = "let this user write and read radiofix/#"
                if replies and replies[0].is_failure:
                    return [Finding("FAIL", "publish", f"{label} refuses publishing ({replies[0]}); {cure}")]
                return [
                    Finding("FAIL", "publish", f"{label} discards what is published, or hides it; {cure}")
                ]
            findings += [
                Finding("ok", "publish", f"{label} passes on what is published"),
                *_terms(label, writer),
            ]
            for _ in range(_QUEUED):
                writer.publish(Message(topic, b"{}"), replies.append)
            await _while_it_grows(lambda: len(replies), _QUEUED + 1)
            heard.clear()
            async with _connected(reader(lasting=True)):
                await _while_it_grows(lambda: len(heard), _QUEUED)
    except TimeoutError:
        return [
            *findings,
            Finding("warn", "publish", f"{label} did not let the check finish; it takes two more clients"),
        ]
    finally:
        with suppress(TimeoutError):
            async with _connected(reader(lasting=False)):  # which ends the lasting session
                pass
    if len(heard) >= _QUEUED:
        return [
            *findings,
            Finding("ok", "queue", f"{label} kept all of {_QUEUED:,} messages for an absent client"),
        ]
    fault = f"{label} kept {len(heard):,} of {_QUEUED:,} messages for an absent client"
    cure = (
        "uplinks beyond that are lost while the service is down; in Mosquitto, set max_queued_messages 100000"
    )
    return [*findings, Finding("warn", "queue", f"{fault}, so {cure}")]


def _terms(label: str, connection: Connection) -> list[Finding]:
    faults = ["retains nothing, so a new subscriber sees no last position"] * (not connection.terms.retains)
    faults += [f"allows only QoS {connection.terms.qos}, so an event may come twice"] * (
        connection.terms.qos < 2
    )
    return [Finding("warn", "publish", f"{label} {fault}") for fault in faults]


@asynccontextmanager
async def _connected(session: Session) -> AsyncIterator[Connection]:
    running = asyncio.create_task(session.run())
    try:
        async with asyncio.timeout(_PATIENCE):
            await session.tried.wait()
        if not (connection := session.connection):
            raise TimeoutError
        yield connection
        if connection.is_open:
            connection.disconnect()
    finally:
        running.cancel()
        await asyncio.gather(running, return_exceptions=True)


async def _while_it_grows(count: Callable[[], int], enough: int) -> None:
    """Until there are enough, or none has come for a while."""
    clock = asyncio.get_running_loop().time
    before, deadline = count(), clock() + _PATIENCE / 3
    while count() < enough and clock() < deadline:
        await asyncio.sleep(0.01)
        if count() > before:
            before, deadline = count(), clock() + _PATIENCE / 3
