"""Starting the service, looking after it, and stopping it without losing anything."""

import asyncio
import gc
import logging
from contextlib import suppress

import msgspec

from radiofix_gateway.alerts.health import HealthWatch
from radiofix_gateway.lifetime import Lifetime
from radiofix_gateway.service import systemd
from radiofix_gateway.service.parts import Parts
from radiofix_gateway.service.status import Announcer, status_of
from radiofix_gateway.sources.mqtt.topics import Message, service_topic

log = logging.getLogger(__name__)

STATUS_INTERVAL = 2.0  # seconds between looks at whether the status has changed
_START_PATIENCE = 1.0  # seconds that "online" waits for the other brokers


async def run(parts: Parts) -> None:
    """Until SIGTERM or SIGINT, or an error that the service cannot carry on from."""
    lifetime, announcer = Lifetime(), Announcer(parts)

    def connection_changed() -> None:
        parts.on_connection()
        parts.flow.turn()
        announcer.announce()

    for session in filter(None, [*parts.brokers, parts.writer]):
        session.on_change = connection_changed
    parts.flow.inbox.resume()
    parts.flow.turn()
    async with lifetime.running([*(session.run for session in parts.sessions), *parts.sending]):
        try:
            async with lifetime.running([lambda: _look_after(parts, announcer), *parts.jobs]):
                await lifetime.wait()
            announcer.is_on = False
            await _finish(parts)
        finally:
            parts.outbox.queue.save()
            if parts.history:
                await parts.history.flush()
        parts.flow.settle()
        await announcer.sign_off()
        parts.outbox.queue.save()  # answers to QoS 0 messages that came meanwhile
        for session in [*parts.sessions, *parts.late_sessions]:
            if session.connection:
                session.connection.disconnect()
    log.info("stopped: frames=%d spooled=%d", parts.counters.frames, parts.outbox.queue.saved)


async def _look_after(parts: Parts, announcer: Announcer) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(_START_PATIENCE):
            for session in parts.sessions:
                await session.tried.wait()
    await asyncio.sleep(0)  # the ports have their first try
    announcer.is_on = True
    gc.freeze()  # a search for cycles through every module would hold up a frame for milliseconds
    log.info("started: name=%s model=%s state=%s", parts.name, parts.model_id or "none", parts.state.path)
    systemd.notify("READY=1")
    health = HealthWatch(parts.name)
    while True:
        systemd.notify("WATCHDOG=1")  # from the loop that answers frames, so a stuck service is restarted
        announcer.announce()
        _tell_health(parts, health)
        await asyncio.sleep(STATUS_INTERVAL)
        parts.outbox.save_if_stalled()
        parts.flow.turn()


def _tell_health(parts: Parts, health: HealthWatch) -> None:
    events = list(health.events(status_of(parts)))
    for event in events:
        if event.part.startswith(("model_stale", "receiver ")):  # the other parts log their own
            level = logging.WARNING if event.event == "problem" else logging.INFO
            log.log(level, "%s: part=%s cause=%s", event.event, event.part, event.text)
    if parts.alerts:
        parts.alerts.add_events([*events])
    if parts.brokers:
        topic = service_topic(parts.name, "health")
        parts.outbox.send([Message(topic, msgspec.json.encode(event)) for event in events])
    parts.on_look()


async def _finish(parts: Parts) -> None:
    """Answer the work in hand, and give the broker a moment to confirm it."""
    systemd.notify("STOPPING=1")
    parts.flow.inbox.is_closing = True
    parts.flow.turn()
    collector, zones = parts.pipeline.collector, parts.pipeline.zones
    if collector:
        await collector.finish()
    if parts.writer and parts.writer.connection:
        await parts.writer.connection.wait_until(lambda: not (parts.outbox.queue or zones.waiting))
