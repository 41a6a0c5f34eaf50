"""An ordinary MQTT client that plays the network server and the consumer."""

import json
import secrets
import threading
from typing import NamedTuple

from hil_tests.harness.processes import PATIENCE, wait_for
from radiofix_gateway.settings import BrokerSettings
from radiofix_gateway.sources.mqtt.client import Clients


class Heard(NamedTuple):
    topic: str
    body: dict
    retained: bool
    qos: int


class Observer:
    """Keeps all that the service publishes. Its session outlives a broker restart, so it misses nothing."""

    def __init__(self, url, topics=("radiofix/devices/#", "radiofix/services/#"), qos=1, **broker_settings):
        broker = BrokerSettings(url, **broker_settings)
        self.heard = []
        self.statuses = {}  # the latest, by service name
        self._name = f"observer-{secrets.token_hex(5)}"
        self._topics = list(topics)
        self._client = Clients(broker).new(self._name, lasting=True)
        subscribed = threading.Event()
        self._client.reconnect_delay_set(0.1, 0.5)
        self._client.on_connect = lambda client, *_: client.subscribe([(topic, qos) for topic in topics])
        self._client.on_subscribe = lambda *_: subscribed.set()
        self._client.on_message = self._keep
        self._client.connect(broker.host, broker.port)
        self._client.loop_start()
        assert subscribed.wait(PATIENCE), f"could not subscribe on {broker.label}"

    def _keep(self, _client, _userdata, message):
        is_json = message.payload.startswith((b"{", b"["))
        heard = Heard(
            message.topic, json.loads(message.payload) if is_json else {}, message.retain, message.qos
        )
        self.heard.append(heard)
        if message.topic.startswith("radiofix/services/"):
            self.statuses[message.topic.split("/")[2]] = heard.body

    def publish(self, topic, payload, qos=1, retain=False):
        """Anything but bytes is sent as JSON."""
        payload = payload if isinstance(payload, bytes) else json.dumps(payload)
        return self._client.publish(topic, payload, qos, retain)

    def send(self, payloads, topic="radiofix/frames"):
        """Publish each at QoS 1, and wait until the broker has them all."""
        for delivery in [self.publish(topic, payload) for payload in payloads]:
            delivery.wait_for_publish(PATIENCE)

    def bodies(self, *kinds):
        """Live messages on the device topics that end in one of `kinds`."""
        ends = tuple(f"/{kind}" for kind in kinds)
        return [
            heard.body
            for heard in self.heard[:]
            if heard.topic.endswith(ends) and heard.body and not heard.retained
        ]

    def answers(self, count=0, devices=None):
        """Positions and no-fixes in order of arrival, once there are at least `count`."""

        def so_far():
            bodies = self.bodies("position", "no-fix")
            return [body for body in bodies if devices is None or body["device"] in devices]

        wait_for(
            lambda: len(so_far()) >= count,
            lambda: f"{count} answers; {len(so_far())} came, and the status is {self.statuses}",
        )
        return so_far()

    def final_status(self, service):
        """Stop the service. Its last status follows all of its answers, so none is still to come."""
        before = len(self.heard)
        assert service.stop() == 0, service.log

        def last():
            bodies = [heard.body for heard in self.heard[before:]]
            return next((body for body in bodies if body.get("state") == "offline"), None)

        return wait_for(last, "the last status")

    def status(self, **expected):
        """The status of a service, once it has these values."""

        def matching():
            return next((s for s in [*self.statuses.values()] if expected.items() <= s.items()), None)

        return wait_for(matching, lambda: f"a status with {expected}; the latest is {self.statuses}")

    def close(self):
        self._client.unsubscribe(self._topics)  # or a board's broker would queue for this session for ever
        self._client.disconnect()
        self._client.loop_stop()
