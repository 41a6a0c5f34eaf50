"""Home Assistant's MQTT discovery: each device announces itself with its first position."""

import re
import time
import zlib
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import msgspec

from radiofix_edge.answer import Position
from radiofix_edge.limits import MAX_DEVICES
from radiofix_gateway.outlets.record import Record
from radiofix_gateway.sources.mqtt.topics import Message, device_topic, status_topic

_RENEWAL = 3600.0  # seconds, since a broker without persistence forgets retained messages
_NOT_IN_AN_ID = re.compile(r"[^a-z0-9_-]")
_ATTRIBUTES = "{{ dict(value_json, gps_accuracy=value_json.radius68) | tojson }}"
_ZONE_NAMES = "{{ (value_json.zones | join(', '))[:255] or 'outside' }}"  # a state has 255 characters


class Inside(msgspec.Struct):
    """The zones that a device is in."""

    device: str
    zones: tuple[str, ...]


class _Announced(NamedTuple):
    time: float  # by the monotonic clock
    model: str
    spelling: str  # of the device, in the topics that its entities read
    zones: tuple[str, ...] | None


class HomeAssistant:
    """An outlet. The entities read the usual position topic, so a frame costs no further message."""

    def __init__(self, service_name: str, prefix: str) -> None:
        self._status_topic, self._prefix = status_topic(service_name), prefix
        self._announced: OrderedDict[str, _Announced] = OrderedDict()

    def __call__(self, records: Sequence[Record]) -> Iterator[Message]:
        now = time.monotonic()
        for record in records:
            if not (fix := record.named_position):
                continue
            key = fix.device.casefold()
            last = self._announced.pop(key, None)
            if (
                not last
                or (last.model, last.spelling) != (fix.model, fix.device)
                or now - last.time > _RENEWAL
            ):
                last = _Announced(now, fix.model, fix.device, None)
                yield from self._discovery(fix, record.verdict is not None)
            if record.verdict and (zones := record.verdict.inside) != last.zones:
                last = last._replace(zones=zones)
                body = msgspec.json.encode(Inside(fix.device, zones))
                yield Message(device_topic(fix.device, "inside"), body, retain=True)
            self._announced[key] = last
            if len(self._announced) > MAX_DEVICES:
                self._announced.popitem(last=False)

    def _discovery(self, fix: Position, has_zones: bool) -> Iterator[Message]:
        node = _node_id(fix.device)
        for component, name, entity in self._entities(fix, has_zones):
            config = entity | {
                "unique_id": f"{node}_{name}",
                "device": {"identifiers": [node], "name": fix.device, "model": "radiofix"},
                "origin": {"name": "radiofix"},
                "availability_topic": self._status_topic,
                "availability_template": "{{ value_json.state }}",
            }
            topic = f"{self._prefix}/{component}/{node}/{name}/config"
            yield Message(topic, msgspec.json.encode(config), retain=True)

    def _entities(self, fix: Position, has_zones: bool) -> Iterator[tuple[str, str, dict[str, Any]]]:
        position = device_topic(fix.device, "position")
        if fix.latitude is not None:
            attributes = {"json_attributes_topic": position, "json_attributes_template": _ATTRIBUTES}
            yield "device_tracker", "position", {"name": None, "source_type": "gps", **attributes}
        for name in ("x", "y", "z", "floor"):
            if getattr(fix, name) is not None:
                state = {"state_topic": position, "value_template": f"{{{{ value_json.{name} }}}}"}
                unit = {} if name == "floor" else {"unit_of_measurement": "m"}
                yield "sensor", name, {"name": name.title(), **state, **unit}
        if has_zones:
            inside = device_topic(fix.device, "inside")
            state = {"state_topic": inside, "value_template": _ZONE_NAMES, "json_attributes_topic": inside}
            yield "sensor", "zones", {"name": "Zones", **state}


def _node_id(device: str) -> str:
    """Discovery allows few characters, so a checksum keeps apart the names that lose some."""
    key = device.casefold()
    plain = _NOT_IN_AN_ID.sub("_", key)
    mark = "" if plain == key else f"_{zlib.crc32(key.encode()):08x}"
    return f"radiofix_{plain}{mark}"
