"""Cuts a serial byte stream into lines, however it is chunked."""

import re

from radiofix_edge.limits import MAX_MESSAGE_BYTES

_LINE_ENDS = re.compile(rb"[\r\n]+")


class LineSplitter:
    """Yields lines that are not empty. One over the limit is cut to a byte more, so that it can be told."""

    def __init__(self) -> None:
        self._unfinished = bytearray()

    def feed(self, data: bytes) -> list[bytes]:
        *ended, rest = _LINE_ENDS.split(data)
        lines = []
        for piece in ended:
            self._keep(piece)
            lines += self.finish()
        self._keep(rest)
        return lines

    def finish(self) -> list[bytes]:
        """The line that has no end yet."""
        line = bytes(self._unfinished)
        self._unfinished.clear()
        return [line] if line else []

    def _keep(self, piece: bytes) -> None:
        self._unfinished += piece[: MAX_MESSAGE_BYTES + 1 - len(self._unfinished)]
