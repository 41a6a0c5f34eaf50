"""Every check that the settings call for, in turn."""

import asyncio
from collections.abc import Callable, Iterator

from radiofix_gateway.doctor import machine
from radiofix_gateway.doctor.findings import Finding
from radiofix_gateway.settings import Settings


def examine(settings: Settings, seconds: float, note: Callable[[str], None]) -> Iterator[Finding]:
    yield (runtime := machine.check_runtime())
    yield from (machine.check_port(port.port) for port in settings.serial)
    if settings.state:
        yield machine.check_folder(settings.state)
    if runtime.verdict == "FAIL":
        note("The other checks need the runtime: mend it, and run this again.")
        return

    from radiofix_edge.model.features import Features
    from radiofix_gateway.doctor import stores, traffic
    from radiofix_gateway.doctor.brokers import Listening
    from radiofix_gateway.doctor.fit import check_fit
    from radiofix_gateway.doctor.publishing import check_publishing

    if settings.db:
        yield from stores.check_database(settings.db)
    model = features = None
    if settings.model:
        finding, model = stores.check_model(settings.model, settings)
        features = Features(model.manifest.inputs, settings.aliases) if model else None
        yield finding
    if not settings.mqtt:
        note("No broker was given, so no traffic was checked: give --mqtt or --config.")
        return
    note(f"Listening for {seconds:g} s. Ctrl-C ends it sooner.")
    listening = Listening(settings)
    asyncio.run(listening.run(seconds))
    yield from listening.findings()
    if listening.has_reached(settings.mqtt[0]):
        yield from asyncio.run(check_publishing(settings.mqtt[0]))
    is_known = None if features is None else lambda name: features.column(name) is not None
    yield from traffic.check_frames(listening.frames, is_known)
    yield from check_fit(model, settings.aliases, listening.frames, listening.stale)
