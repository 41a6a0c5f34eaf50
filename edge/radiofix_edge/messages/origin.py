"""What is known about a message before its body is read."""

import msgspec

from radiofix_edge.frame import Frame
from radiofix_edge.messages.box_payload import read_box_payload
from radiofix_edge.messages.fields import strongest
from radiofix_edge.names import name_key


class Origin(msgspec.Struct, frozen=True, gc=False):
    source: str  # names a gateway that does not name itself
    boxes: frozenset[str]  # the `name_key` of each device declared to be an mDot Box
    topic: str = ""

    def segment_after(self, word: str) -> str | None:
        """The name that follows `word` in the topic."""
        return f"/{self.topic}".partition(f"/{word}/")[2].partition("/")[0] or None

    def with_box_payload(self, frame: Frame, payload: bytes | None) -> Frame:
        """Add the position and the downlink level that a declared Box sent. Other frames pass."""
        if not (self.boxes and payload and frame.device and name_key(frame.device) in self.boxes):
            return frame
        truth, downlink = read_box_payload(payload)
        readings = strongest(frame.readings + downlink)
        return msgspec.structs.replace(frame, readings=readings, truth=truth or frame.truth)


NO_ORIGIN = Origin("", frozenset())
