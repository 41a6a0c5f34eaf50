"""What both benchmarks share: the traffic, a client that sends and times it, and the tables."""

import itertools
import os
import select
import signal
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import click
import msgspec
import numpy as np
import psutil

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from hil_tests.harness.brokers import MOSQUITTO, Broker
from hil_tests.harness.processes import PATIENCE, RADIOFIX, Process, radiofix
from radiofix_edge.messages.decoder import MessageDecoder
from radiofix_gateway.settings import BrokerSettings
from radiofix_gateway.sources.mqtt.client import Clients
from radiofix_gateway.sources.mqtt.topics import Message
from radiofix_training.simulator.wire import recorded_events

DEVICES = 500
REPORT_INTERVAL = 60  # seconds between a device's frames, by their own dates
PACED_RATE = 100  # frames a second
MAX_MEGABYTES = 90
HELP = {"show_default": True, "help_option_names": ["-h", "--help"]}

_UUID = "00000000-0000-4000-8000-000000000002"
_WINDOW = 5000  # messages that await the broker's confirmation; there are only 65,535 packet ids


@contextmanager
def workshop():
    """A scratch folder. Commands keep their bytecode in it, since an installed radiofix has bytecode too."""
    if not MOSQUITTO:
        raise click.ClickException("Mosquitto is not installed")
    with tempfile.TemporaryDirectory() as name:
        if os.environ.pop("PYTHONDONTWRITEBYTECODE", None):
            os.environ.setdefault("PYTHONPYCACHEPREFIX", f"{name}/bytecode")
        yield Path(name)


def read_frames(text):
    decoder = MessageDecoder("survey", ())
    frames = [uplink.frame for line in text.splitlines() for uplink in decoder.decode(line.encode())]
    return [frame for frame in frames if frame.readings]


def decoded(path, *flags):
    return radiofix("decode", path, *flags).stdout


def dealt(frames, count):
    """`count` frames, from the devices in turn. Each device keeps to a run of neighbouring places."""

    def place(frame):
        truth = frame.truth
        north, east = (
            (truth.y, truth.x) if truth.latitude is None else (truth.latitude * 1e5, truth.longitude)
        )
        return str(truth.floor), north // 100, east

    ordered = sorted((frame for frame in frames if frame.truth), key=place)
    run = max(len(ordered) // DEVICES, 1)
    start = time.time() - count * REPORT_INTERVAL / DEVICES
    turns = itertools.islice(itertools.product(range(count), range(DEVICES)), count)
    return [
        msgspec.structs.replace(
            frame := ordered[min(device * len(ordered) // DEVICES + turn % run, len(ordered) - 1)],
            device=f"02cc{device:012x}",
            time=round(start + (turn + device / DEVICES) * REPORT_INTERVAL, 3),
            counter=turn,
            spreading_factor=frame.spreading_factor or 7,
        )
        for turn, device in turns
    ]


def messages(frames, route):
    """The messages of each frame."""
    return [[Message(each.topic, each.payload) for each in recorded_events([one], [route])] for one in frames]


def chirpstack_messages(frames):
    """With all that a real server adds, which makes them about four times as long."""

    def in_full(message):
        event = msgspec.json.decode(message.payload)
        event |= {"deduplicationId": _UUID, "adr": True, "dr": 5, "confirmed": False}
        event["deviceInfo"] |= {
            **dict.fromkeys(["tenantId", "deviceProfileId"], _UUID),
            **dict.fromkeys(["tenantName", "applicationName", "deviceProfileName"], "simulated"),
            "deviceClassEnabled": "CLASS_A",
            "tags": {},
        }
        for number, heard in enumerate(event["rxInfo"]):
            heard |= {
                "uplinkId": 20_000 + number,
                "nsTime": event["time"],
                "channel": 2,
                "location": {"latitude": 51.2145309, "longitude": 4.4150328},
                "context": "AAAAAA==",
                "metadata": {"region_common_name": "EU868", "region_config_id": "eu868"},
                "crcStatus": "CRC_OK",
            }
        return Message(message.topic, msgspec.json.encode(event))

    return [list(map(in_full, each)) for each in messages(frames, "chirpstack")]


class Load:
    """Sends uplinks, and notes when each answer comes back."""

    def __init__(self, broker):
        self._arrivals = []
        self._is_online = False
        self._unconfirmed = 0
        clients = Clients(BrokerSettings(broker.url))
        self._sender, self._listener = clients.new("load"), clients.new("answers")
        self._sender.max_inflight_messages = 0
        for client in (self._sender, self._listener):
            client.connect("127.0.0.1", broker.port, keepalive=3600)
        self._clients = {client.socket(): client for client in (self._sender, self._listener)}
        subscribed = []
        self._sender.on_publish = self._confirmed
        self._listener.on_message = self._note
        self._listener.on_subscribe = lambda *_: subscribed.append(True)
        self._listener.subscribe([("radiofix/devices/#", 1), ("radiofix/services/#", 1)])
        self._serve_until(lambda: subscribed and self._sender.is_connected())

    def wait_until_online(self):
        self._serve_until(lambda: self._is_online)

    def send(self, messages):
        for message in messages:
            self._sender.publish(message.topic, message.payload, 1)
            self._unconfirmed += 1
            if self._unconfirmed >= _WINDOW:
                self.wait_until_sent()

    def wait_until_sent(self):
        self._serve_until(lambda: not self._unconfirmed)

    def latencies(self, frames, send):
        """Milliseconds from sending each frame, at the paced rate, to its answer."""
        start, sent = time.perf_counter(), []
        for number, frame in enumerate(frames):
            while (wait := start + number / PACED_RATE - time.perf_counter()) > 0:
                self._serve(wait)
            sent.append(time.perf_counter())
            send(frame)
        return (self.collect(len(sent)) - sent) * 1000

    def collect(self, count):
        """When each of the next `count` answers came."""
        self._serve_until(lambda: len(self._arrivals) >= count)
        arrivals, self._arrivals = self._arrivals, []
        assert len(arrivals) == count, f"{len(arrivals)} answers to {count} frames"
        return np.array(arrivals)

    def close(self):
        for sock in self._clients:
            sock.close()

    def _serve_until(self, condition):
        while not condition():
            if not self._serve(PATIENCE):
                raise TimeoutError(f"nothing came for {PATIENCE} s, after {len(self._arrivals)} answers")

    def _serve(self, timeout):
        blocked = [sock for sock, client in self._clients.items() if client.want_write()]
        readable, writable, _ = select.select(self._clients, blocked, [], timeout)
        for sock in readable:
            self._clients[sock].loop_read()
        for sock in writable:
            self._clients[sock].loop_write()
        return readable or writable

    def _confirmed(self, *_):
        self._unconfirmed -= 1

    def _note(self, _client, _data, message):
        if message.topic.endswith(("/position", "/no-fix")):
            self._arrivals.append(time.perf_counter())
        elif message.topic.endswith("/status") and b"online" in message.payload:
            self._is_online = True


class Contender(Process):
    """A program that answers through a broker of its own."""

    load: Load
    online_seconds: float

    @property
    def cpu_seconds(self):
        return sum(psutil.Process(self.popen.pid).cpu_times()[:2])

    def drain(self, frames):
        """Seconds to answer a backlog. It is laid down first, so that the sender takes no processor."""
        self.signal(signal.SIGSTOP)
        self.load.send(itertools.chain.from_iterable(frames))
        self.load.wait_until_sent()
        resumed = time.perf_counter()
        self.signal(signal.SIGCONT)
        return self.load.collect(len(frames))[-1] - resumed

    def settled_cpu_seconds(self):
        """After the confirmations, which a plain paho client reads only when the backlog is done."""
        before = None
        while before != (before := self.cpu_seconds):
            time.sleep(0.1)
        return before


@contextmanager
def running(command, folder):
    """`command` gives the contender's command line for a broker."""
    with ExitStack() as stack:
        # Without Nagle's delay at the broker, which would cost the peers more than it costs radiofix.
        broker = Broker(folder, ["allow_anonymous true", "set_tcp_nodelay true"])
        stack.callback(broker.kill)
        contender = Contender(command(broker), folder / f"{broker.port}.log")
        contender.load = Load(broker.start())
        stack.callback(contender.load.close)
        stack.callback(contender.kill)
        launched = time.perf_counter()
        contender.start()
        try:
            contender.load.wait_until_online()
            contender.online_seconds = time.perf_counter() - launched
            yield contender
        except TimeoutError as error:
            raise click.ClickException(f"{error}\n{contender.log}") from error


def service(model, folder, *flags):
    """The command for `running`."""
    run = [RADIOFIX, "run", "--model", model, *flags]
    return lambda broker: [*run, "--mqtt", broker.url, "--state", folder / f"state-{broker.port}"]


def print_table(titles, rows):
    for cells in (titles, ["---"] * len(titles), *rows):
        click.echo(f"| {' | '.join(cells)} |")
    click.echo()


def at_least(name, figure, target):
    return name, f"{figure:.2f}", f"at least {target}", "yes" if figure >= target else "**no**"


def at_most(name, figure, target):
    return name, f"{figure:.2f}", f"at most {target}", "yes" if figure <= target else "**no**"


def print_targets(rows):
    print_table(["Figure", "Measured", "Target", "Met"], rows)
