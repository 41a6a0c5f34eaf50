"""A pseudo-terminal that other programs open as a serial port."""

import os
import select
import time
import tty
from pathlib import Path
from typing import Self

from radiofix_edge.errors import SettingsError

_LOOK_AGAIN = 0.05  # seconds; the kernel gives no event when the far end is opened


class PseudoTerminal:
    """`link` is a lasting name for the port. Closing acts as unplugging."""

    def __init__(self, link: Path | None = None) -> None:
        if link and link.exists():
            raise SettingsError(f"{link} already exists; name a path that is free")
        self._near, far = os.openpty()
        tty.setraw(far)
        self.path = Path(os.ttyname(far))
        os.close(far)
        self._link = link
        if link:
            link.unlink(missing_ok=True)  # one left dangling by a crash
            link.symlink_to(self.path)
            self.path = link

    def wait_until_opened(self) -> None:
        poll = select.poll()
        poll.register(self._near, select.POLLHUP)
        while poll.poll(0):
            time.sleep(_LOOK_AGAIN)

    def read(self) -> bytes:
        """Wait for the next bytes from the far end, which may close and open again."""
        while True:
            try:
                return os.read(self._near, 4096)
            except OSError:
                time.sleep(_LOOK_AGAIN)

    def write(self, data: bytes) -> None:
        rest = memoryview(data)
        while rest:
            rest = rest[os.write(self._near, rest) :]

    def close(self) -> None:
        if self._link:
            self._link.unlink(missing_ok=True)
        os.close(self._near)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
