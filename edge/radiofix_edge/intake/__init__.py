"""From raw messages to whole frames: decode, merge, and drop strangers.

The service, doctor and the file readers all come through here, so they agree on which frames there are.
"""

import math
from collections.abc import Collection

from radiofix_edge.errors import InputError
from radiofix_edge.intake.merge import DEFAULT_WINDOW, Merged, Merger
from radiofix_edge.mdot.stream import Decoded
from radiofix_edge.messages.decoder import MessageDecoder
from radiofix_edge.messages.uplink import Uplink
from radiofix_edge.names import name_key


class Intake:
    """Pass what `decode` or a serial decoder gives to `add`, and call `due` at `merger.next_deadline`.

    Every receipt that goes in comes out exactly once. That of a stranger's uplink comes without a frame.
    """

    def __init__(
        self, devices: Collection[str] | None, boxes: Collection[str] = (), window: float = DEFAULT_WINDOW
    ) -> None:
        """An overheard device that is not in `devices` is a stranger. With None, there are no strangers."""
        self.merger = Merger(window)
        self.strangers = 0
        self._listed = None if devices is None else frozenset(map(name_key, devices))
        self._boxes = boxes
        self._decoders: dict[str, MessageDecoder] = {}

    def decode(self, source: str, topic: str | None, payload: bytes) -> Decoded:
        """The uplinks in a message, or why it cannot be read."""
        if source not in self._decoders:
            self._decoders[source] = MessageDecoder(source, self._boxes)
        try:
            return [*self._decoders[source].decode(payload, topic)]
        except InputError as error:
            return [error]

    def add(self, uplink: Uplink, now: float, receipt: object = None) -> list[Merged]:
        """Take one copy, and return whatever is finished by now."""
        if uplink.overheard and self._listed == frozenset():
            return [self._screened(Merged(uplink.frame, () if receipt is None else (receipt,), True))]
        return [self._screened(merged) for merged in self.merger.add(uplink, now, receipt)]

    def due(self, now: float = math.inf) -> list[Merged]:
        """The frames whose wait is over. Without `now`, at the end of the input, that is all of them."""
        return [self._screened(merged) for merged in self.merger.due(now)]

    def _screened(self, merged: Merged) -> Merged:
        """Only after merging, since an overheard copy may turn out to be of one of our own uplinks."""
        if not (merged.overheard and merged.frame) or self._listed is None:
            return merged
        if name_key(merged.frame.device or "") in self._listed:
            return merged
        self.strangers += 1
        return Merged(None, merged.receipts)
