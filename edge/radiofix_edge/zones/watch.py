"""Follows every device through the zones: answers in, events out."""

from collections import OrderedDict
from collections.abc import Collection, Iterable, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Literal, NamedTuple

import msgspec

from radiofix_edge.answer import Answer, Position
from radiofix_edge.frame import Frame
from radiofix_edge.limits import MAX_DEVICES
from radiofix_edge.times import format_time
from radiofix_edge.zones.events import PresenceEvent, ZoneEvent, event_id
from radiofix_edge.zones.rules import Rules
from radiofix_edge.zones.state import FORMAT_VERSION, OUTSIDE, DeviceState, differs_much
from radiofix_edge.zones.zones import Chances, Zones

_MISSED_FRAMES = 4  # intervals without a frame that make a silence
_SHORTEST_SILENCE, _FIRST_SILENCE = 300.0, 3600.0  # seconds; the second is until the interval is known
_INTERVAL_MEMORY = 0.95  # per frame
# Old frames mean that the clock was set back once nothing else has come for this long.
_SET_BACK_FRAMES, _SET_BACK_SECONDS = 3, 60.0
_SET_BACK_FRAMES_IN_A_FILE = 10


class Verdict(NamedTuple):
    """What one frame means for the zones."""

    inside: tuple[str, ...] = ()  # after the frame
    events: tuple[ZoneEvent, ...] = ()  # leaves before enters
    heard_again: PresenceEvent | None = None
    counted: bool = False  # not so for a late or repeated frame, or one without a device


@dataclass(slots=True)
class _Device:
    state: DeviceState
    stored: DeviceState | None = None
    heard: float | None = None  # by the caller's clock
    late_frames: int = 0  # in a row
    late_since: float = 0.0  # by the caller's clock
    has_events: bool = False  # since it was stored; it may be back where it was, and must not go again


class ZoneWatch:
    """Events do not depend on how the frames are divided between calls.

    `now` is the caller's clock in seconds since 1970, which only silence and a set-back clock go by.
    """

    def __init__(self, zones: Zones, rules: Rules, stored: Iterable[DeviceState] = ()) -> None:
        self._rules = rules
        self._devices: OrderedDict[str, _Device] = OrderedDict()  # the one silent for longest first
        self._touched: set[str] = set()
        self._forgotten: set[str] = set()
        self._listening_since: float | None = None
        for state in sorted(stored, key=lambda state: state.time or 0):
            self._admit(_Device(copy(state), stored=state))
        self.use(zones)

    def use(self, zones: Zones) -> None:
        """Take edited zones, or the same ones on a new model. A deleted zone is dropped with no event."""
        self.zones, names = zones, set(zones.names)
        for key, device in self._devices.items():
            if not device.state.zones.keys() <= names:
                device.state.zones = {name: at for name, at in device.state.zones.items() if name in names}
                self._touched.add(key)

    def observe(
        self,
        frames: Sequence[Frame],
        answers: Sequence[Answer],
        now: float | None = None,
        redelivered: Collection[int] = (),
    ) -> list[Verdict]:
        """A verdict for each frame. The answers come from `Locator.locate(frames, beliefs=True)`.

        `redelivered` has the indices of frames that may have been seen before a restart.
        """
        chances = iter(self.zones.chances([answer.belief for answer in answers if answer.belief]))
        verdicts = []
        for index, (frame, (message, belief)) in enumerate(zip(frames, answers, strict=True)):
            if isinstance(message, Position) and belief is None:
                raise ValueError("zones need the answers' beliefs")
            fix = (message, next(chances)) if isinstance(message, Position) else None
            verdicts.append(self._observe(frame, fix, now, index in redelivered))
        return verdicts

    def silences(self, now: float) -> list[PresenceEvent]:
        """The devices that have newly fallen silent. Call it every few seconds while frames can arrive."""
        if self._listening_since is None:
            self._listening_since = now
        events = []
        for key, device in self._devices.items():
            state = device.state
            since = max(device.heard or 0.0, self._listening_since)
            if not state.silent and now - since > self._patience(state):
                state.silent = True
                self._touched.add(key)
                events.append(_presence(device, now))
        return events

    def deafened(self) -> None:
        """Frames could not arrive, so silence counts afresh from the next call of `silences`."""
        self._listening_since = None

    def state(self, device: str) -> DeviceState | None:
        known = self._devices.get(device.casefold())
        return known.state if known else None

    def states(self) -> list[DeviceState]:
        return [device.state for device in self._devices.values()]

    def take_changes(self) -> dict[str, DeviceState | None]:
        """What to store under each key since the last call, or None to delete it.

        Store it in one transaction with the events, before their frames are acknowledged.
        """
        changes: dict[str, DeviceState | None] = dict.fromkeys(self._forgotten)
        for key in self._touched:
            device = self._devices[key]
            if device.has_events or device.stored is None or differs_much(device.stored, device.state):
                changes[key] = device.stored = copy(device.state)
                device.has_events = False
        self._touched, self._forgotten = set(), set()
        return changes

    def _observe(
        self, frame: Frame, fix: tuple[Position, Chances] | None, now: float | None, redelivered: bool
    ) -> Verdict:
        if frame.device is None:
            return Verdict()
        key = frame.device.casefold()
        device = self._devices.get(key) or self._admit(_Device(DeviceState(FORMAT_VERSION, frame.device)))
        self._devices.move_to_end(key)
        self._touched.add(key)
        state = device.state
        state.device = frame.device  # presence goes under the same spelling as the latest answer
        gap = None if frame.time is None or state.time is None else frame.time - state.time
        if gap is None:
            is_new = frame.time is not None or frame.counter is None or frame.counter != state.counter
        elif gap < 0 and not redelivered and _was_set_back(device, now):
            is_new, gap = True, None
        else:
            is_new = gap > 0

        heard_again = None
        if state.silent and now is not None and (is_new or not redelivered):
            state.silent = False
            heard_again = _presence(device, now)
        if is_new and gap and (device.heard is not None or device.stored is None):  # no restart in the gap
            usual = state.interval or gap
            state.interval = max(usual * _INTERVAL_MEMORY, min(gap, usual * _MISSED_FRAMES))
        device.heard = now
        if not is_new:
            return Verdict(state.inside, (), heard_again)
        device.late_frames, state.counter = 0, frame.counter
        if frame.time is not None:
            state.time = frame.time
        events = self._advance(state, *fix, gap) if fix else ()
        device.has_events |= bool(events)
        return Verdict(state.inside, events, heard_again, True)

    def _advance(
        self, state: DeviceState, position: Position, chances: Chances, gap: float | None
    ) -> tuple[ZoneEvent, ...]:
        standings, events = {}, []
        for name in state.zones | chances:
            before, chance = state.zones.get(name, OUTSIDE), chances.get(name, 0.0)
            after = self._rules.next(before, chance, gap) if state.placed else self._rules.first(chance)
            if after != OUTSIDE:
                standings[name] = after
            if after.inside != before.inside:
                event: Literal["enter", "leave"] = "enter" if after.inside else "leave"
                events.append(
                    ZoneEvent(
                        id=event_id(position.device, event, position.time, name, position.counter),
                        event=event,
                        zone=name,
                        probability=round(chance, 2),
                        **msgspec.structs.asdict(position),
                    )
                )
        state.zones, state.placed = standings, True  # a new table, as a stored copy shares the old one
        return tuple(sorted(events, key=lambda event: (event.event == "enter", event.zone)))

    def _admit(self, device: _Device) -> _Device:
        self._devices[device.state.device.casefold()] = device
        if len(self._devices) > MAX_DEVICES:
            key, oldest = self._devices.popitem(last=False)
            self._touched.discard(key)
            if oldest.stored:
                self._forgotten.add(key)
        return device

    def _patience(self, state: DeviceState) -> float:
        if self._rules.silence:
            return self._rules.silence
        return max(_SHORTEST_SILENCE, _MISSED_FRAMES * state.interval) if state.interval else _FIRST_SILENCE


def _was_set_back(device: _Device, now: float | None) -> bool:
    """Counts a late frame. A gateway's backlog comes in a burst, while a wrong clock goes on."""
    device.late_frames += 1
    if now is None:
        return device.late_frames >= _SET_BACK_FRAMES_IN_A_FILE
    if device.late_frames == 1:
        device.late_since = now
    return device.late_frames >= _SET_BACK_FRAMES and now - device.late_since >= _SET_BACK_SECONDS


def _presence(device: _Device, now: float) -> PresenceEvent:
    event: Literal["silent", "heard"] = "silent" if device.state.silent else "heard"
    return PresenceEvent(
        id=event_id(device.state.device, event, format_time(now)),
        event=event,
        device=device.state.device,
        time=format_time(now),
        zones=device.state.inside,
        last_heard=None if device.heard is None else format_time(device.heard),
    )
