"""The last few frames of a device, as a recurrent network reads them."""

from radiofix_edge.frame import Frame
from radiofix_edge.model.manifest import Window

History = tuple[Frame, ...]  # the oldest first


def advance(window: Window, history: History, frame: Frame) -> History:
    """The window that ends in `frame`. With no usable earlier frames, it is `frame` repeated."""
    if history and frame.time is not None and history[-1].time is not None:
        connected = 0 <= frame.time - history[-1].time <= window.max_gap
        if connected:
            return (*history[1:], frame)
    return (frame,) * window.frames
