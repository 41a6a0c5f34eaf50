"""The two MQTT 3.1.1 packets that carry the traffic: PUBLISH (3.3) at QoS 0 or 1, and PUBACK (3.4)."""

from collections.abc import Iterator

import msgspec

from radiofix_gateway.sources.mqtt.topics import Message

MAX_PACKET_BYTES = 2 << 20  # above any message that the decoder takes, with its topic
NOT_MQTT = "the broker refused, or does not speak MQTT"

_PUBLISH, _PUBACK = 0x30, 0x40
_RETAIN, _QOS1, _QOS2, _DUP = 1, 2, 4, 8
_PUBLISH_MASK = 0xF0 | _QOS2
_MORE = 0x80  # in each byte of a length but the last (2.2.3)
_LENGTH_BYTES = 4


class Incoming(msgspec.Struct, frozen=True, gc=False):
    topic: str
    payload: bytes
    packet_id: int  # 0 at QoS 0, which takes no acknowledgement
    retained: bool
    redelivered: bool


def publish_packet(message: Message, packet_id: int) -> bytes:
    topic, payload = message.topic.encode(), message.payload
    header, length = [_PUBLISH | _QOS1 | message.retain], len(topic) + len(payload) + 4
    while length >= _MORE:
        header.append(length & 0x7F | _MORE)
        length >>= 7
    header.append(length)
    return b"".join((bytes(header), len(topic).to_bytes(2), topic, packet_id.to_bytes(2), payload))


def puback_packet(packet_id: int) -> bytes:
    return (_PUBACK << 24 | 2 << 16 | packet_id).to_bytes(4)


class PacketReader:
    """Cuts a connection's bytes into packets, in bounded memory."""

    def __init__(self) -> None:
        self._unfinished = bytearray()
        self._awaited = 0  # bytes that the unfinished packet needs in all, where that is known
        self._excess = 0  # bytes of an oversized message that are still to be thrown away

    def feed(self, data: bytes) -> Iterator[Incoming | int | bytes]:
        """Each message, the id in each PUBACK, and any other packet whole. Raises ConnectionError.

        An oversized message keeps its start, which is enough to refuse and acknowledge it.
        """
        if self._unfinished:
            self._unfinished += data
            if len(self._unfinished) < self._awaited:
                return
            data = bytes(self._unfinished)
        start, size, self._awaited = self._excess, len(data), 0
        while start + 1 < size:
            kind, length, body = data[start], data[start + 1], start + 2
            if length >= _MORE:
                length, body = _long_length(data, start + 1)
            end = body + (length if length < MAX_PACKET_BYTES else MAX_PACKET_BYTES)
            if end > size:
                self._awaited = end - start
                break
            if kind & _PUBLISH_MASK == _PUBLISH:
                yield _incoming(kind, data, body, end)
            elif kind == _PUBACK and length == 2:
                yield data[body] << 8 | data[body + 1]
            elif length > MAX_PACKET_BYTES:
                raise ConnectionError(NOT_MQTT)
            else:
                yield data[start:end]
            start = body + length
        self._unfinished, self._excess = bytearray(data[start:]), max(start - size, 0)


def _long_length(data: bytes, start: int) -> tuple[int, int]:
    """The length and where the body starts, which is past the end if the length is not whole yet."""
    length = count = 0
    for byte in data[start : start + _LENGTH_BYTES]:
        length |= (byte & 0x7F) << 7 * count
        count += 1
        if byte < _MORE:
            return length, start + count
    if count == _LENGTH_BYTES:
        raise ConnectionError(NOT_MQTT)
    return 0, len(data) + 1


def _incoming(kind: int, data: bytes, body: int, end: int) -> Incoming:
    topic_end = body + 2 + int.from_bytes(data[body : body + 2])
    payload = topic_end + 2 if kind & _QOS1 else topic_end
    if payload > end:
        raise ConnectionError(NOT_MQTT)
    try:
        topic = data[body + 2 : topic_end].decode()
    except UnicodeDecodeError:  # old brokers pass these on
        topic = ""
    packet_id = int.from_bytes(data[topic_end:payload])
    return Incoming(topic, data[payload:end], packet_id, kind & _RETAIN != 0, kind & _DUP != 0)
