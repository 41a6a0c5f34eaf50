"""Follows every device through the zones: answers in, events out."""

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Literal, NamedTuple

import msgspec

from radiofix_edge.answer import Answer, Position
from radiofix_edge.frame import Frame
from radiofix_edge.times import format_time
from radiofix_edge.zones.events import Presence, PresenceEvent, ZoneEvent, event_id
from radiofix_edge.zones.pace import learn_pace, patience
from radiofix_edge.zones.rules import Rules
from radiofix_edge.zones.state import FORMAT_VERSION, OUTSIDE, DeviceState, differs_much
from radiofix_edge.zones.zones import Chances, Zones

_UNPLACED = 3  # frames in a row without a position


class Verdict(NamedTuple):
    """What one frame means for the zones."""

    inside: tuple[str, ...] = ()  # after the frame
    events: tuple[ZoneEvent, ...] = ()  # leaves before enters
    presence: tuple[PresenceEvent, ...] = ()
    counted: bool = False  # not so for a late or repeated frame, or one without a device


@dataclass(slots=True)
class _Device:
    state: DeviceState
    stored: DeviceState | None = None
    heard: float | None = None  # by the caller's clock
    has_events: bool = False  # since it was stored; it may be back where it was, and must not go again


class ZoneWatch:
    """Events do not depend on how the frames are divided between calls. Without zones it watches presence.

    `now` is the caller's clock in seconds since 1970, which only presence goes by.
    """

    def __init__(self, zones: Zones | None, rules: Rules, stored: Iterable[DeviceState] = ()) -> None:
        self._rules = rules
        self._devices = {state.device.casefold(): _Device(copy(state), stored=state) for state in stored}
        self._touched: set[str] = set()
        self._forgotten: set[str] = set()
        self._listening_since: float | None = None
        self.use(zones)

    def use(self, zones: Zones | None) -> None:
        """Take edited zones, or the same ones on a new model. A deleted zone is dropped with no event.

        With None, each device keeps its zones for later.
        """
        self.zones = zones
        for key, device in self._devices.items() if zones else ():
            kept = {name: at for name, at in device.state.zones.items() if zones and zones.has(name)}
            if len(kept) < len(device.state.zones):
                device.state.zones = kept
                self._touched.add(key)

    def observe(
        self, frames: Sequence[Frame], answers: Sequence[Answer], now: float | None = None
    ) -> list[Verdict]:
        """A verdict for each frame. It also gives each position its `likeliest_zone`.

        The answers come from `Locator.locate(frames, beliefs=True)`.
        """
        beliefs = [answer.belief for answer in answers if answer.belief] if self.zones else []
        coming, verdicts = iter(self.zones.chances(beliefs) if self.zones else ()), []
        for frame, answer in zip(frames, answers, strict=True):
            chances = None
            if self.zones and isinstance(answer.message, Position):
                if answer.belief is None:
                    raise ValueError("zones need the answers' beliefs")
                chances = next(coming)
                answer.message.likeliest_zone = self.zones.likeliest(chances)
            verdicts.append(self._observe(frame, answer, chances, now))
        return verdicts

    def forget(self, device: str) -> None:
        key = device.casefold()
        self._touched.discard(key)
        if (known := self._devices.pop(key, None)) and known.stored:
            self._forgotten.add(key)

    def silences(self, now: float) -> list[PresenceEvent]:
        """The devices that have newly fallen silent. Call it every few seconds while frames can arrive."""
        if self._listening_since is None:
            self._listening_since = now
        events = []
        for key, device in self._devices.items():
            state = device.state
            since = max(device.heard or 0.0, self._listening_since)
            if not state.silent and now - since > (self._rules.silence or patience(state)):
                state.silent = True
                self._touched.add(key)
                events.append(_presence(device, "silent", now))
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

    def _observe(self, frame: Frame, answer: Answer, chances: Chances | None, now: float | None) -> Verdict:
        if frame.device is None:
            return Verdict()
        message, _, timing = answer
        if timing.forgotten:
            self.forget(timing.forgotten)
        key = frame.device.casefold()
        if (device := self._devices.get(key)) is None:
            device = self._devices[key] = _Device(DeviceState(FORMAT_VERSION, frame.device))
        state = device.state
        if timing.order != "new":
            return Verdict(state.inside)
        self._touched.add(key)
        # Presence goes under the same spelling as the latest answer.
        state.device, state.name, state.counter = frame.device, timing.name, frame.counter
        if frame.time is not None and timing.time is not None:
            state.time = min(frame.time, timing.time)
        if timing.gap and (device.heard is not None or device.stored is None):  # no restart in the gap
            learn_pace(state, timing.gap)

        presence: tuple[PresenceEvent, ...] = ()
        if now is not None:
            if state.silent:
                state.silent, presence = False, (_presence(device, "heard", now),)
            state.no_fixes = 0 if isinstance(message, Position) else state.no_fixes + 1
            if (state.no_fixes == 0) if state.unplaced else (state.no_fixes >= _UNPLACED):
                state.unplaced = not state.unplaced
                presence += (_presence(device, "unplaced" if state.unplaced else "placed", now),)
        device.heard = now
        events: tuple[ZoneEvent, ...] = ()
        if chances is not None and isinstance(message, Position):
            events = self._advance(state, message, chances, timing.gap)
        device.has_events |= bool(events or presence)
        return Verdict(state.inside, events, presence, True)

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


def _presence(device: _Device, event: Presence, now: float) -> PresenceEvent:
    return PresenceEvent(
        id=event_id(device.state.device, event, format_time(now)),
        event=event,
        device=device.state.device,
        name=device.state.name,
        time=format_time(now),
        zones=device.state.last_inside,
        last_heard=None if device.heard is None else format_time(device.heard),
    )
