"""Starts the parts that a test asks for, and ends them all after it."""

import itertools
import os
import textwrap
from contextlib import ExitStack

import pytest

from hil_tests.harness.brokers import MOSQUITTO, REAL_PARTS_REQUIRED, Broker
from hil_tests.harness.observer import Observer
from hil_tests.harness.processes import RADIOFIX, Process
from hil_tests.harness.relay import Relay
from radiofix_gateway.sources.pseudo_terminal import PseudoTerminal


def need_mosquitto():
    """For tests of what the embedded broker lacks: TLS, passwords, lasting sessions, flow control."""
    if not MOSQUITTO:
        (pytest.fail if REAL_PARTS_REQUIRED else pytest.skip)("Mosquitto is not installed")


class Service(Process):
    def start(self, wait=True):
        """Start, and unless told otherwise wait until every broker and port has been tried."""
        starts = self.log.count(" started: ") if self.log_file.exists() else 0
        super().start()
        if wait:
            self.wait_for_log(" started: ", starts + 1)
        return self


class Rig(ExitStack):
    def __init__(self, folder, model):
        super().__init__()
        self.folder, self.model = folder, model
        self._numbers = itertools.count(1)
        self._terminals = {}

    def broker(self, *settings, start=True):
        """`settings` are lines for mosquitto.conf, in place of `allow_anonymous true`."""
        if settings or REAL_PARTS_REQUIRED:
            need_mosquitto()
        broker = Broker(self.folder, settings) if settings else Broker(self.folder)
        self.callback(broker.kill)
        return broker.start() if start else broker

    def observer(self, url, **options):
        observer = Observer(url, **options)
        self.callback(observer.close)
        return observer

    def relay(self, broker):
        relay = Relay(broker)
        self.callback(relay.close)
        return relay

    def embedded_broker(self):
        """The demo's, which speaks only MQTT 3.1.1."""
        broker = Broker(self.folder, embedded=True)
        self.callback(broker.kill)
        return broker.start()

    def plug(self, name="tty"):
        """A serial port. After `unplug`, the same name gives the same path again."""
        self._terminals[name] = PseudoTerminal(self.folder / name)
        self.callback(self.unplug, name)
        return self._terminals[name]

    def unplug(self, name="tty"):
        if name in self._terminals:
            self._terminals.pop(name).close()

    def inject(self, source):
        """An environment in which Python runs `source` first."""
        (self.folder / "sitecustomize.py").write_text(textwrap.dedent(source))
        return {"PYTHONPATH": os.pathsep.join(filter(None, [str(self.folder), os.environ.get("PYTHONPATH")]))}

    def command(self, *arguments, env=None):
        """Any radiofix command, in the background."""
        return self._process(Process, arguments, env).start()

    def service(self, *arguments, model=None, env=None, wait=True):
        """`radiofix run`. Its default state folder is inside the test's folder."""
        return self._process(Service, ["run", "--model", model or self.model, *arguments], env).start(wait)

    def bare_service(self, *arguments, env=None):
        """`radiofix run` without a model."""
        return self._process(Service, ["run", *arguments], env).start()

    def collector(self, db, *arguments, env=None):
        """`radiofix run` with a database and no model."""
        return self.bare_service("--db", db, *arguments, env=env)

    def model_server(self, folder, port, env=None):
        server = self.command("models", "serve", "--dir", folder, "--http", port, env=env)
        server.wait_for_log("listening")
        return server

    def _process(self, kind, arguments, env):
        log_file = self.folder / f"{arguments[0]}-{next(self._numbers)}.log"
        private = {"XDG_STATE_HOME": str(self.folder / "state"), "STATE_DIRECTORY": ""}
        process = kind([RADIOFIX, *arguments], log_file, private | (env or {}))
        self.callback(process.kill)
        return process
