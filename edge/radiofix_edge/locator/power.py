"""The power at which a LoRaWAN device sends: stated, fixed, or lowered by ADR and inferred with the place."""

import math

from radiofix_edge.frame import Frame
from radiofix_edge.model.area import LOWERED

FASTEST = 7  # the spreading factor; servers speed a device up first, and only then lower its power
_USUAL_POWER = 14.0  # dBm, taken for the survey's where it states none
_STEP = 2.0  # dB, of ADR
_LOWEST, _HIGHEST = -30.0, 10.0  # dB; the device's own gain is in it too
_DRIFT = 0.5  # dB squared a frame
_JUMP = 2.0  # standard deviations at which the power is taken to have changed
_CHANGE, _CHANGE_WITH_MARGIN = 0.1, 0.6  # the chance that the power is not what it was
_MARGIN = 0.0  # dB of SNR: servers leave 10 dB over SF7's floor of -7.5, and fading takes some
_BELIEVED, _BELIEVED_UNASKED = 2.5, 4.0  # dB from full power: with the ADR bit, and where a server hides it


def stated_offset(frame: Frame, surveyed_power: float | None) -> float:
    """The dB by which the frame says that it was sent louder than the survey."""
    if frame.power is None:
        return 0.0
    if surveyed_power is None:  # where more is allowed, the survey will have used it too
        return min(frame.power - _USUAL_POWER, 0.0)
    return frame.power - surveyed_power


def is_free(frame: Frame) -> bool:
    """Whether ADR may have lowered its power unseen."""
    return (frame.spreading_factor or 99) <= FASTEST and frame.adr is not False and frame.power is None


def has_margin(frame: Frame) -> bool:
    """Whether it is heard as well as a server would leave it after lowering its power."""
    return any(each.snr is None or each.snr >= _MARGIN for each in frame.readings)


class Power:
    """One device's, as a Kalman filter that gives way to a jump."""

    __slots__ = ("_mean", "_variance")

    def __init__(self, shift: float, variance: float) -> None:
        """`shift` is the dB by which a frame's levels exceed the survey's, wherever in it the device is."""
        self._mean, self._variance = shift, variance

    def add(self, shift: float, variance: float) -> None:
        miss = shift - self._mean
        own = max(self._variance + _DRIFT, miss * miss / _JUMP**2 - variance)
        gain = own / (own + variance)
        self._mean, self._variance = self._mean + gain * miss, gain * variance

    def lower(self, decibels: float) -> None:
        self._mean -= decibels

    def surprise(self, frame: Frame, shift: float, variance: float) -> float:
        """The nats by which that shift fits the device's power so far worse than it fits any power."""
        spread = self._variance + _DRIFT + variance
        usual = LOWERED[1] ** 2 + variance
        fit = math.sqrt(usual / spread) * math.exp(-((shift - self._mean) ** 2) / (2 * spread))
        change = _CHANGE_WITH_MARGIN if has_margin(frame) else _CHANGE
        return -math.log(change + (1 - change) * fit)

    def offset(self, frame: Frame) -> float:
        """The dB to take off the frame's levels."""
        if abs(self._mean) < (_BELIEVED if frame.adr else _BELIEVED_UNASKED):
            return 0.0
        return max(_LOWEST, min(_STEP * round(self._mean / _STEP), _HIGHEST))
