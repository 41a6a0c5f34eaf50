"""The topics that the service reads and publishes."""

import re
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote

from radiofix_edge.messages.decoder import GATEWAY_TOPICS, UPLINK_TOPICS
from radiofix_gateway.settings import BrokerSettings, Settings

# Besides the wildcards: control characters, surrogates and non-characters, for which a broker may
# close the connection (MQTT 3.1.1, 1.5.3).
_PLANE_ENDS = "".join(chr(plane << 16 | low) for plane in range(17) for low in (0xFFFE, 0xFFFF))
_RESERVED = re.compile(f"[/+#%\x00-\x1f\x7f-\x9f\ud800-\udfff\ufdd0-\ufdef{_PLANE_ENDS}]")


class Message(NamedTuple):
    """Something to publish."""

    topic: str
    payload: bytes
    retain: bool = False


def wanted_topics(broker: BrokerSettings, settings: Settings) -> list[str]:
    if broker.topics is not None:
        return list(broker.topics)
    return [*UPLINK_TOPICS, *(GATEWAY_TOPICS if settings.devices else ())]


def topic_level(name: str) -> str:
    return _RESERVED.sub(lambda match: quote(match[0], safe="", errors="surrogatepass"), name)


@lru_cache(2048)
def device_topic(device: str, kind: str) -> str:
    return f"radiofix/devices/{topic_level(device)}/{kind}"


def is_of_device(topic: str, device: str) -> bool:
    """In any outlet's form, and in any case."""
    return topic_level(device).casefold() in topic.casefold().split("/")[2:3]


def every_device(kind: str) -> str:
    return f"radiofix/devices/+/{kind}"


def service_topic(service: str, kind: str) -> str:
    """Apart from the statuses, so that all under `radiofix/services` is one."""
    return f"radiofix/{kind}/{topic_level(service)}"


def status_topic(service: str) -> str:
    return f"radiofix/services/{topic_level(service)}/status"


def every_status() -> str:
    return "radiofix/services/+/status"
