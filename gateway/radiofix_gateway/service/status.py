"""Building the service's status, and telling the first broker."""

import logging
import time
from importlib.metadata import version

import msgspec
from paho.mqtt.reasoncodes import ReasonCode

from radiofix_gateway.service.parts import Parts
from radiofix_gateway.sources.mqtt.connection import Connection
from radiofix_gateway.sources.mqtt.topics import Message, status_topic
from radiofix_gateway.status import LastWill, PromisedError, Status
from radiofix_gateway.wording import stale_text

log = logging.getLogger(__name__)

_REFUSAL_PAUSE = 60.0  # seconds
_VERSION = version("radiofix")


def status_of(parts: Parts) -> Status:
    pipeline, intake, sender = parts.pipeline, parts.flow.inbox.intake, parts.event_sender
    collector, zones = pipeline.collector, pipeline.zones
    health, promised = pipeline.receiver_health(), pipeline.score.promised
    live_error, too_wrong = pipeline.score.figures(pipeline.site)
    reason = health.stale or too_wrong
    refusing = next((each for each in parts.brokers if each.subscribed and not each.is_listening), None)
    delivery = [
        refusing and f"{refusing.label} refuses every subscription; let this user read the uplink topics",
        parts.outbox.problem,
        sender and sender.problem,
        parts.loop_back
        and parts.loop_back.problem(parts.brokers[0].subscribed and not parts.flow.has_backlog),
    ]
    return Status(
        **msgspec.structs.asdict(parts.counters) | {"ignored": parts.counters.ignored + intake.strangers},
        state="offline" if refusing and not parts.is_listening() else "online",
        model=parts.model_id,
        version=_VERSION,
        model_problem=parts.models.problem if parts.models else None,
        database_problem=collector.problem if collector else None,
        zone_problem=zones.problem,
        delivery_problem=next((each for each in delivery if isinstance(each, str)), None),
        history_problem=parts.history.problem if parts.history else None,
        alert_problem=parts.alerts.problem if parts.alerts else None,
        merged_copies=intake.merger.merged_copies,
        late_copies=intake.merger.late_copies,
        duplicates=intake.merger.duplicates,
        publishing=bool(parts.writer and parts.writer.subscribed),
        spooled=parts.outbox.queue.saved,
        events_waiting=zones.waiting,
        alerts_waiting=parts.alerts.waiting if parts.alerts else 0,
        unstored=len(collector.queue) if collector else 0,
        brokers={session.label: session.is_listening for session in parts.brokers},
        ports={port.label: port.is_open for port in parts.ports},
        silent_receivers=health.silent,
        unknown_receivers=health.unknown,
        moved_receivers=health.moved,
        receiver_problems={name: health.changes[name].text for name in health.main if name in health.changes},
        model_stale=reason is not None,
        stale_reason=reason and stale_text(reason),
        live_error=live_error,
        promised_error=PromisedError(round(promised.mean, 3), round(promised.median, 3))
        if promised
        else None,
    )


class Announcer:
    """Says nothing until `is_on` is set."""

    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._session = parts.brokers[0] if parts.brokers else None
        self._announced: tuple[Connection, Message] | None = None
        self._quiet_until = 0.0
        self.is_on = False
        if self._session:
            self._session.will = lambda: self._message(LastWill("offline", parts.model_id))

    def announce(self) -> None:
        """If the status has changed, or the connection."""
        if (
            self.is_on
            and self._session
            and self._session.subscribed
            and time.monotonic() >= self._quiet_until
        ):
            connection, message = self._session.connection, self._message(status_of(self._parts))
            if connection and (connection, message) != self._announced:
                if loop_back := self._parts.loop_back:
                    loop_back.sent(connection)
                self._announced = connection, message
                connection.publish(message, self._replied)

    async def sign_off(self) -> None:
        if self._session and self._session.connection:
            status = msgspec.structs.replace(status_of(self._parts), state="offline")
            await self._session.connection.deliver(self._message(status))

    def _replied(self, reason: ReasonCode) -> None:
        if reason.is_failure:  # which can cost the connection that the uplinks come by
            self._announced, self._quiet_until = None, time.monotonic() + _REFUSAL_PAUSE
            log.error("status refused by the broker; check its access list: cause=%s", reason)

    def _message(self, status: Status | LastWill) -> Message:
        return Message(status_topic(self._parts.name), msgspec.json.encode(status), retain=True)
