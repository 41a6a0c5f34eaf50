"""Hands each stored event to the broker exactly once, also across a crash.

At QoS 1, a crash between the broker's receipt and its confirmation would repeat an alert. QoS 2 on a
lasting session does not, if the packet ids and the step that each has reached outlive the process
(MQTT 3.1.1, 4.3.3). paho keeps those in memory, so the steps are taken here.
"""

import itertools
from functools import partial

from paho.mqtt.client import PUBACK, PUBCOMP, PUBREC, Client
from paho.mqtt.enums import MQTTErrorCode
from paho.mqtt.reasoncodes import ReasonCode

from radiofix_gateway.settings import BrokerSettings
from radiofix_gateway.sources.mqtt.connection import Connection
from radiofix_gateway.sources.mqtt.session import Link
from radiofix_gateway.zones.store import MAX_IN_FLIGHT, Waiting, ZoneStore

_PACKET_IDS = 65_535
_SESSION_PRESENT = 0x01  # in the first byte of a CONNACK


class Courier(Link):
    def __init__(self, broker: BrokerSettings, client_id: str, store: ZoneStore, qos: int) -> None:
        super().__init__(broker, client_id, (), persistent=True)
        self._store, self._qos = store, qos
        self._in_flight: dict[int, Waiting] = {}  # by packet id
        self._awaiting_reply: set[Waiting] = set()
        self.on_read = self.advance

    def advance(self) -> None:
        """Save, and then take the next step for the oldest events."""
        self._store.save()
        if not self.connection or self.connection.ended.done():
            return
        client = self.connection.client
        for event in itertools.islice(self._store.waiting, MAX_IN_FLIGHT):
            if event in self._awaiting_reply:
                continue
            packet_id = event.number % _PACKET_IDS + 1
            self._in_flight[packet_id] = event
            self._awaiting_reply.add(event)
            if event.received:
                client._send_pubrel(packet_id)
            else:
                client._send_publish(packet_id, event.topic.encode(), event.payload, self._qos)

    def _accepted(self, connection: Connection, reason: ReasonCode) -> None:
        super()._accepted(connection, reason)
        if reason.is_failure:
            return
        client = connection.client
        client._packet_handle = partial(self._handle, client)  # type: ignore[method-assign]
        self._in_flight.clear()
        self._awaiting_reply.clear()
        if not client._in_packet["packet"][0] & _SESSION_PRESENT:  # the broker has lost what it held
            for event in itertools.islice(self._store.waiting, MAX_IN_FLIGHT):
                event.received = False

    def _handle(self, client: Client) -> MQTTErrorCode:
        kind = client._in_packet["command"] & 0xF0
        if kind not in (PUBREC, PUBCOMP, PUBACK):
            return type(client)._packet_handle(client)
        if event := self._in_flight.pop(int.from_bytes(client._in_packet["packet"][:2]), None):
            self._awaiting_reply.remove(event)
            if kind == PUBREC:
                self._store.mark_received(event)
            else:
                self._store.remove(event)
        return MQTTErrorCode.MQTT_ERR_SUCCESS
