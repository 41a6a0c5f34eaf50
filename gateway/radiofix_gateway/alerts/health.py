"""Turns changes of the status into events that people can be told."""

import time
from collections.abc import Iterator
from typing import Literal

import msgspec

from radiofix_edge.times import format_time
from radiofix_edge.zones.events import event_id
from radiofix_gateway.status import Status

_PATIENCE, _LINK_PATIENCE = 3.0, 30.0  # seconds that a problem must last; a broker's restart is none


class HealthEvent(msgspec.Struct, kw_only=True):
    """Something is wrong with the service, or is right again."""

    event: Literal["problem", "recovered"]
    service: str
    part: str
    text: str
    time: str
    id: str


class HealthWatch:
    def __init__(self, service: str) -> None:
        self._service = service
        self._since: dict[str, float] = {}  # by the monotonic clock
        self._told: dict[str, str] = {}

    def events(self, status: Status) -> Iterator[HealthEvent]:
        """Call it every few seconds."""
        problems = {
            part: (text, _PATIENCE) for part, text in status.problems.items() if text and part != "alerts"
        }
        for kind, states in (("broker", status.brokers), ("port", status.ports)):
            down = (name for name, is_up in states.items() if not is_up)
            problems |= {f"{kind} {name}": ("not connected", _LINK_PATIENCE) for name in down}
        problems |= {f"receiver {name}": (text, _PATIENCE) for name, text in status.receiver_problems.items()}

        now = time.monotonic()
        self._since = {part: self._since.get(part, now) for part in problems}
        for part, (text, patience) in problems.items():
            if part not in self._told and now - self._since[part] >= patience:
                self._told[part] = text
                yield self._event("problem", part, text)
        for part in [each for each in self._told if each not in problems]:
            yield self._event("recovered", part, self._told.pop(part))

    def _event(self, event: Literal["problem", "recovered"], part: str, text: str) -> HealthEvent:
        now = format_time(time.time())
        identity = event_id(self._service, event, now, part)
        return HealthEvent(event=event, service=self._service, part=part, text=text, time=now, id=identity)
