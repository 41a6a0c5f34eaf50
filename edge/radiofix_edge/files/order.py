"""Puts a file's frames in the order in which they were sent, where it has them otherwise."""

import itertools
import math
from collections.abc import Iterable, Iterator

import msgspec

from radiofix_edge.errors import InputError
from radiofix_edge.frame import Frame

_LOOKED_AT = 2000  # frames
_BACKWARDS = 0.3  # the share of a device's steps that go back in time; a few are merely late frames
_LEAST_STEPS = 2


class TimeOrder:
    """Frames in order pass in flat memory. Others are read whole and sorted, and `rows` says from where."""

    def __init__(self, frames: Iterable[Frame]) -> None:
        self._frames = iter(frames)
        self.rows: list[int] | None = None

    def __iter__(self) -> Iterator[Frame]:
        head: list[Frame] = []
        try:
            head.extend(itertools.islice(self._frames, _LOOKED_AT))
        except InputError:
            yield from head  # what was read before the fault still counts
            raise
        frames = itertools.chain(head, self._frames)
        share = _share_backwards(head)
        if share < _BACKWARDS:
            yield from frames
            return
        # Packed, they take a tenth of the memory.
        packed = [(frame.time, msgspec.msgpack.encode(frame)) for frame in frames]
        rows = range(len(packed))[:: -1 if share > 1 - _BACKWARDS else 1]  # which settles equal times
        self.rows = sorted(rows, key=lambda row: math.inf if (time := packed[row][0]) is None else time)
        decoder = msgspec.msgpack.Decoder(Frame)
        yield from (decoder.decode(packed[row][1]) for row in self.rows)


def _share_backwards(frames: list[Frame]) -> float:
    latest: dict[str, float] = {}
    steps = []
    for frame in frames:
        if frame.device is not None and frame.time is not None:
            if (before := latest.get(frame.device, frame.time)) != frame.time:
                steps.append(frame.time < before)
            latest[frame.device] = frame.time
    if len(frames) == _LOOKED_AT and len(steps) < _LEAST_STEPS:  # so large a fleet that none came twice
        times = [frame.time for frame in frames if frame.device is not None and frame.time is not None]
        steps = [later < earlier for earlier, later in itertools.pairwise(times) if later != earlier]
    return sum(steps) / len(steps) if sum(steps) >= _LEAST_STEPS else 0.0
