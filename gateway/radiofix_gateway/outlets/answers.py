"""Positions and no-fixes in radiofix's own form: on their topics, or on standard output."""

from collections.abc import Iterable, Iterator, Sequence

import click
import msgspec

from radiofix_edge.answer import Position
from radiofix_gateway.outlets.record import Record
from radiofix_gateway.sources.mqtt.topics import Message, device_topic

_encoder = msgspec.json.Encoder()


def device_messages(records: Sequence[Record]) -> Iterator[Message]:
    for record in records:
        message, redelivered = record.answer.message, record.redelivered
        body = _encoder.encode(
            msgspec.to_builtins(message) | {"redelivered": True} if redelivered else message
        )
        if former := record.answer.timing.former:
            yield from clear_position(former)
        if isinstance(message, Position):
            yield Message(device_topic(message.device, "position"), body, retain=not message.late)
        else:
            yield Message(device_topic(message.device, "no-fix"), body)


def clear_position(device: str) -> Iterator[Message]:
    yield Message(device_topic(device, "position"), b"", retain=True)


def print_answers(records: Sequence[Record]) -> Iterable[Message]:
    print_lines([record.answer.message for record in records])
    return ()


def print_lines(messages: Sequence[msgspec.Struct]) -> None:
    click.echo(_encoder.encode_lines(messages), nl=False)
