"""A survey from a phone. The surveyor says afterwards where the device was, and for how long.

So a frame gets a place only for a time that somebody has vouched for, however late their word arrives.
"""

from bisect import bisect_left
from collections import deque
from collections.abc import Iterable
from operator import itemgetter
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from radiofix_edge.errors import InputError
from radiofix_edge.frame import Frame, Truth
from radiofix_gateway.survey.sending import sent_at

ENOUGH = 10  # frames at a standing place; no more are taken
MAX_DEVICES, MAX_LEGS = 8, 2000  # the latter for each device
_MAX_FRAMES = 4000  # that wait for each device
_KEPT = 6 * 3600.0  # seconds


class Leg(msgspec.Struct, frozen=True):
    """The device stood at `start` or, with an `end`, went straight there at an even pace."""

    id: str
    version: int  # a higher one replaces it; one that lasts no time undoes it
    start: Truth
    starts: float  # by the service's clock
    ends: float
    end: Truth | None = None


class Work(NamedTuple):
    """What the database has to do for one leg."""

    leg: Leg
    add: list[Frame]
    remove: list[Frame]


class Outing:
    """One device's recent frames without a place, and the legs that place them."""

    def __init__(self, now: float) -> None:
        self.since = self.asked = now  # from the former on, its frames are known
        self._frames: deque[tuple[float, Frame]] = deque(maxlen=_MAX_FRAMES)  # with when each was sent
        self._legs: dict[str, Leg] = {}
        self._stored: dict[str, list[tuple[float, Frame]]] = {}  # by leg, with their places
        self._unsettled: set[str] = set()
        self._wanted: dict[str, list[tuple[float, Frame]]] = {}

    def hear(self, frame: Frame, arrived: float) -> None:
        sent = sent_at(frame, arrived)
        self._frames.append((sent, frame if frame.time is not None else replace(frame, time=arrived)))
        self._unsettled |= {name for name, leg in self._legs.items() if leg.starts <= sent < leg.ends}

    def tell(self, legs: Iterable[Leg], now: float) -> None:
        self.asked = now
        for old in [name for name, leg in self._legs.items() if leg.ends < now - _KEPT]:
            self._unsettled.discard(old)
            del self._legs[old], self._stored[old]
        for leg in legs:
            known = self._legs.get(leg.id)
            if known is None and len(self._legs) >= MAX_LEGS:
                raise InputError(f"a device may have {MAX_LEGS:,} marks in six hours; go on later")
            if known is None or leg.version > known.version:
                self._legs[leg.id] = leg
                self._stored.setdefault(leg.id, [])
                self._unsettled.add(leg.id)

    def counts(self, names: Iterable[str]) -> dict[str, int]:
        """The frames that are in the database, for each of those legs that is known."""
        return {name: len(self._stored[name]) for name in names if name in self._stored}

    def work(self) -> list[Work]:
        """Do it, and call `done` for each. Doing it twice does no harm."""
        waiting = sorted(self._frames, key=itemgetter(0)) if self._unsettled else []
        work, self._wanted = [], {}
        for name in self._unsettled:
            leg, stored = self._legs[name], self._stored[name]
            first, last = (bisect_left(waiting, each, key=itemgetter(0)) for each in (leg.starts, leg.ends))
            # Those that no longer wait are still known from when they were stored.
            heard = dict.fromkeys(
                (sent, replace(frame, truth=None)) for sent, frame in stored + waiting[first:last]
            )
            due = sorted((each for each in heard if leg.starts <= each[0] < leg.ends), key=itemgetter(0))
            wanted = [(sent, replace(frame, truth=_place(leg, sent))) for sent, frame in due]
            self._wanted[name] = wanted = wanted if leg.end else wanted[:ENOUGH]
            before, after = (dict.fromkeys(frame for _, frame in each) for each in (stored, wanted))
            work.append(
                Work(leg, [each for each in after if each not in before], [*before.keys() - after.keys()])
            )
        self._unsettled = set()
        return work

    def done(self, work: list[Work], has_failed: bool) -> None:
        for name in {each.leg.id for each in work} & self._legs.keys():
            if has_failed:
                self._unsettled.add(name)
            else:
                self._stored[name] = self._wanted[name]


class Outings:
    def __init__(self) -> None:
        self._outings: dict[str, Outing] = {}

    def hear(self, arrivals: Iterable[tuple[Frame, float]]) -> None:
        for frame, arrived in arrivals if self._outings else ():
            outing = frame.device and self._outings.get(frame.device.casefold())
            if outing and frame.readings and frame.truth is None:
                outing.hear(frame, arrived)

    def of(self, device: str, now: float) -> Outing:
        """From the first call on, its frames are kept for it."""
        key = device.casefold()
        if key not in self._outings and len(self._outings) >= MAX_DEVICES:
            self.forget(min(self._outings, key=lambda each: self._outings[each].asked))
        return self._outings.setdefault(key, Outing(now))

    def current(self, now: float) -> list[Outing]:
        self._outings = {key: each for key, each in self._outings.items() if each.asked > now - _KEPT}
        return list(self._outings.values())

    def forget(self, device: str) -> None:
        self._outings.pop(device.casefold(), None)


def _place(leg: Leg, sent: float) -> Truth:
    if leg.end is None:
        return leg.start
    share, axes = (sent - leg.starts) / (leg.ends - leg.starts), {}
    for axis, digits in (("latitude", 7), ("longitude", 7), ("x", 2), ("y", 2)):
        if None not in (first := getattr(leg.start, axis), last := getattr(leg.end, axis)):
            axes[axis] = round(first + share * (last - first), digits)
    return replace(leg.start, **axes)
