"""The packets that pass paho by, held against paho itself, and the private calls that this rests on."""

import socket

import paho.mqtt.client
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from paho.mqtt.client import CallbackAPIVersion, Client

from radiofix_gateway.sources.mqtt import packets
from radiofix_gateway.sources.mqtt.client import BufferedClient
from radiofix_gateway.sources.mqtt.packets import Incoming, PacketReader, puback_packet, publish_packet
from radiofix_gateway.sources.mqtt.topics import Message

CONNACK, PINGREQ = b"\x20\x02\0\0", b"\xc0\0"
KEEPALIVE = 30
IDS = st.integers(1, 65_535)
TOPICS = st.text(st.characters(codec="utf-8"), min_size=1, max_size=20)
PAYLOADS = st.binary(max_size=100) | st.sampled_from([120, 16_375, 16_384]).map(bytes)
MESSAGES = st.builds(Incoming, TOPICS, PAYLOADS, st.just(0) | IDS, st.booleans(), st.booleans())


class Paho(Client):
    def __init__(self):
        super().__init__(CallbackAPIVersion.VERSION2)
        self.written = b""
        self._sock = socket.socket()

    def _sock_send(self, buf):
        self.written += buf
        return len(buf)


def by_paho(packet):
    client = Paho()
    if isinstance(packet, int):
        client._send_puback(packet)
    else:
        topic, qos = packet.topic.encode(), int(packet.packet_id > 0)
        flags = packet.retained, packet.redelivered
        client._send_publish(
            packet.packet_id, topic, packet.payload, qos, *flags, paho.mqtt.client.MQTTMessageInfo(1)
        )
    return client.written


def in_chunks(stream, size):
    reader = PacketReader()
    return [
        each for start in range(0, len(stream), size) for each in reader.feed(stream[start : start + size])
    ]


@settings(derandomize=True, deadline=None)
@given(TOPICS, PAYLOADS, IDS, st.booleans())
def test_packets_are_written_as_paho_writes_them(topic, payload, packet_id, retain):
    expected = by_paho(Incoming(topic, payload, packet_id, retain, False))
    assert publish_packet(Message(topic, payload, retain), packet_id) == expected
    assert puback_packet(packet_id) == by_paho(packet_id)


@settings(derandomize=True, deadline=None)
@given(st.lists(MESSAGES | IDS | st.sampled_from([CONNACK, b"\xd0\0"]), max_size=6), st.integers(1, 150))
def test_any_chunking_gives_each_packet_once(sent, size):
    stream = b"".join(each if isinstance(each, bytes) else by_paho(each) for each in sent)
    assert in_chunks(stream, size) == sent


@settings(derandomize=True, deadline=None)
@given(st.lists(st.binary(max_size=200), max_size=6), st.integers(1, 250))
def test_an_oversized_message_is_cut_and_the_next_is_whole(payloads, size):
    stream = b"".join(publish_packet(Message("t", payload), 7) for payload in payloads)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(packets, "MAX_PACKET_BYTES", 40)
        assert in_chunks(stream, size) == [Incoming("t", each[:35], 7, False, False) for each in payloads]


@pytest.mark.parametrize(
    "stream", [b"\x30\xff\xff\xff\xff\x01", b"\x30\x03\0\x09t", b"\x32\x03\0\x01t", b"\x30\0"]
)
def test_a_malformed_packet_ends_the_connection(stream):
    with pytest.raises(ConnectionError):
        in_chunks(stream, 1)


def test_a_topic_that_is_not_text_costs_only_the_topic():
    assert in_chunks(b"\x30\x04\0\x01\xffx", 9) == [Incoming("", b"x", 0, False, False)]


class Session:
    """A client that a broker has accepted, on a clock of our own."""

    def __init__(self, near, far, monkeypatch):
        self.now, self.near, self.far, self.heard = 1000.0, near, far, []
        monkeypatch.setattr(paho.mqtt.client, "time_func", lambda: self.now)
        self.client = BufferedClient("test", persistent=False)
        self.client._create_socket = lambda: near
        self.client.connect("unused", keepalive=KEEPALIVE)
        self.arrive(CONNACK)
        self.client.outgoing.clear()

    def arrive(self, data):
        self.far.sendall(data)
        self.client.receive(self.near, self.heard.append, self.heard.append)

    def pass_time(self, seconds, traffic=b""):
        for _ in range(0, seconds, 5):
            self.now += 5
            self.arrive(traffic) if traffic else None
            self.client.keep_alive()


@pytest.fixture
def session(monkeypatch):
    near, far = socket.socketpair()
    with near, far:
        yield Session(near, far, monkeypatch)


def test_a_confirmation_counts_once_and_ids_are_shared_with_subscriptions(session):
    _, subscription = session.client.subscribe("t")
    sent = session.client.send(Message("t", b""))
    session.arrive(puback_packet(sent) * 2 + puback_packet(999))
    assert sent != subscription
    assert session.heard == [sent]


def test_a_backlog_that_holds_up_the_reply_to_a_ping_keeps_the_connection(session):
    session.pass_time(4 * KEEPALIVE, publish_packet(Message("t", b""), 1))
    assert session.client.socket()
    assert session.client.outgoing.count(PINGREQ) >= 3  # or the broker would give up on a mere listener


def test_a_silent_broker_is_given_up(session):
    session.pass_time(2 * KEEPALIVE + 10)
    assert session.client.socket() is None
