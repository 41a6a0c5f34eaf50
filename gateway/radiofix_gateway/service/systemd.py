"""Telling systemd that the service is ready, and that it still works."""

import os
import socket
from contextlib import suppress


def notify(state: str) -> None:
    """One line of the sd_notify protocol. Without systemd it does nothing."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel, suppress(OSError):
            channel.setblocking(False)
            channel.sendto(state.encode(), f"\0{address[1:]}" if address[0] == "@" else address)
