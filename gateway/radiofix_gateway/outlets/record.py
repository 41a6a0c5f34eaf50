"""What every outlet is given."""

from collections.abc import Callable, Iterable, Sequence

import msgspec

from radiofix_edge.answer import Answer, Position
from radiofix_edge.frame import Frame
from radiofix_edge.zones.watch import Verdict
from radiofix_gateway.sources.mqtt.topics import Message


class Record(msgspec.Struct, frozen=True, gc=False):
    """All that became of one frame."""

    frame: Frame
    answer: Answer
    verdict: Verdict | None = None  # None without zones
    redelivered: bool = False  # the frame may have been answered before

    @property
    def named_position(self) -> Position | None:
        """None for a no-fix, and for a frame without a device."""
        message = self.answer.message
        return message if isinstance(message, Position) and self.frame.device is not None else None


# Runs on the event loop before the frames are acknowledged, so what it stores cannot be lost. The messages
# that it returns go to the first broker, in order and at least once.
Outlet = Callable[[Sequence[Record]], Iterable[Message]]
