"""One serial port, kept open from the event loop through unplugging and replugging."""

import asyncio
import errno
import logging
import os
import termios
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import serial

from radiofix_edge.errors import RadiofixError
from radiofix_gateway.settings import SerialSettings

log = logging.getLogger(__name__)

RETRY = 0.5  # seconds between attempts to open
_READ_BYTES = 65_536
_CURES = {
    errno.ENOENT: "no such port; plug it in, or look in /dev/serial/by-id",
    errno.EACCES: "permission denied; add this user to the dialout group",
    errno.EAGAIN: "another program has it open; stop that one",
    errno.EBUSY: "another program has it open; stop that one",
}


@contextmanager
def port_errors(name: str) -> Iterator[None]:
    """For commands that give up on a port rather than wait for it."""
    try:
        yield
    except serial.SerialException as error:
        raise RadiofixError(f"{name}: {_explain(error)}") from error


def _explain(error: OSError) -> str:
    return _CURES.get(error.errno or 0, str(error))


class SerialPort:
    """Keep `run` running. `on_change` is called when the port opens and when it closes."""

    def __init__(
        self, settings: SerialSettings, on_data: Callable[[bytes], None], on_change: Callable[[], None]
    ) -> None:
        self.settings = settings
        self.label = settings.port
        self._on_data, self._on_change = on_data, on_change
        self._descriptor: int | None = None

    @property
    def is_open(self) -> bool:
        return self._descriptor is not None

    async def run(self) -> None:
        last_cause = ""
        while True:
            try:
                with serial.Serial(self.label, self.settings.baud, timeout=0, exclusive=True) as port:
                    last_cause = ""
                    await self._listen(port.fileno())
            except (OSError, termios.error, ValueError) as error:  # the last is a baud rate it lacks
                cause = _explain(error) if isinstance(error, OSError) else str(error)
                if cause != last_cause:
                    log.warning("port is not open, trying again: port=%s cause=%s", self.label, cause)
                last_cause = cause
            await asyncio.sleep(RETRY)

    def write(self, command: bytes) -> None:
        """Send a short command. One that is lost shows as a missing reply."""
        try:
            if self._descriptor is not None:
                os.write(self._descriptor, command)
        except OSError as error:
            log.warning("cannot write: port=%s cause=%s", self.label, _explain(error))

    async def _listen(self, descriptor: int) -> None:
        loop = asyncio.get_running_loop()
        gone = asyncio.Event()

        def read() -> None:
            if data := _read_ready(descriptor):
                self._on_data(data)
            else:
                gone.set()

        log.info("opened: port=%s", self.label)
        self._descriptor = descriptor
        loop.add_reader(descriptor, read)
        try:
            self._on_change()
            await gone.wait()
            raise OSError("unplugged, or another program is reading it")
        finally:
            loop.remove_reader(descriptor)
            self._descriptor = None
            if data := _read_ready(descriptor):  # what came just before a stop
                self._on_data(data)
            self._on_change()


def _read_ready(descriptor: int) -> bytes:
    try:
        return os.read(descriptor, _READ_BYTES)
    except OSError:
        return b""
