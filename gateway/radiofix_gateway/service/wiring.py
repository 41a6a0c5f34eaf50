"""Makes the parts that the settings call for, and joins them."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from typing import TYPE_CHECKING

from radiofix_edge.intake import Intake
from radiofix_gateway.delivery.database import StateDatabase
from radiofix_gateway.delivery.event_sender import READ_BACK_TOPICS, EventSender
from radiofix_gateway.delivery.outbox import ANSWERS, Outbox
from radiofix_gateway.delivery.receipts import PARKED
from radiofix_gateway.models.sources import model_source
from radiofix_gateway.models.watch import ModelWatch
from radiofix_gateway.outlets import owntracks
from radiofix_gateway.outlets.answers import device_messages, print_answers, print_lines
from radiofix_gateway.outlets.home_assistant import HomeAssistant
from radiofix_gateway.service.flow import Flow
from radiofix_gateway.service.parts import Parts
from radiofix_gateway.service.pipeline import Pipeline
from radiofix_gateway.service.state import StateFolder
from radiofix_gateway.service.status import status_of
from radiofix_gateway.settings import BrokerSettings, Settings
from radiofix_gateway.sources.mqtt.session import Session
from radiofix_gateway.sources.mqtt.topics import wanted_topics
from radiofix_gateway.sources.serial_source import SerialSource
from radiofix_gateway.status import Counters
from radiofix_gateway.zones.keeper import ZoneKeeper
from radiofix_gateway.zones.store import ZoneStore

if TYPE_CHECKING:
    from radiofix_gateway.survey.collector import Collector


@contextmanager
def wired(settings: Settings, state: StateFolder) -> Iterator[Parts]:
    """A mistake in the settings raises here, before anything runs."""
    name, counters = settings.name or state.name, Counters()
    with ExitStack() as stack:
        store = zones = collector = None
        if settings.zones:
            store = stack.enter_context(closing(ZoneStore(state.private_file("zones.sqlite"), counters)))
            zones = ZoneKeeper(settings.zones, settings, store, counters)
        models = model = None
        if settings.model:
            source = model_source(settings.model, settings.model_token_file)
            models = ModelWatch(source, state.path, settings.model_poll)
            model = models.first(may_wait=bool(settings.db))
        if settings.db:
            collector = stack.enter_context(closing(_collector(settings.db, settings, state, counters)))

        brokers = [_uplink_session(broker, name, settings, state) for broker in settings.mqtt]
        # Its own connection, or confirmations would queue behind a backlog and the answers pile up.
        writer = Session(settings.mqtt[0], f"{name}-out") if brokers else None
        spool = StateDatabase(state.private_file("spool.sqlite"), ANSWERS.definition + PARKED.definition)
        stack.callback(spool.close)
        outbox = Outbox(writer, spool, settings.spool_megabytes * 1e6, counters)
        intake = Intake(settings.devices, settings.boxes, settings.merge_window)
        pipeline = Pipeline(settings, counters, zones, collector, outbox)
        flow = Flow(brokers, intake, pipeline, outbox, spool, counters)
        ports = [
            SerialSource(port, settings.boxes, intake.merger, flow.from_port).port for port in settings.serial
        ]
        parts = Parts(
            name, state, counters, brokers, writer, ports, flow, pipeline, outbox, [*brokers], [], models
        )

        parts.jobs += [port.run for port in ports]
        if writer:
            writer.on_read = flow.settle
            parts.sessions.append(writer)
        if model:
            pipeline.use_model(model)
        if models:
            parts.jobs.append(partial(models.run, pipeline.use_model))
        if collector:
            collector.on_progress = flow.settle
            parts.jobs.append(collector.run)
        if zones and store:
            _add_zones(parts, settings, zones, store)
        _add_outlets(parts, settings)
        if settings.http:
            _add_http(parts, settings)
        del model  # or the first would stay in memory beside its successors
        yield parts


def _uplink_session(broker: BrokerSettings, name: str, settings: Settings, state: StateFolder) -> Session:
    topics = wanted_topics(broker, settings)
    dropped = state.dropped_topics(broker.address, topics)
    return Session(
        broker, name, topics, dropped_topics=dropped, lasting=True, essential=broker is settings.mqtt[0]
    )


def _collector(location: str, settings: Settings, state: StateFolder, counters: Counters) -> "Collector":
    from radiofix_gateway.survey.collector import Collector  # SQLAlchemy takes 20 MB

    return Collector(location, state.private_file("backlog.sqlite"), settings.spool_megabytes * 1e6, counters)


def _add_zones(parts: Parts, settings: Settings, zones: ZoneKeeper, store: ZoneStore) -> None:
    zones.check()
    parts.jobs.append(partial(zones.run, parts.is_listening))
    if not settings.mqtt:
        zones.on_events = print_lines
        return
    writer = Session(settings.mqtt[0], f"{parts.name}-evt")
    reader = Session(settings.mqtt[0], f"{parts.name}-chk", READ_BACK_TOPICS, lasting=True, essential=False)
    sender = parts.event_sender = EventSender(store.events, writer, reader, settings.zone_qos)
    zones.on_events = lambda events: sender.wake()
    parts.sessions += [writer, reader]


def _add_outlets(parts: Parts, settings: Settings) -> None:
    pipeline = parts.pipeline
    pipeline.outlets.append(device_messages if settings.mqtt else print_answers)
    if settings.home_assistant:
        pipeline.outlets.append(HomeAssistant(parts.name, settings.home_assistant_prefix))
    if settings.owntracks:
        if pipeline.locator:
            owntracks.check_site(pipeline.locator.model.manifest.site)
        pipeline.outlets.append(owntracks.owntracks_messages)


def _add_http(parts: Parts, settings: Settings) -> None:
    from radiofix_gateway.web.backend import Backend
    from radiofix_gateway.web.map.live import LiveMap
    from radiofix_gateway.web.routes import listener_for

    backend = Backend(parts.name, settings, parts.counters, parts.pipeline, partial(status_of, parts))
    live_map = LiveMap(backend)
    parts.pipeline.outlets.append(live_map.show)
    parts.jobs.append(listener_for(backend, live_map).run)
