"""A broker of one's own on loopback: Mosquitto, or the embedded one where Mosquitto is absent."""

import getpass
import os
import random
import shutil
import socket
import sys

from hil_tests.harness.processes import Process

_PATH = f"{os.environ.get('PATH', '')}:/usr/sbin:/usr/local/sbin"
MOSQUITTO = (
    None if os.environ.get("RADIOFIX_EMBEDDED_BROKER") == "1" else shutil.which("mosquitto", path=_PATH)
)
REAL_PARTS_REQUIRED = os.environ.get("RADIOFIX_REQUIRE_REAL_PARTS") == "1"


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def free_port():
    """From below the range for outgoing connections, so that it stays free while its server is down."""
    while True:
        port = random.SystemRandom().randrange(15_000, 32_000)
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
        return port


class Broker(Process):
    """`settings` are further lines for mosquitto.conf. Sessions outlive `stop`, as on a well-set-up site."""

    def __init__(self, folder, settings=("allow_anonymous true",), embedded=False):
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.url = f"mqtt://{self.address}"
        folder = folder / f"broker-{self.port}"
        folder.mkdir()
        if MOSQUITTO and not embedded:
            lines = [
                f"user {getpass.getuser()}",
                "persistence true",
                f"persistence_location {folder}/",
                "max_queued_messages 0",
                f"listener {self.port} 127.0.0.1",
                *settings,
            ]
            (folder / "mosquitto.conf").write_text("\n".join(lines) + "\n")
            command = [MOSQUITTO, "-c", folder / "mosquitto.conf"]
        else:
            command = [sys.executable, "-m", "radiofix_gateway.demo.broker", self.port]
        super().__init__(command, folder / "log")

    def start(self):
        super().start()
        self.wait_for(lambda: is_listening(self.port), "the broker to listen")
        return self
