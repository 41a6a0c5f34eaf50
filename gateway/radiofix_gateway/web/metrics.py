"""`GET /metrics`: the status in Prometheus's text format. It names no device and no position."""

from collections.abc import Iterator, Mapping

from aiohttp import web

from radiofix_gateway.counters import Counters
from radiofix_gateway.service.wiring import Service

_CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_COUNTERS = (*Counters.__struct_fields__, "merged_copies", "late_copies", "duplicates")
_GAUGES = ("publishing", "spooled", "events_waiting", "unstored")
_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})


async def metrics(service: Service, request: web.Request) -> web.Response:
    text = "".join(f"{line}\n" for line in _lines(service))
    return web.Response(body=text.encode(errors="replace"), headers={"Content-Type": _CONTENT_TYPE})


def _lines(service: Service) -> Iterator[str]:
    status = service.status()
    yield from _metric("info", "gauge", {_labels(version=status.version, model=status.model or ""): 1})
    for name in _COUNTERS:
        yield from _metric(f"{name}_total", "counter", {"": getattr(status, name)})
    for name in _GAUGES:
        yield from _metric(name, "gauge", {"": getattr(status, name)})
    yield from _metric("silent_receivers", "gauge", {"": len(status.silent_receivers)})
    yield from _metric("unknown_receivers", "gauge", {"": len(status.unknown_receivers)})
    yield from _gauges("broker_up", "broker", status.brokers)
    yield from _gauges("port_up", "port", status.ports)
    problems = {
        "model": status.model_problem,
        "database": status.database_problem,
        "zones": status.zone_problem,
    }
    yield from _gauges("problem", "part", {part: bool(problem) for part, problem in problems.items()})
    if service.alerts:
        yield from _gauges("zone_devices", "zone", service.alerts.occupancy())
        yield from _metric("silent_devices", "gauge", {"": len(service.alerts.silent())})


def _gauges(name: str, label: str, values: Mapping[str, int]) -> Iterator[str]:
    return _metric(name, "gauge", {_labels(**{label: key}): value for key, value in values.items()})


def _metric(name: str, kind: str, samples: Mapping[str, int]) -> Iterator[str]:
    yield f"# TYPE radiofix_{name} {kind}"
    for labels, value in samples.items():
        yield f"radiofix_{name}{labels} {value:d}"


def _labels(**labels: str) -> str:
    return "{" + ",".join(f'{name}="{value.translate(_ESCAPES)}"' for name, value in labels.items()) + "}"
