"""What a model costs on this machine, and whether that fits."""

import os
import platform
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from importlib.metadata import version
from itertools import count
from pathlib import Path

import msgspec
import numpy as np

from radiofix_edge.frame import Frame, Reading
from radiofix_edge.locator import Locator
from radiofix_edge.locator.batches import batches
from radiofix_edge.locator.self_test import self_test
from radiofix_edge.model import Model
from radiofix_edge.model.operators import oldest_runtime, operators
from radiofix_edge.model.runtime import runtime_name
from radiofix_gateway.models.sources import ModelSource

_DEVICES = 256
_SCATTER = 3.0  # dB, of the made-up levels
_FEWEST_FRAMES = 9  # whose median a busy moment does not spoil
_SERVICE_MB = 50.0  # that its brokers, database and map add
_MEMORY_SHARE = 0.5  # of the machine's; a swap holds two models, and the system needs some
_SLOW_MS = 100.0


class Cost(msgspec.Struct, frozen=True, kw_only=True):
    """The keys of `bench --json`."""

    model: str
    method: str
    receivers: int
    file_mb: float
    load_seconds: float
    latency_ms: float
    latency_p99_ms: float
    frames_per_second: float
    memory_mb: float | None
    machine: str
    machine_memory_mb: float
    runtime: str
    oldest_runtime: str | None
    operators: dict[str, int]
    warnings: list[str]


def measure(source: ModelSource, seconds: float) -> Cost:
    """Call it first in a process, or the load leaves out the runtime's, and the memory has others' in it."""
    started = time.perf_counter()
    model = source.changed()
    assert model
    self_test(model, source.name)
    load_seconds = time.perf_counter() - started
    latencies, rate = _latencies(model, seconds / 2), _rate(model, seconds / 2)
    median, p99 = np.quantile(latencies, [0.5, 0.99]).tolist()
    package = runtime_name().replace("_", "-")
    return Cost(
        model=model.id,
        method=model.manifest.method,
        receivers=len(model.manifest.inputs.receivers),
        file_mb=round(len(model.data) / 1e6, 3),
        load_seconds=round(load_seconds, 3),
        latency_ms=round(median, 3),
        latency_p99_ms=round(p99, 3),
        frames_per_second=round(rate, 1),
        memory_mb=_peak_mb(),
        machine=platform.machine(),
        machine_memory_mb=_machine_mb(),
        runtime=f"{package} {version(package)}",
        oldest_runtime=oldest_runtime(model.data),
        operators=operators(model.data),
        warnings=list(_misfits(median)),
    )


def misfits(model: Model) -> list[str]:
    """A quick look, for doctor. Each has its cure."""
    return list(_misfits(float(np.median(_latencies(model, 0)))))


def describe(cost: Cost) -> Iterator[str]:
    yield f"Model {cost.model}: method {cost.method}, {cost.receivers:,} receivers, {cost.file_mb:.2f} MB"
    yield f"Load: {cost.load_seconds:.2f} s"
    yield f"Latency of a lone frame: median {cost.latency_ms:.2f} ms, p99 {cost.latency_p99_ms:.2f} ms"
    yield f"In batches: {cost.frames_per_second:,.0f} frames a second, on one core ({cost.machine})"
    if cost.memory_mb:
        yield f"Memory: {cost.memory_mb:,.0f} MB at its peak, of {cost.machine_memory_mb:,.0f} MB here"
    else:
        yield "Memory: not measured, as that needs Linux's /proc"
    needed = f"; the model needs TFLite {cost.oldest_runtime} or newer" if cost.oldest_runtime else ""
    yield f"Runtime: {cost.runtime}{needed}"
    yield f"Operators: {', '.join(f'{name} v{number}' for name, number in cost.operators.items())}"
    yield from (f"Warning: {each}." for each in cost.warnings)
    if cost.memory_mb and not cost.warnings:
        yield "It fits this machine."


def _misfits(latency_ms: float) -> Iterator[str]:
    cure = "train a smaller model with --max-size, or use a larger board"
    if (peak := _peak_mb()) and peak + _SERVICE_MB > _MEMORY_SHARE * _machine_mb():
        yield (
            f"the service would take about {peak + _SERVICE_MB:,.0f} MB of memory, "
            f"over half of this machine's {_machine_mb():,.0f} MB; {cure}"
        )
    if latency_ms > _SLOW_MS:
        yield f"a frame takes {latency_ms:,.0f} ms, so this machine may fall behind; {cure}"


def _latencies(model: Model, seconds: float) -> list[float]:
    """In milliseconds."""
    locator, frames, spent = Locator(model), _made_up_frames(model), list[float]()
    deadline = time.perf_counter() + seconds
    while len(spent) < _FEWEST_FRAMES or time.perf_counter() < deadline:
        spent.append(1000 * _timed(locator, [next(frames)]))
    return spent


def _rate(model: Model, seconds: float) -> float:
    locator, rates = Locator(model), list[float]()
    deadline = time.perf_counter() + seconds
    for batch in batches(_made_up_frames(model)):
        rates.append(len(batch) / _timed(locator, batch))
        if time.perf_counter() > deadline:
            break
    return float(np.median(rates))


def _timed(locator: Locator, frames: list[Frame]) -> float:
    started = time.perf_counter()
    locator.locate(frames)
    return time.perf_counter() - started


def _made_up_frames(model: Model) -> Iterator[Frame]:
    """Of devices all over the site, each heard as the survey was at its place. They never end."""
    receivers, random = model.manifest.inputs.receivers, np.random.default_rng(0)
    usual_count = max(3, round(sum(each.share for each in receivers)))
    places = model.tables.expectations[random.integers(len(model.tables.anchors), size=_DEVICES)]
    for number in count():
        surprises, losses = places[number % _DEVICES].T
        heard = np.lexsort((losses, surprises))[:usual_count]
        levels = random.normal(np.where(losses[heard], losses[heard], 100), _SCATTER).clip(1).tolist()
        readings = (Reading(receivers[each].name, -loss) for each, loss in zip(heard, levels, strict=True))
        yield Frame(tuple(readings), f"device-{number % _DEVICES}", 10.0 * (number // _DEVICES))


def _peak_mb() -> float | None:
    """Of this process, on Linux. getrusage would count that of the program which started it."""
    with suppress(FileNotFoundError):
        if peak := re.search(rb"VmHWM:\s*(\d+)", Path("/proc/self/status").read_bytes()):
            return round(int(peak[1]) * 1024 / 1e6, 1)
    return None


def _machine_mb() -> float:
    return round(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 1e6, 1)
