"""JSON Schemas of the published messages. `python -m radiofix_gateway.schemas FOLDER` writes them."""

import json
import sys
from pathlib import Path
from typing import Any

import msgspec

from radiofix_edge import answer
from radiofix_edge.zones import events
from radiofix_gateway.alerts.health import HealthEvent
from radiofix_gateway.outlets.home_assistant import Inside
from radiofix_gateway.status import LastWill, Status


class Position(answer.Position, kw_only=True):
    __doc__ = answer.Position.__doc__
    redelivered: bool = False


class NoFix(answer.NoFix, kw_only=True):
    __doc__ = answer.NoFix.__doc__
    redelivered: bool = False


class ZoneEvent(events.ZoneEvent, kw_only=True):
    __doc__ = events.ZoneEvent.__doc__
    redelivered: bool = False


class PresenceEvent(events.PresenceEvent, kw_only=True):
    __doc__ = events.PresenceEvent.__doc__
    redelivered: bool = False


_TYPES: dict[str, list[type]] = {  # by the last level of the topic
    "position": [Position],
    "no-fix": [NoFix],
    "zone": [ZoneEvent],
    "presence": [PresenceEvent],
    "health": [HealthEvent],
    "inside": [Inside],
    "status": [Status, LastWill],
}


def schemas() -> dict[str, dict[str, Any]]:
    """By file name."""
    documents = {}
    for kind, types in _TYPES.items():
        choices, definitions = msgspec.json.schema_components(types)
        if "LastWill" in definitions:  # or any faulty status could pass for one
            definitions["LastWill"]["additionalProperties"] = False
        documents[f"{kind}.json"] = {
            "$schema": "https://json-schema.org/draft/2020-12/schema",
            **(choices[0] if len(choices) == 1 else {"anyOf": list(choices)}),
            "$defs": definitions,
        }
    return documents


if __name__ == "__main__":
    for name, schema in schemas().items():
        Path(sys.argv[1], name).write_text(json.dumps(schema, indent=2) + "\n")
