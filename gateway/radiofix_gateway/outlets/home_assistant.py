"""Home Assistant's MQTT discovery: each device announces itself with its first position."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import msgspec

from radiofix_edge.answer import Position
from radiofix_gateway.outlets.discovery import Discovery
from radiofix_gateway.outlets.record import Record
from radiofix_gateway.sources.mqtt.topics import Message, device_topic

_AXES = "x", "y", "z", "floor"
_ATTRIBUTES = "{{ dict(value_json, gps_accuracy=value_json.radius68) | tojson }}"
_ZONE_NAMES = "{{ (value_json.zones | join(', '))[:255] or 'outside' }}"  # a state has 255 characters


class Inside(msgspec.Struct):
    """The zones that a device is in."""

    device: str
    zones: tuple[str, ...]


class _Announced(NamedTuple):
    fix: Position  # the newest
    zones: tuple[str, ...] | None


class HomeAssistant:
    """An outlet. Its entities read a topic of their own, since the position topic has late ones too."""

    def __init__(self, form: Discovery, has_zones: Callable[[], bool]) -> None:
        self._form, self._has_zones = form, has_zones
        self._had_zones = has_zones()
        self._announced: dict[str, _Announced] = {}

    def __call__(self, records: Sequence[Record]) -> Iterator[Message]:
        for record in records:
            if record.frame.device is None:
                continue
            key, fix = record.frame.device.casefold(), record.current_position
            if former := record.answer.timing.former:
                yield from _cleared(former)
            last = self._announced.get(key)
            if self._has_zones() != self._had_zones:
                self._had_zones = self._has_zones()
                yield from self.renew()
            if fix:
                if not last or (last.fix.model, last.fix.device, last.fix.name) != (
                    fix.model,
                    fix.device,
                    fix.name,
                ):
                    last = None
                    yield from self._discovery(fix)
                last = self._announced[key] = _Announced(fix, last.zones if last else None)
                yield _current(fix)
            if last and self._has_zones() and record.verdict.counted and record.verdict.inside != last.zones:
                last = self._announced[key] = last._replace(zones=record.verdict.inside)
                yield from self._inside(last)

    def restore(self, fix: Position, zones: tuple[str, ...]) -> None:
        """The last position from before a restart."""
        self._announced[fix.device.casefold()] = _Announced(fix, zones)

    def renew(self) -> Iterator[Message]:
        """For when Home Assistant or the broker has restarted, and may know nothing."""
        for each in self._announced.values():
            yield from (*self._discovery(each.fix), _current(each.fix), *self._inside(each))

    def forget(self, device: str) -> Iterator[Message]:
        """Empty discovery messages make Home Assistant delete the entities."""
        self._announced.pop(device.casefold(), None)
        entities = [("device_tracker", "position"), *(("sensor", name) for name in (*_AXES, "zones"))]
        yield from (self._form.removal(device, *entity) for entity in entities)
        yield from _cleared(device)

    def _inside(self, announced: _Announced) -> Iterator[Message]:
        if self._has_zones() and announced.zones is not None:
            body = msgspec.json.encode(Inside(announced.fix.device, announced.zones))
            yield Message(device_topic(announced.fix.device, "inside"), body, retain=True)

    def _discovery(self, fix: Position) -> Iterator[Message]:
        for entity in self._entities(fix):
            yield self._form.entity(fix.device, fix.name or fix.device, *entity)

    def _entities(self, fix: Position) -> Iterator[tuple[str, str, dict[str, Any]]]:
        position = device_topic(fix.device, "current")
        if fix.latitude is not None:
            attributes = {"json_attributes_topic": position, "json_attributes_template": _ATTRIBUTES}
            yield "device_tracker", "position", {"name": None, "source_type": "gps", **attributes}
        for name in _AXES:
            if getattr(fix, name) is not None:
                state = {"state_topic": position, "value_template": f"{{{{ value_json.{name} }}}}"}
                unit = {} if name == "floor" else {"unit_of_measurement": "m"}
                yield "sensor", name, {"name": name.title(), **state, **unit}
        if self._has_zones():
            inside = device_topic(fix.device, "inside")
            state = {"state_topic": inside, "value_template": _ZONE_NAMES, "json_attributes_topic": inside}
            yield "sensor", "zones", {"name": "Zones", **state}


def _cleared(device: str) -> list[Message]:
    return [Message(device_topic(device, kind), b"", retain=True) for kind in ("current", "inside")]


def _current(fix: Position) -> Message:
    return Message(device_topic(fix.device, "current"), msgspec.json.encode(fix), retain=True)
