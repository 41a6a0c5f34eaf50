"""The latest of each device, in bounded memory. Browsers ask for it, so none can hold up the service."""

import time
from array import array
from collections import OrderedDict
from collections.abc import Sequence
from itertools import takewhile
from operator import attrgetter
from typing import NamedTuple, Self

import msgspec
import numpy as np

from radiofix_edge.answer import Belief, NoFix, Position
from radiofix_edge.frame import Frame, Reading
from radiofix_edge.locator.tracking import SIGMAS68
from radiofix_edge.roster import Roster
from radiofix_gateway.outlets.record import Record
from radiofix_gateway.web.map.view import View

MAX_DEVICES = 5000  # about 3 kB each
TRAIL_POINTS = 30
MAX_RECEIVERS = 12  # the strongest
MAX_NO_FIXES = 20
_BLOBS = 64  # of a belief's places, which come in spatial order, so every second one covers it

_encode = msgspec.msgpack.Encoder().encode


class PackedBelief(NamedTuple):
    """A third of the memory of the arrays."""

    points: bytes
    weights: bytes
    floors: bytes
    blur: float

    @classmethod
    def of(cls, belief: Belief) -> Self:
        points, weights, floors, blur = belief
        step = len(weights) // _BLOBS or 1
        floors = floors[::step].astype(np.int16)
        return cls(points[::step, :2].tobytes(), weights[::step].tobytes(), floors.tobytes(), blur)

    def unpack(self) -> Belief:
        weights = np.frombuffer(self.weights, np.float32)
        floors = np.frombuffer(self.floors, np.int16).astype(np.intp)
        return Belief(np.frombuffer(self.points).reshape(-1, 2), weights / weights.sum(), floors, self.blur)


class Shown(NamedTuple):
    change: int  # the board's count of positions at this one
    sent: float  # the frame's time, by the wall clock
    position: Position
    view: View
    trail: "array[float]"  # across and up by turns, ending at the position
    belief: PackedBelief
    packed_readings: bytes
    reading_count: int

    @property
    def readings(self) -> list[Reading]:
        return strongest(msgspec.msgpack.decode(self.packed_readings, type=list[Reading]))


class Failure(NamedTuple):
    sent: float
    times: int


class Board:
    def __init__(self) -> None:
        self.devices: OrderedDict[str, Shown] = OrderedDict()  # by case-folded name, the newest last
        self.no_fixes: OrderedDict[tuple[str, str], Failure] = OrderedDict()  # by device and reason
        self.change = 0
        self._roster: Roster[bool] = Roster(MAX_DEVICES)

    def add(self, records: Sequence[Record], view: View | None) -> None:
        now = time.time()
        for record in records:
            message, belief, timing = record.answer
            sent = min(timing.time or now, now)
            if isinstance(message, NoFix):
                self._fail(message, sent)
            elif not message.late:
                assert belief
                assert view
                self._show(message, sent, belief, view, record.frame)

    def restore(self, position: Position, sent: float, view: View) -> None:
        """One from before a restart, if it is in this view's coordinates."""
        site = view.site
        if (position.latitude if view.geographic else position.x) is None:
            return
        point = view.of_position(position)
        points = site.to_metres([point[1]], [point[0]]) if view.geographic else np.array([point], float)
        floors = np.array([site.floor_number(position.floor) or 0])
        belief = Belief(points, np.ones(1, np.float32), floors, position.radius68 / SIGMAS68)
        self._show(position, min(sent, time.time()), belief, view, Frame((), position.device))

    def rename(self, device: str, name: str | None) -> None:
        if shown := self.devices.get(key := device.casefold()):
            self.devices[key] = shown._replace(position=msgspec.structs.replace(shown.position, name=name))

    def forget(self, device: str) -> bool:
        """Whether it was shown."""
        key = device.casefold()
        self._roster.remove(key)
        for failure in [each for each in self.no_fixes if each[0].casefold() == key]:
            del self.no_fixes[failure]
        return self.devices.pop(key, None) is not None

    def _show(self, position: Position, sent: float, belief: Belief, view: View, frame: Frame) -> None:
        key = position.device.casefold()
        if not self._roster.heard(key) and (dropped := self._roster.add(key, True, not frame.readings)):
            self.devices.pop(dropped[0], None)
        before = self.devices.pop(key, None)
        # Frames without a device may come from many, and another floor is another picture.
        goes_on = before and frame.device and before.position.floor == position.floor
        trail = before.trail if before and goes_on else array("d")
        trail.extend(view.of_position(position))
        del trail[: -2 * TRAIL_POINTS]
        count = len(frame.readings)
        readings = _encode(frame.readings if count <= MAX_RECEIVERS else strongest(frame.readings))
        self.change += 1
        self.devices[key] = Shown(
            self.change, sent, position, view, trail, PackedBelief.of(belief), readings, count
        )

    def since(self, change: int) -> list[Shown]:
        """The devices that have had a position after that change, the oldest first."""
        return list(takewhile(lambda device: device.change > change, reversed(self.devices.values())))[::-1]

    def _fail(self, no_fix: NoFix, sent: float) -> None:
        key = no_fix.device, no_fix.reason
        before = self.no_fixes.pop(key, None)
        self.no_fixes[key] = Failure(sent, before.times + 1 if before else 1)
        if len(self.no_fixes) > MAX_NO_FIXES:
            self.no_fixes.popitem(last=False)


def strongest(readings: Sequence[Reading]) -> list[Reading]:
    return sorted(readings, key=attrgetter("rssi"), reverse=True)[:MAX_RECEIVERS]
