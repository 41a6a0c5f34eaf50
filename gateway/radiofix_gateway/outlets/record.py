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
    verdict: Verdict = Verdict()
    redelivered: bool = False  # the frame may have been answered before

    @property
    def current_position(self) -> Position | None:
        """For what shows the present: as `named_position`, and None for a late one too."""
        position = self.named_position
        return None if position is None or position.late else position

    @property
    def named_position(self) -> Position | None:
        """None for a no-fix, and for a frame without a device."""
        message = self.answer.message
        return message if isinstance(message, Position) and self.frame.device is not None else None


# Runs on the event loop before the frames are acknowledged, so what it stores cannot be lost. The messages
# that it returns go to the first broker, in order and at least once.
Outlet = Callable[[Sequence[Record]], Iterable[Message]]

# Drops all that an outlet keeps of a device, and returns the messages that clear its retained topics.
Forgetter = Callable[[str], Iterable[Message]]
