"""An event in words, for a phone's screen."""

from typing import Any

_VERBS = {
    "enter": "entered",
    "leave": "left",
    "silent": "has fallen silent",
    "heard": "is heard again",
    "unplaced": "is heard, but cannot be placed",
    "placed": "can be placed again",
}


def describe(event: dict[str, Any]) -> str:
    """Of the event's JSON. It holds no coordinates, as it passes through other people's servers."""
    if event["event"] == "problem":
        return f"{event['service']}, {event['part']}: {event['text']}"
    if event["event"] == "recovered":
        return f"{event['service']}, {event['part']}: well again"
    words = [event.get("name") or event["device"], _VERBS[event["event"]], event.get("zone")]
    where = f", last in {', '.join(event['zones'])}" if event.get("zones") else ""
    return f"{' '.join(filter(None, words))}{where} ({event['time']})"
