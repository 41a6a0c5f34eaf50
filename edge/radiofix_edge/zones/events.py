"""What watching zones tells the user."""

import hashlib
from typing import Literal

import msgspec

from radiofix_edge.answer import Position

Presence = Literal["silent", "heard", "unplaced", "placed"]


class ZoneEvent(Position, kw_only=True):
    """A device has entered or left a zone. The position is that of the frame that settled it."""

    event: Literal["enter", "leave"]
    zone: str
    probability: float  # of being inside, by that frame
    id: str


class PresenceEvent(msgspec.Struct, omit_defaults=True, kw_only=True):
    """A device has fallen silent or is heard again, or is heard and cannot be placed, or can again."""

    event: Presence
    device: str
    name: str | None = None
    time: str  # when this was noticed
    zones: tuple[str, ...]  # where it was last placed
    last_heard: str | None = None  # absent if that was before a restart
    id: str


Event = ZoneEvent | PresenceEvent


def event_id(
    device: str, event: str, time: str | None, zone: str | None = None, counter: int | None = None
) -> str:
    """Made of what happened, so an event that is worked out again after a crash has the same one."""
    facts = msgspec.json.encode([device.casefold(), event, time, zone, counter])
    return hashlib.blake2b(facts, digest_size=12).hexdigest()
