"""What the service does with each batch of answers."""

from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple

import click
import msgspec

from radiofix_edge.answer import Answer, Position
from radiofix_edge.frame import Frame
from radiofix_gateway.sources.mqtt.topics import Message, device_topic

_encode = msgspec.json.Encoder().encode


class Located(NamedTuple):
    frames: list[Frame]
    answers: list[Answer]  # one for each frame
    redelivered: Collection[int] = ()  # indices of the frames that may have been answered before


# Runs on the event loop before the frames are acknowledged, so what it stores cannot be lost. The messages
# that it returns go out in order and at least once.
Publisher = Callable[[Located], Iterable[Message]]


def device_messages(located: Located) -> Iterator[Message]:
    for index, (message, _) in enumerate(located.answers):
        body = (
            msgspec.to_builtins(message) | {"redelivered": True} if index in located.redelivered else message
        )
        if isinstance(message, Position):
            yield Message(device_topic(message.device, "position"), _encode(body), retain=True)
        else:
            yield Message(device_topic(message.device, "no-fix"), _encode(body))


def print_answers(located: Located) -> Iterable[Message]:
    click.echo(b"\n".join(_encode(answer.message) for answer in located.answers))
    return ()
