"""The form of Home Assistant's MQTT discovery messages."""

import re
import zlib
from typing import Any, NamedTuple

import msgspec

from radiofix_gateway.sources.mqtt.topics import Message, status_topic

_NOT_IN_AN_ID = re.compile(r"[^a-z0-9_-]")


class Discovery(NamedTuple):
    service: str
    prefix: str

    def entity(self, device: str, label: str, component: str, name: str, fields: dict[str, Any]) -> Message:
        node = _node_id(device)
        config = fields | {
            "unique_id": f"{node}_{name}",
            "device": {"identifiers": [node], "name": label, "model": "radiofix"},
            "origin": {"name": "radiofix"},
            "availability_topic": status_topic(self.service),
            "availability_template": "{{ value_json.state }}",
        }
        return self.removal(device, component, name)._replace(payload=msgspec.json.encode(config))

    def removal(self, device: str, component: str, name: str) -> Message:
        return Message(f"{self.prefix}/{component}/{_node_id(device)}/{name}/config", b"", retain=True)


def plain_id(name: str) -> str:
    """Discovery allows few characters, so a checksum keeps apart the names that lose some."""
    key = name.casefold()
    plain = _NOT_IN_AN_ID.sub("_", key)
    return plain if plain == key else f"{plain}_{zlib.crc32(key.encode()):08x}"


def _node_id(device: str) -> str:
    return f"radiofix_{plain_id(device)}"
