"""The demo's steps, and the positions that it prints."""

import os
import queue
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.resources import files

import click
import msgspec
import numpy as np
from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from radiofix_edge.answer import Position
from radiofix_edge.errors import RadiofixError
from radiofix_edge.files.options import ReadOptions
from radiofix_edge.files.reader import read_frames
from radiofix_edge.frame import Frame
from radiofix_edge.site import great_circle
from radiofix_edge.zones.events import ZoneEvent
from radiofix_gateway.demo.processes import Processes, temporary_processes

_HOST = "127.0.0.1"
_FASTEST = 10.0  # times real speed; about a dozen lines a second
_PATIENCE = 60.0  # seconds, for the service to come online or to answer
_CHECK_INTERVAL = 0.2  # seconds
_TOPICS = ("radiofix/services/+/status", "radiofix/devices/+/position", "radiofix/devices/+/zone")
_ROW = "{:<10}{:<18}{:>10}{:>11}{:>10}{:>10}{:>9}"

Inbox = queue.SimpleQueue[MQTTMessage]


def run_demo(seconds: float, browser: bool) -> None:
    with temporary_processes() as processes:
        _step("Simulating a 600 x 400 m freight yard with five LoRa gateways. No radio is involved.")
        processes.run_radiofix("simulate --preset yard --theft -o yard")
        _step("Training an int8 model on the simulated survey.")
        processes.run_radiofix("train yard/survey.jsonl -o yard.tflite --quick")
        frames = list(read_frames(processes.folder / "yard/test.jsonl", ReadOptions(), lambda text: None))

        _step("Starting a broker on loopback, and the service with three zones.")
        zones = files("radiofix_gateway.demo").joinpath("zones.geojson")
        (processes.folder / zones.name).write_bytes(zones.read_bytes())
        port = _free_port()
        broker = f"mqtt://{_HOST}:{port}"
        processes.start_python("broker", "-m", "radiofix_gateway.demo.broker", str(port))
        with _subscription(port, processes) as inbox:
            http = _free_port()
            processes.start_radiofix(
                f"run --model yard.tflite --mqtt {broker} --zones {zones.name} --http {http} --state state"
            )
            _first(inbox, processes, b'"online"', "the service did not come online")
            _step(f"The live map is at http://{_HOST}:{http}/ for {seconds:g} s.")
            if browser and _has_display():
                click.launch(f"http://{_HOST}:{http}/")

            _step("Replaying seven simulated devices as ChirpStack uplinks. One of them is being stolen.")
            duration = (frames[-1].time or 0) - (frames[0].time or 0)
            speed = min(_FASTEST, duration / seconds)
            processes.start_radiofix(f"replay yard/recording.jsonl --mqtt {broker} --speed {speed:.3g}")
            first = _first(inbox, processes, b'"radius95"', "the service published no position")
            scoreboard = _Scoreboard(frames)
            scoreboard.show(first)
            for message in _messages(inbox, processes, seconds):
                scoreboard.show(message)
            scoreboard.sum_up()


class _Scoreboard:
    """Sets each published position against the place where the simulator put the device."""

    def __init__(self, frames: list[Frame]) -> None:
        self._truths = {(frame.device, frame.counter): frame.truth for frame in frames}
        self._errors: list[float] = []
        self._covered = 0
        click.echo(
            _ROW.format("time", "simulated device", "latitude", "longitude", "gateways", "radius95", "error")
        )

    def show(self, message: MQTTMessage) -> None:
        if message.topic.endswith("/position"):
            self._score(msgspec.json.decode(message.payload, type=Position))
        elif message.topic.endswith("/zone"):
            event = msgspec.json.decode(message.payload, type=ZoneEvent)
            if (event.device, event.counter) in self._truths:
                alert = f"{(event.time or '')[11:19]:<10}{event.device:<18}{event.event}s the {event.zone}"
                click.secho(alert, fg="yellow", bold=True)

    def _score(self, fix: Position) -> None:
        truth = self._truths.get((fix.device, fix.counter))
        if truth is None:  # somebody is trying the demo's broker with frames of their own
            return
        error = float(
            great_circle(*np.array([[fix.latitude, fix.longitude], [truth.latitude, truth.longitude]]))
        )
        self._errors.append(error)
        self._covered += error <= fix.radius95
        place = f"{fix.latitude:.5f}", f"{fix.longitude:.5f}"
        metres = f"{fix.radius95:.0f} m", f"{error:.0f} m"
        click.echo(_ROW.format((fix.time or "")[11:19], fix.device, *place, fix.receivers, *metres))

    def sum_up(self) -> None:
        errors = self._errors
        click.echo(
            f"\n{len(errors)} positions on simulated data: mean error {np.mean(errors):.0f} m, "
            f"median {np.median(errors):.0f} m, {self._covered / len(errors):.0%} within radius95.\n"
            "Only a survey of your own site can tell the errors there."
        )


def _step(text: str) -> None:
    click.secho(text, bold=True, err=True)


def _has_display() -> bool:
    return sys.platform == "darwin" or bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


def _free_port() -> int:
    with socket.create_server((_HOST, 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def _subscription(port: int, processes: Processes) -> Iterator[Inbox]:
    inbox: Inbox = queue.SimpleQueue()
    client = Client(CallbackAPIVersion.VERSION2)
    client.on_connect = lambda *_: client.subscribe([(topic, 1) for topic in _TOPICS])  # type: ignore[assignment]
    client.on_message = lambda client, userdata, message: inbox.put(message)
    for _ in _ticks(processes, _PATIENCE):
        with suppress(ConnectionRefusedError):
            client.connect(_HOST, port)
            break
        time.sleep(_CHECK_INTERVAL)
    else:
        raise RadiofixError(f"the demo's broker did not start within {_PATIENCE:.0f} s")
    client.loop_start()
    try:
        yield inbox
    finally:
        client.disconnect()
        client.loop_stop()


def _ticks(processes: Processes, seconds: float) -> Iterator[None]:
    """Go on for that long, unless a process fails."""
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        processes.check()
        yield


def _messages(inbox: Inbox, processes: Processes, seconds: float) -> Iterator[MQTTMessage]:
    for _ in _ticks(processes, seconds):
        with suppress(queue.Empty):
            yield inbox.get(timeout=_CHECK_INTERVAL)


def _first(inbox: Inbox, processes: Processes, word: bytes, failure: str) -> MQTTMessage:
    for message in _messages(inbox, processes, _PATIENCE):
        if word in message.payload:
            return message
    raise RadiofixError(f"{failure} within {_PATIENCE:.0f} s")
