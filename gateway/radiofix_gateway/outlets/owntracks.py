"""Positions and zone events as OwnTracks' apps and Recorder read them."""

import logging
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from radiofix_edge.answer import Position
from radiofix_edge.errors import SettingsError
from radiofix_edge.site import Site
from radiofix_edge.times import parse_time
from radiofix_gateway.outlets.record import Record
from radiofix_gateway.sources.mqtt.topics import Message, topic_level

log = logging.getLogger(__name__)

_NO_DEGREES = "OwnTracks needs degrees and the site was surveyed in metres: train it with --origin"


def check_site(site: Site) -> None:
    if site.origin is None:
        raise SettingsError(_NO_DEGREES)


def owntracks_messages(records: Sequence[Record]) -> Iterator[Message]:
    for record in records:
        if not (fix := record.named_position):
            continue
        if fix.latitude is None:  # from a later model
            log.error(_NO_DEGREES)
            return
        body = _common("location", fix)
        if record.verdict:
            body["inregions"] = record.verdict.inside
        yield Message(_topic(fix), msgspec.json.encode(body), retain=True)
        for event in record.verdict.events if record.verdict else ():
            body = _common("transition", event)
            # `wtst`, when the region was made, is required, and a zone has no such time.
            body |= {"event": event.event, "desc": event.zone, "wtst": body["tst"], "t": "c", "id": event.id}
            yield Message(f"{_topic(event)}/event", msgspec.json.encode(body))


def _topic(fix: Position) -> str:
    """The apps show a friend for each topic, so all spellings of a name share one."""
    return f"owntracks/radiofix/{topic_level(fix.device.casefold())}"


def _common(kind: str, fix: Position) -> dict[str, Any]:
    assert fix.time  # the service dates every frame
    return {
        "_type": kind,
        "tid": fix.device[-2:],
        "tst": int(parse_time(fix.time)),
        "lat": fix.latitude,
        "lon": fix.longitude,
        "acc": max(round(fix.radius68), 1),  # 0 stands for unknown
    }
