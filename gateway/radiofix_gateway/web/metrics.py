"""`GET /metrics`: the status for Prometheus. It names no device and no position."""

from collections.abc import Iterator, Mapping

import msgspec
from aiohttp import web
from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, InfoMetricFamily, Metric
from prometheus_client.registry import Collector

from radiofix_gateway.status import Counters
from radiofix_gateway.web.backend import Backend

_CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_COUNTERS = (*Counters.__struct_fields__, "merged_copies", "late_copies", "duplicates")
_GAUGES = ("publishing", "spooled", "events_waiting", "alerts_waiting", "unstored")


async def metrics(backend: Backend, request: web.Request) -> web.Response:
    return web.Response(
        body=generate_latest(_StatusMetrics(backend)), headers={"Content-Type": _CONTENT_TYPE}
    )


class _StatusMetrics(Collector):
    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def collect(self) -> Iterator[Metric]:
        status, zones = self._backend.status(), self._backend.pipeline.zones
        yield InfoMetricFamily(
            "radiofix", "What is running", {"version": status.version, "model": status.model or ""}
        )
        for name in _COUNTERS:
            yield CounterMetricFamily(f"radiofix_{name}", f"The status's {name}", getattr(status, name))
        for name in _GAUGES:
            yield _gauge(name, f"The status's {name}", getattr(status, name))
        yield _gauge(
            "silent_receivers", "Surveyed receivers that are no longer heard", len(status.silent_receivers)
        )
        yield _gauge(
            "unknown_receivers", "Frequent receivers that the model lacks", len(status.unknown_receivers)
        )
        yield _gauge("moved_receivers", "Receivers that have moved or shifted", len(status.moved_receivers))
        yield _gauge("model_stale", "1 while the model no longer fits", status.model_stale)
        for kind, error in (("live_error", status.live_error), ("promised_error", status.promised_error)):
            for name, value in msgspec.structs.asdict(error).items() if error else ():
                yield _gauge(f"{kind}_{name}", f"The {name} of the status's {kind}", value)
        yield _gauges("broker_up", "1 while connected", "broker", status.brokers)
        yield _gauges("port_up", "1 while open", "port", status.ports)
        yield _gauges(
            "problem",
            "1 while it has one",
            "part",
            {part: bool(text) for part, text in status.problems.items()},
        )
        if zones.has_file:
            yield _gauges("zone_devices", "Devices in each zone", "zone", zones.occupancy())
        yield _gauge("silent_devices", "Devices that have fallen silent", len(zones.silent()))


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"radiofix_{name}", meaning, value)


def _gauges(name: str, meaning: str, label: str, values: Mapping[str, int]) -> Metric:
    family = GaugeMetricFamily(f"radiofix_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
