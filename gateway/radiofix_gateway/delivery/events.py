"""Zone and presence events as they wait for the broker."""

from enum import IntEnum
from typing import NamedTuple

import msgspec

from radiofix_edge.zones.events import Event, ZoneEvent, event_id
from radiofix_gateway.delivery.queue import Table
from radiofix_gateway.sources.mqtt.topics import Message, device_topic

KINDS = ("zone", "presence")  # the last level of their topics


class Sent(IntEnum):
    NO = 0
    UNWATCHED = 1  # nothing will tell whether it arrived
    WATCHED = 2  # if it arrived, the lasting session brings it back


class Waiting(NamedTuple):
    id: str
    message: Message
    sent: Sent = Sent.NO

    def marked_redelivered(self) -> "Waiting":
        body = msgspec.json.decode(self.message.payload) | {"redelivered": True}
        return self._replace(message=Message(self.message.topic, msgspec.json.encode(body)))


def waiting(event: Event) -> Waiting:
    topic = device_topic(event.device, "zone" if isinstance(event, ZoneEvent) else "presence")
    return Waiting(event.id, Message(topic, msgspec.json.encode(event)))


def _unpack(topic: str, payload: bytes, sent: int) -> Waiting:
    body = msgspec.json.decode(payload)
    if "id" not in body:  # as release 0.1.0 stored it
        body["id"] = event_id(*(body.get(key) for key in ("device", "event", "time", "zone", "counter")))
        payload = msgspec.json.encode(body)
    return Waiting(body["id"], Message(topic, payload), Sent(sent))


EVENTS = Table(
    "events",
    ("topic TEXT", "payload BLOB", "received INTEGER"),
    _unpack,
    lambda event: (event.message.topic, event.message.payload, int(event.sent)),
)
