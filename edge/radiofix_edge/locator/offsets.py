"""Learns how much louder or quieter a device is than the one that made the survey."""

_GAIN = 0.12  # per frame, so that a change of power by ADR is followed
_BOOST = 2.0  # a fix moves to explain an offset away, so a frame shows only part of it
_STOP = 0.9  # of the threshold at which an offset is believed
_STEP = 1.0  # dB; the offset moves in steps, as each change means locating waiting frames again
_MAX_OFFSET = 30.0  # dB, more than ADR's whole range
_MIN_RECEIVERS = 3  # with fewer, an offset cannot be told from distance


class Offset:
    __slots__ = ("decibels", "estimate")

    def __init__(self) -> None:
        self.decibels = 0.0  # to take off the device's levels
        self.estimate = 0.0

    def add(self, shift: float, receivers: int, threshold: float) -> None:
        """`shift` is the dB by which a frame's corrected levels still exceed the survey's."""
        if receivers < _MIN_RECEIVERS:
            return
        estimate = self.estimate = self.estimate + _GAIN * (self.decibels + _BOOST * shift - self.estimate)
        if abs(estimate) < threshold * (_STOP if self.decibels else 1):
            self.decibels = 0.0
        elif abs(estimate - self.decibels) >= _STEP:
            self.decibels = max(-_MAX_OFFSET, min(_STEP * round(estimate / _STEP), _MAX_OFFSET))
