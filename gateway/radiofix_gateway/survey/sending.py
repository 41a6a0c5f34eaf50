"""When a frame was sent, for telling where its device was then."""

from radiofix_edge.frame import Frame

# Seconds by which a frame's time lies before its arrival. Less is clocks that differ, and more a wrong one.
_SKEW, _LONGEST_WAIT = 15.0, 30 * 86_400.0


def sent_at(frame: Frame, arrived: float) -> float:
    """By this machine's clock."""
    return frame.time if frame.time is not None and _SKEW < arrived - frame.time < _LONGEST_WAIT else arrived
