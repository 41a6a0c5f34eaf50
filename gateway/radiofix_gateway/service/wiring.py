"""The service: sources, the locator and the outbox, joined on one event loop."""

import asyncio
import gc
import logging
import time
from collections.abc import Collection
from contextlib import ExitStack, closing, suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from radiofix_edge.answer import Answer, Position
from radiofix_edge.frame import Frame
from radiofix_edge.locator import Locator
from radiofix_edge.locator.health import ReceiverHealth
from radiofix_edge.model import Model
from radiofix_gateway.alarm import Alarm
from radiofix_gateway.counters import Counters
from radiofix_gateway.delivery.database import Spool
from radiofix_gateway.delivery.outbox import Outbox
from radiofix_gateway.delivery.receipts import Receipt, Receipts
from radiofix_gateway.lifetime import Job, Lifetime
from radiofix_gateway.models.sources import model_source
from radiofix_gateway.models.watch import ModelWatch
from radiofix_gateway.outlets.answers import Located, Publisher, device_messages, print_answers
from radiofix_gateway.service.state import StateFolder
from radiofix_gateway.service.systemd import notify
from radiofix_gateway.settings import BrokerSettings, Settings
from radiofix_gateway.sources.inbox import Intake
from radiofix_gateway.sources.mqtt.connection import Connection
from radiofix_gateway.sources.mqtt.packets import Incoming
from radiofix_gateway.sources.mqtt.session import Link
from radiofix_gateway.sources.mqtt.topics import Message, status_topic, wanted_topics
from radiofix_gateway.sources.serial_source import SerialSource
from radiofix_gateway.status import LastWill, Status

if TYPE_CHECKING:
    from radiofix_gateway.survey.collector import Collector
    from radiofix_gateway.zones.keeper import ZoneKeeper

log = logging.getLogger(__name__)

MAX_BATCH = 256  # frames to one call of the locator, which bounds its memory
STATUS_INTERVAL = 2.0  # seconds between looks at whether the status has changed
_START_PATIENCE = 1.0  # seconds that "online" waits for the other brokers


class Service:
    """To add a feature, append to `publishers` or `jobs` before `run`. Use it from the event loop only."""

    def __init__(self, settings: Settings, state: StateFolder) -> None:
        self.settings, self.state = settings, state
        self.name = settings.name or state.name
        self.counters = Counters()
        self.publishers: list[Publisher] = [device_messages if settings.mqtt else print_answers]
        self.jobs: list[Job] = [self._look_after]  # cancelled at a stop; one that fails ends the service
        self.wants_beliefs = False
        self.locator: Locator | None = None  # None while the service only collects
        self._model_id: str | None = None
        self.alerts = self._watch_zones(settings.zones) if settings.zones else None
        self._watch = self._watch_model(settings.model) if settings.model else None
        if self.alerts:
            self.alerts.check()
        self.collector = self._collect(settings.db) if settings.db else None

        self._version = version("radiofix")
        self._intake = Intake(settings, self.counters)
        self._links = [self._link(broker) for broker in settings.mqtt]
        self._home = self._links[0] if self._links else None  # gets the status
        self._outlet = self._answer_link(self._home.broker) if self._home else None
        self._all_links = [*self._links, self._outlet] if self._outlet else []
        if self.alerts and self.alerts.courier:
            self._all_links.append(self.alerts.courier)
        sources = [SerialSource(port, settings.boxes, self._intake, self._work) for port in settings.serial]
        self._ports = [source.port for source in sources]
        self.jobs += [port.run for port in self._ports]
        self._spool = Spool(state.private_file("spool.sqlite"), settings.spool_megabytes * 1e6)
        self._outbox = Outbox(self._outlet, self._spool, self.counters)
        self._receipts = Receipts(self._outbox, self._spool, self._collected)
        self._merge_alarm = Alarm(self._work)
        self._started = self._stopping = False
        self._announced: tuple[Connection, Message] | None = None
        if self._home:
            self._home.will = lambda: self._status_message(LastWill("offline", self._model_id))

    def use_model(self, model: Model) -> None:
        """Every model comes through here, the first during `__init__`. It answers from the next batch on."""
        settings = self.settings
        self.locator = Locator(
            model, tracking=settings.tracking, speed=settings.speed, aliases=settings.aliases
        )
        self._model_id = model.id
        if self.alerts:
            self.alerts.use_model(model)

    def answer(self, frames: list[Frame], redelivered: Collection[int] = ()) -> list[Answer]:
        """Locate whole, dated frames and publish the answers."""
        located = Located(frames, self.locate(frames), redelivered)
        self.publish([message for publisher in self.publishers for message in publisher(located)])
        return located.answers

    def locate(self, frames: list[Frame]) -> list[Answer]:
        """Locate and count, but tell no publisher."""
        assert self.locator
        answers = self.locator.locate(frames, beliefs=self.wants_beliefs)
        positions = sum(isinstance(answer.message, Position) for answer in answers)
        self.counters.frames += len(frames)
        self.counters.positions += positions
        self.counters.no_fixes += len(frames) - positions
        return answers

    def publish(self, messages: list[Message]) -> None:
        """Send to the first broker, in order and at least once."""
        if self._home:
            self._outbox.add(messages)
            self._outbox.advance()

    def status(self) -> Status:
        health = self.locator.receiver_health() if self.locator else ReceiverHealth([], [])
        merger, collector, alerts = self._intake.merger, self.collector, self.alerts
        return Status(
            **msgspec.structs.asdict(self.counters),
            state="online",
            model=self._model_id,
            version=self._version,
            model_problem=self._watch.problem if self._watch else None,
            database_problem=collector.problem if collector else None,
            zone_problem=alerts.problem if alerts else None,
            merged_copies=merger.merged_copies,
            late_copies=merger.late_copies,
            duplicates=merger.duplicates,
            publishing=bool(self._outlet and self._outlet.subscribed),
            spooled=len(self._spool),
            events_waiting=alerts.waiting if alerts else 0,
            unstored=collector.unstored if collector else 0,
            brokers={link.label: link.subscribed for link in self._links},
            ports={port.label: port.is_open for port in self._ports},
            silent_receivers=health.silent,
            unknown_receivers=health.unknown,
        )

    async def run(self) -> None:
        """Until SIGTERM or SIGINT, or an error that the service cannot carry on from."""
        lifetime = Lifetime()
        with closing(self._spool), ExitStack() as stack:
            if self.collector:
                stack.callback(self.collector.close)
            if self.alerts:
                stack.callback(self.alerts.close)
            self._resume_parked()
            async with lifetime.running(link.run for link in self._all_links):
                try:
                    async with lifetime.running(self.jobs):
                        await lifetime.wait()
                    await self._finish()
                finally:
                    self._outbox.save()
                await self._sign_off()
        log.info("stopped: frames=%d spooled=%d", self.counters.frames, len(self._spool))

    def _watch_model(self, location: str) -> ModelWatch:
        settings = self.settings
        source = model_source(location, settings.model_token_file)
        watch = ModelWatch(source, self.state.path, settings.model_poll)
        if model := watch.first(may_wait=bool(settings.db)):
            self.use_model(model)
        self.jobs.append(partial(watch.run, self.use_model))
        return watch

    def _watch_zones(self, path: Path) -> "ZoneKeeper":
        from radiofix_gateway.zones.keeper import ZoneKeeper

        alerts = ZoneKeeper(path, self.settings, self.name, self.state, self.counters)
        self.wants_beliefs = True
        self.publishers.append(alerts.observe)
        self.jobs.append(partial(alerts.run, self._is_listening))
        return alerts

    def _is_listening(self) -> bool:
        """Whether frames can arrive. With neither a broker nor a port, they come over HTTP."""
        sources = [*(link.subscribed for link in self._links), *(port.is_open for port in self._ports)]
        return any(sources) or not sources

    def _collect(self, location: str) -> "Collector":
        from radiofix_gateway.survey.collector import Collector  # SQLAlchemy takes 20 MB

        backlog = Spool(self.state.private_file("backlog.sqlite"), self.settings.spool_megabytes * 1e6)
        collector = Collector(location, backlog, self.counters)
        collector.on_progress = lambda: self._receipts.settle()
        self.jobs.append(collector.run)
        return collector

    def _collected(self) -> int:
        """With no room anywhere, unacknowledged frames would stop the broker and with it the positions."""
        assert self.collector
        return self.collector.last if self.collector.is_stuck and self.locator else self.collector.safe

    def _link(self, broker: BrokerSettings) -> Link:
        topics = wanted_topics(broker, self.settings)
        link = Link(
            broker,
            self.name,
            topics,
            dropped_topics=self.state.dropped_topics(broker.address, topics),
            persistent=True,
            essential=broker is self.settings.mqtt[0],
        )
        link.on_message = lambda connection, message: self._received(link, connection, message)
        link.on_read = self._work
        link.on_change = self._link_changed
        return link

    def _answer_link(self, broker: BrokerSettings) -> Link:
        """Its own connection, or confirmations would queue behind a backlog and the answers pile up."""
        link = Link(broker, f"{self.name}-out", ())
        link.on_read = self._work
        link.on_change = self._link_changed
        return link

    def _resume_parked(self) -> None:
        for parked in self._spool.parked():
            receipt = Receipt(parked.time, parked.source, parked.topic, parked.payload, redelivered=True)
            receipt.parked_id, receipt.unanswered = parked.id, 1  # so that it is unparked even if unreadable
            self._intake.add_message(receipt)
            self._receipts.answered([receipt])
        self._work()

    def _received(self, link: Link, connection: Connection, message: Incoming) -> None:
        if self._stopping and message.packet_id:
            return  # unacknowledged, so the broker keeps it for the next start
        self.counters.messages += 1
        receipt = Receipt(
            time.time(), link.label, message.topic, message.payload, message.redelivered, message.packet_id
        )
        if message.retained:
            self.counters.ignored += 1
            log.warning("retained message ignored, since it may be old: topic=%s", message.topic)
        else:
            self._intake.add_message(receipt)
        if message.packet_id:
            self._receipts.owe(connection, receipt, link.broker.max_unacknowledged)

    def _work(self) -> None:
        """Answer all that is ready, as one batch. Called after every read, so a lone frame never waits."""
        frames, redelivered, receipts, arrivals = self._intake.take(everything=self._stopping)
        if self.locator:
            for start in range(0, len(frames), MAX_BATCH):
                batch = frames[start : start + MAX_BATCH]
                self._answer_safely(batch, {index - start for index in redelivered})
        else:
            self.counters.frames += len(frames)
        self._outbox.advance()
        if self.collector:
            self.collector.add(arrivals)
        self._receipts.answered(receipts, self.collector.last if self.collector else 0)
        self._receipts.settle()
        self._merge_alarm.set(self._intake.merger.next_deadline)

    def _answer_safely(self, frames: list[Frame], redelivered: Collection[int]) -> None:
        """A frame that trips a fault must cost neither its batch nor, sent again, every restart."""
        try:
            self.answer(frames, redelivered)
        except OSError:
            raise  # not the frame's doing
        except Exception as error:
            if len(frames) > 1:
                for index, frame in enumerate(frames):
                    self._answer_safely([frame], (0,) if index in redelivered else ())
                return
            self.counters.failed += 1
            log.exception(
                "a fault in radiofix, please report it: device=%s cause=%r", frames[0].device, error
            )

    def _link_changed(self) -> None:
        self._work()
        self._announce()

    async def _look_after(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(_START_PATIENCE):
                for link in self._all_links:
                    await link.tried.wait()
        await asyncio.sleep(0)  # the ports have their first try
        self._started = True
        gc.freeze()  # a search for cycles through every module would hold up a frame for milliseconds
        log.info("started: name=%s model=%s state=%s", self.name, self._model_id or "none", self.state.path)
        notify("READY=1")
        while True:
            notify("WATCHDOG=1")  # from the loop that answers frames, so a stuck service is restarted
            self._announce()
            await asyncio.sleep(STATUS_INTERVAL)
            self._outbox.save_if_stalled()
            self._work()

    def _status_message(self, status: Status | LastWill) -> Message:
        return Message(status_topic(self.name), msgspec.json.encode(status), retain=True)

    def _announce(self) -> None:
        if self._started and not self._stopping and self._home and self._home.subscribed:
            connection, message = self._home.connection, self._status_message(self.status())
            if connection and (connection, message) != self._announced:
                self._announced = connection, message
                connection.publish(message)

    async def _finish(self) -> None:
        """Answer the work in hand, and give the broker a moment to confirm it."""
        notify("STOPPING=1")
        self._stopping = True
        self._work()
        if self.collector:
            await self.collector.finish()
        if self.alerts:
            await self.alerts.finish()
        if self._outlet and self._outlet.connection:
            await self._outlet.connection.wait_until(lambda: not self._outbox)

    async def _sign_off(self) -> None:
        self._receipts.settle()
        if self._home and self._home.connection:
            status = msgspec.structs.replace(self.status(), state="offline")
            await self._home.connection.deliver(self._status_message(status))
        self._outbox.save()  # answers to QoS 0 messages that came meanwhile
        for link in self._all_links:
            if link.connection:
                link.connection.disconnect()
