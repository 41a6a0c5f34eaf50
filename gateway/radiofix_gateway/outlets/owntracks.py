"""Positions and zone events as OwnTracks' apps and Recorder read them."""

import logging
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import msgspec

from radiofix_edge.answer import Position
from radiofix_edge.errors import SettingsError
from radiofix_edge.site import Site
from radiofix_edge.times import parse_time
from radiofix_gateway.outlets.record import Record
from radiofix_gateway.sources.mqtt.topics import Message, topic_level

log = logging.getLogger(__name__)

_NO_DEGREES = "OwnTracks and Traccar need degrees and the site was surveyed in metres: train it with --origin"


def check_site(site: Site) -> None:
    if site.origin is None:
        raise SettingsError(_NO_DEGREES)


class OwnTracks:
    """An outlet."""

    def __init__(self, has_zones: Callable[[], bool]) -> None:
        self._has_zones = has_zones
        self._names: dict[str, str] = {}  # that the apps have been told

    def __call__(self, records: Sequence[Record]) -> Iterator[Message]:
        for record in records:
            if not (fix := record.current_position):
                continue
            if fix.latitude is None:  # from a later model
                log.error(_NO_DEGREES)
                return
            topic, body = _topic(fix.device), _common("location", fix)
            if fix.name and self._names.get(topic) != fix.name:
                self._names[topic] = fix.name
                card = {"_type": "card", "name": fix.name, "tid": body["tid"]}
                yield Message(f"{topic}/info", msgspec.json.encode(card), retain=True)
            if self._has_zones():
                body["inregions"] = record.verdict.inside
            yield Message(topic, msgspec.json.encode(body), retain=True)
            for event in record.verdict.events:
                body = _common("transition", event)
                # `wtst`, when the region was made, is required, and a zone has no such time.
                body |= {
                    "event": event.event,
                    "desc": event.zone,
                    "wtst": body["tst"],
                    "t": "c",
                    "id": event.id,
                }
                yield Message(f"{topic}/event", msgspec.json.encode(body))

    def forget(self, device: str) -> Iterator[Message]:
        self._names.pop(topic := _topic(device), None)
        yield from (Message(each, b"", retain=True) for each in (topic, f"{topic}/info"))


def _topic(device: str) -> str:
    """The apps show a friend for each topic, so all spellings of a name share one."""
    return f"owntracks/radiofix/{topic_level(device.casefold())}"


def _common(kind: str, fix: Position) -> dict[str, Any]:
    assert fix.time  # the service dates every frame
    return {
        "_type": kind,
        "tid": (fix.name or fix.device)[-2:],
        "tst": int(parse_time(fix.time)),
        "lat": fix.latitude,
        "lon": fix.longitude,
        "acc": max(round(fix.radius68), 1),  # 0 stands for unknown
    }
