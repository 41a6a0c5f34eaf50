"""Sets the zone events that were reported beside the crossings that truly happened."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Set
from dataclasses import dataclass, field
from typing import NamedTuple

STAY = 5.0  # seconds; a shorter stay need not be reported, and an event may come this early
_UNTIMED_GAP = 0.6 * STAY  # so that, without times, a stay counts from two frames


class Change(NamedTuple):
    clock: float  # seconds since the device's first frame
    frame: int  # among the device's own
    inside: bool


class Crossing(NamedTuple):
    """A true change of sides that lasted. The delays are None if it was missed."""

    first_seen: bool  # the device began inside
    frames: int | None
    seconds: float | None  # also None for frames without times


class Outcome(NamedTuple):
    crossings: list[Crossing]
    false_events: int


@dataclass
class _History:
    time: float | None = None
    clock: float = 0.0
    frames: int = 0
    timed: bool = True
    truly_in: Set[str] = frozenset()
    said_in: Set[str] = frozenset()
    truth: dict[str, list[Change]] = field(default_factory=lambda: defaultdict(list))
    reported: dict[str, list[Change]] = field(default_factory=lambda: defaultdict(list))


class ZoneTally:
    """Keeps only the changes, so its memory does not grow with the frames."""

    def __init__(self) -> None:
        self._devices: dict[str, _History] = defaultdict(_History)

    def __len__(self) -> int:
        return len(self._devices)

    def add(self, device: str, time: float | None, truth: Set[str] | None, reported: Set[str]) -> None:
        """The zones that a frame was truly in and said to be in. One with no truth is not judged."""
        if truth is None:
            return
        history = self._devices[device]
        if history.frames and (time is None or history.time is None):
            history.clock += _UNTIMED_GAP
            history.timed = False
        elif time is not None and history.time is not None:
            history.clock += max(time - history.time, 0)
        for zone in truth ^ history.truly_in:
            history.truth[zone].append(Change(history.clock, history.frames, zone in truth))
        for zone in reported ^ history.said_in:
            history.reported[zone].append(Change(history.clock, history.frames, zone in reported))
        history.time, history.truly_in, history.said_in = time, truth, reported
        history.frames += 1

    def outcomes(self) -> dict[str, list[Outcome]]:
        """For each zone, an outcome for each device that was in it or said to be."""
        outcomes = defaultdict(list)
        for history in self._devices.values():
            for zone in history.truth.keys() | history.reported.keys():
                outcomes[zone].append(_match(history.truth[zone], history.reported[zone], history))
        return outcomes


def _match(truth: list[Change], reported: list[Change], history: _History) -> Outcome:
    end = Change(history.clock, history.frames, False)
    lasting: list[Change] = []
    brief: list[tuple[Change, Change]] = []
    for change, following in zip(truth, [*truth[1:], end], strict=False):
        side = bool(lasting) and lasting[-1].inside
        if following.clock - change.clock > STAY and change.inside != side:
            lasting.append(change)
        else:
            brief.append((change, following))

    unmatched = dict.fromkeys(reported)

    def claim(change: Change, until: float) -> Change | None:
        for index in range(bisect_left(reported, (change.clock - STAY,)), len(reported)):
            event = reported[index]
            if event.clock > until:
                break
            if event.inside == change.inside and event in unmatched:
                del unmatched[event]
                return event
        return None

    crossings = []
    for change, following in zip(lasting, [*lasting[1:], end], strict=False):
        if event := claim(change, following.clock):
            seconds = max(event.clock - change.clock, 0) if history.timed else None
            crossings.append(Crossing(change.frame == 0, max(event.frame - change.frame, 0), seconds))
        else:
            crossings.append(Crossing(change.frame == 0, None, None))
    for change, following in brief:  # reporting these is neither needed nor false
        claim(change, min(following.clock, change.clock + STAY) + STAY)
    return Outcome(crossings, len(unmatched))
