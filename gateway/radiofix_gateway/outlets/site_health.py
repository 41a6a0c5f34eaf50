"""Each main receiver's health, and the model's, as Home Assistant entities."""

from collections.abc import Iterator

import msgspec

from radiofix_edge.locator.health import ReceiverHealth
from radiofix_gateway.outlets.discovery import Discovery, plain_id
from radiofix_gateway.sources.mqtt.topics import Message, service_topic, status_topic

_STATES = ("ok", "moved", "shifted", "silent")
_STALE = "{{ 'ON' if value_json.model_stale | default(false) else 'OFF' }}"
_ERROR = "{{ value_json.live_error.mean if value_json.live_error | default(none) else none }}"


class SiteHealth:
    def __init__(self, form: Discovery) -> None:
        self._form, self._topic = form, service_topic(form.service, "receivers")
        self._device = f"service_{form.service}", form.service
        self._states: dict[str, str] = {}

    def update(self, health: ReceiverHealth) -> Iterator[Message]:
        states = {name: each.kind if (each := health.changes.get(name)) else "ok" for name in health.main}
        before, self._states = self._states, dict(states)
        for name in before.keys() - states.keys():
            yield self._form.removal(self._device[0], "sensor", _entity(name))
        if states.keys() != before.keys():
            yield from self.renew()
        elif states != before:
            yield self._state()

    def renew(self) -> Iterator[Message]:
        if not self._states:
            return
        status = {"state_topic": status_topic(self._form.service)}
        stale = {"name": "Model stale", "device_class": "problem", "value_template": _STALE}
        yield self._form.entity(*self._device, "binary_sensor", "model_stale", status | stale)
        error = {"name": "Live error", "unit_of_measurement": "m", "value_template": _ERROR}
        yield self._form.entity(*self._device, "sensor", "live_error", status | error)
        for name in self._states:
            fields = {
                "name": f"Receiver {name}",
                "device_class": "enum",
                "options": _STATES,
                "state_topic": self._topic,
                "value_template": f"{{{{ value_json.get('{plain_id(name)}') }}}}",
            }
            yield self._form.entity(*self._device, "sensor", _entity(name), fields)
        yield self._state()

    def _state(self) -> Message:
        states = {plain_id(name): state for name, state in self._states.items()}
        return Message(self._topic, msgspec.json.encode(states), retain=True)


def _entity(receiver: str) -> str:
    return f"receiver_{plain_id(receiver)}"
