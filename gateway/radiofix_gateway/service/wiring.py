"""Makes the parts that the settings call for, and joins them."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from radiofix_edge.answer import Position
from radiofix_edge.intake import Intake
from radiofix_gateway.alerts.sender import Alerts
from radiofix_gateway.delivery.database import StateDatabase
from radiofix_gateway.delivery.event_sender import READ_BACK_TOPICS, EventSender
from radiofix_gateway.delivery.loop_back import LoopBack
from radiofix_gateway.delivery.outbox import ANSWERS, Outbox
from radiofix_gateway.delivery.receipts import PARKED
from radiofix_gateway.history import store as history_store
from radiofix_gateway.history.keeper import History
from radiofix_gateway.layout.store import LayoutStore
from radiofix_gateway.models.sources import model_source
from radiofix_gateway.models.versions import Versions
from radiofix_gateway.models.watch import ModelWatch
from radiofix_gateway.outlets import owntracks
from radiofix_gateway.outlets.answers import clear_position, device_messages, print_answers, print_lines
from radiofix_gateway.outlets.discovery import Discovery
from radiofix_gateway.outlets.home_assistant import HomeAssistant
from radiofix_gateway.outlets.site_health import SiteHealth
from radiofix_gateway.service.flow import Flow
from radiofix_gateway.service.forgetting import forget_on_request
from radiofix_gateway.service.parts import Parts
from radiofix_gateway.service.pipeline import Pipeline
from radiofix_gateway.service.state import StateFolder
from radiofix_gateway.service.status import status_of
from radiofix_gateway.settings import URL_ATTEMPT, BrokerSettings, Settings
from radiofix_gateway.sources.mqtt.connection import Incoming
from radiofix_gateway.sources.mqtt.session import Session
from radiofix_gateway.sources.mqtt.topics import status_topic, wanted_topics
from radiofix_gateway.sources.serial_source import SerialSource
from radiofix_gateway.status import Counters
from radiofix_gateway.zones.file import ZonesFile
from radiofix_gateway.zones.keeper import RECENT_EVENTS, ZoneKeeper
from radiofix_gateway.zones.store import ZoneStore

if TYPE_CHECKING:
    from radiofix_gateway.survey.collector import Collector

Latest = list[tuple[float, Position]]  # each device's last position from before a restart, with its time


@contextmanager
def wired(settings: Settings, state: StateFolder) -> Iterator[Parts]:
    """A mistake in the settings raises here, before anything runs."""
    name, counters = settings.name or state.name, Counters()
    with ExitStack() as stack:
        store = stack.enter_context(closing(ZoneStore(state.private_file("zones.sqlite"), counters)))
        zones = ZoneKeeper(settings, store, ZonesFile(settings, state.path), counters)
        models = model = collector = None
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
        pipeline = Pipeline(settings, counters, zones, collector, outbox, LayoutStore(state.path))
        flow = Flow(brokers, intake, pipeline, outbox, spool, counters)
        ports = [
            SerialSource(port, settings.boxes, intake.merger, flow.from_port).port for port in settings.serial
        ]
        parts = Parts(
            name,
            state,
            counters,
            brokers,
            writer,
            ports,
            flow,
            pipeline,
            outbox,
            [*brokers],
            [],
            models=models,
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
            collector.sampler.placed = pipeline.layout.layout.receivers_on_one_floor
            collector.on_progress = flow.settle
            parts.jobs += [collector.run, collector.sample]
        _add_zones(parts, settings, zones, store)
        _add_loop_back(parts)
        latest = _add_history(parts, settings, stack)
        _add_outlets(parts, settings)
        if settings.home_assistant:
            _add_home_assistant(parts, settings, latest)
        if settings.webhook or settings.notify or settings.traccar:
            _add_alerts(parts, settings, stack)
        if settings.http:
            _add_http(parts, settings, latest)
        parts.jobs.append(partial(forget_on_request, parts))
        del latest
        del model  # or the first would stay in memory beside its successors
        yield parts


def _uplink_session(broker: BrokerSettings, name: str, settings: Settings, state: StateFolder) -> Session:
    topics = wanted_topics(broker, settings)
    is_known = state.has_subscribed(broker.address)
    dropped = state.dropped_topics(broker.address, topics)
    session = Session(
        broker, name, topics, dropped_topics=dropped, lasting=True, essential=broker is settings.mqtt[0]
    )
    session.is_known = is_known
    return session


def _collector(location: str, settings: Settings, state: StateFolder, counters: Counters) -> "Collector":
    from radiofix_gateway.survey.collector import Collector  # SQLAlchemy takes 20 MB

    return Collector(location, state.private_file("backlog.sqlite"), settings.spool_megabytes * 1e6, counters)


def _add_zones(parts: Parts, settings: Settings, zones: ZoneKeeper, store: ZoneStore) -> None:
    zones.check()
    parts.jobs.append(partial(zones.run, parts.is_listening))
    if not settings.mqtt:
        zones.on_events = print_lines
        return
    writer = Session(settings.mqtt[0], f"{parts.name}-evt", essential=False)
    reader = Session(settings.mqtt[0], f"{parts.name}-chk", READ_BACK_TOPICS, lasting=True, essential=False)
    sender = parts.event_sender = EventSender(store.events, writer, reader, settings.zone_qos)
    zones.on_events = lambda events: sender.wake()
    parts.sending.append(sender.run)
    if zones.has_file:
        parts.sessions += [writer, reader]
    else:
        parts.late_sessions += [writer, reader]
        parts.sending += [partial(sender.once_needed, session) for session in parts.late_sessions]


def _add_loop_back(parts: Parts) -> None:
    if parts.brokers:
        loop_back = parts.loop_back = LoopBack()
        _listen_for(
            parts,
            status_topic(parts.name),
            lambda message: None if message.retained else loop_back.came_back(),
        )


def _listen_for(parts: Parts, topic: str, signal: Callable[[Incoming], None]) -> None:
    parts.brokers[0].signal_topics.append(topic)
    parts.flow.inbox.signals[topic] = signal


def _add_history(parts: Parts, settings: Settings, stack: ExitStack) -> Latest:
    pipeline, path = parts.pipeline, parts.state.path / history_store.FILE_NAME
    if not settings.history:  # what was kept would never expire
        for file in [*path.parent.glob(f"{path.name}*"), *path.parent.glob(f"{path.stem}.damaged*")]:
            file.unlink()
        return []
    history = parts.history = stack.enter_context(
        closing(History(path, settings.history, settings.history_megabytes * 1e6))
    )
    latest, events = history.restored(RECENT_EVENTS)
    for sent, fix in latest:
        fix.name = pipeline.own_name(fix.device) or fix.name
        pipeline.timeline.restore(fix.device, fix.name, sent, fix.counter)
    pipeline.zones.recent += events
    pipeline.zones.listeners.append(history.add_events)
    pipeline.outlets.append(history)
    parts.jobs.append(history.run)
    return latest


def _add_outlets(parts: Parts, settings: Settings) -> None:
    pipeline = parts.pipeline
    pipeline.outlets.append(device_messages if settings.mqtt else print_answers)
    pipeline.forgetters.append(clear_position)
    if pipeline.locator and (settings.owntracks or settings.traccar):
        owntracks.check_site(pipeline.locator.model.manifest.site)
    if settings.owntracks:
        pipeline.outlets.append(friends := owntracks.OwnTracks(lambda: pipeline.zones.has_file))
        pipeline.forgetters.append(friends.forget)


def _add_home_assistant(parts: Parts, settings: Settings, latest: Latest) -> None:
    pipeline, prefix, broker = parts.pipeline, settings.home_assistant_prefix, parts.brokers[0]
    form = Discovery(parts.name, prefix)
    outlet, health = HomeAssistant(form, lambda: pipeline.zones.has_file), SiteHealth(form)
    parts.on_look = lambda: parts.outbox.send([*health.update(pipeline.receiver_health())])
    pipeline.outlets.append(outlet)
    pipeline.forgetters.append(outlet.forget)
    for _, fix in latest:
        outlet.restore(fix, pipeline.zones.inside(fix.device))
    renewed_on = None

    def renew_after_connecting() -> None:
        nonlocal renewed_on
        if broker.subscribed and broker.connection is not renewed_on:
            renewed_on = broker.connection
            parts.outbox.send([*outlet.renew(), *health.renew()])

    def renew_at_its_birth(message: Incoming) -> None:
        if message.payload == b"online" and not message.retained:
            parts.outbox.send([*outlet.renew(), *health.renew()])

    parts.on_connection = renew_after_connecting
    _listen_for(parts, f"{prefix}/status", renew_at_its_birth)


def _add_alerts(parts: Parts, settings: Settings, stack: ExitStack) -> None:
    path = parts.state.private_file("alerts.sqlite")
    alerts = parts.alerts = stack.enter_context(closing(Alerts(path, settings, parts.counters)))
    parts.pipeline.zones.listeners.append(alerts.add_events)
    parts.pipeline.outlets.append(alerts.add_positions)
    parts.sending += [sender.run for sender in alerts.senders]


def _add_http(parts: Parts, settings: Settings, latest: Latest) -> None:
    from radiofix_gateway.web.backend import Backend
    from radiofix_gateway.web.routes import WebSite

    pipeline, status = parts.pipeline, partial(status_of, parts)
    versions = (
        Versions(Path(settings.model)) if settings.model and not URL_ATTEMPT.match(settings.model) else None
    )
    site = WebSite(Backend(parts.name, settings, parts.counters, pipeline, status, parts.history, versions))
    site.live.restore(latest)
    pipeline.outlets.append(site.live.show)
    pipeline.hearers.append(site.hear)
    pipeline.forgetters.append(site.forget)
    parts.jobs += site.jobs
