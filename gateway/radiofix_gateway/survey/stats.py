"""What a survey holds. The JSON of `survey stats` is a `Summary`."""

import math
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable
from operator import attrgetter

import msgspec
import numpy as np

from radiofix_edge.frame import Frame
from radiofix_edge.names import name_key
from radiofix_edge.times import format_time
from radiofix_gateway.survey.coverage import Grid, make_grid


class Summary(msgspec.Struct):
    frames: int
    with_position: int
    with_time: int
    readings: int
    first: str | None
    last: str | None
    devices: dict[str, int]  # frames of each, the most first
    receivers: dict[str, int]
    floors: dict[str, int]
    grids: list[Grid]  # for each floor, and apart for degrees and for metres


def summarise(frames: Iterable[Frame], cell: float | None) -> Summary:
    total, timed, first, last = 0, 0, math.inf, -math.inf
    devices: Counter[str] = Counter()
    receivers: Counter[str] = Counter()
    places: defaultdict[tuple[int | str | None, bool], array[float]] = defaultdict(lambda: array("d"))
    receiver_of = attrgetter("receiver")
    for frame in frames:
        total += 1
        receivers.update(map(receiver_of, frame.readings))
        if frame.device:
            devices[frame.device] += 1
        if frame.time is not None:
            timed, first, last = timed + 1, min(first, frame.time), max(last, frame.time)
        if truth := frame.truth:
            if truth.latitude is not None and truth.longitude is not None:
                places[truth.floor, False].extend((truth.latitude, truth.longitude))
            elif truth.x is not None and truth.y is not None:
                places[truth.floor, True].extend((truth.x, truth.y))
    grids = [
        make_grid(np.frombuffer(places[floor, planar]).reshape(-1, 2), planar, floor, cell)
        for floor, planar in sorted(places, key=lambda key: (type(key[0]).__name__, key))
    ]
    floors: Counter[str] = Counter()
    for grid in grids:
        if grid.floor is not None:
            floors[str(grid.floor)] += grid.frames
    return Summary(
        frames=total,
        with_position=sum(grid.frames for grid in grids),
        with_time=timed,
        readings=receivers.total(),
        first=format_time(first) if timed else None,
        last=format_time(last) if timed else None,
        devices=_by_name(devices),
        receivers=_by_name(receivers),
        floors=dict(floors),
        grids=grids,
    )


def _by_name(counts: Counter[str]) -> dict[str, int]:
    """With all spellings of a name counted under the first."""
    spellings: dict[str, str] = {}
    joined: Counter[str] = Counter()
    for name, count in counts.items():
        joined[spellings.setdefault(name_key(name), name)] += count
    return dict(joined.most_common())
