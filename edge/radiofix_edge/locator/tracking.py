"""Follows one device from fix to fix: a Kalman filter of position and velocity, the same on each axis."""

import math
from typing import NamedTuple

from radiofix_edge.errors import SettingsError
from radiofix_edge.model.manifest import Motion

SIGMAS68, SIGMAS95 = 1.51, 2.45  # the radii of a round Gaussian, in standard deviations

_MAX_SPEED = 1000  # metres a second
_JUMP = 4.0  # standard deviations
_JUMP_MEMORY = 0.9  # per fix
_RESTLESS = 1.5  # remembered jumps at which a device is taken not to move as assumed
_FIRST_NOVELTY, _MAX_NOVELTY, _NOVELTY_GAIN = 0.5, 4.0, 0.1


def check_speed(speed: float | None) -> None:
    """As a user gives it."""
    if speed is not None and not 0 < speed <= _MAX_SPEED:
        raise SettingsError(f"the speed is {speed}; give metres a second, above 0 and up to {_MAX_SPEED}")


class Estimate(NamedTuple):
    """In the site's metres."""

    x: float
    y: float
    z: float
    radius68: float
    radius95: float
    gain: float = 1.0  # how much of it comes from the newest frame


class Track:
    __slots__ = (
        "_covariance",
        "_jumps",
        "_last",
        "_novelty",
        "_position",
        "_radii",
        "_time",
        "_velocity",
    )
    _time: float
    _last: Estimate
    _novelty: float  # the recent steps between fixes, as a share of those between unrelated errors
    _position: tuple[float, float, float]
    _velocity: tuple[float, float, float]
    _radii: tuple[float, float]

    def __init__(self, motion: Motion, time: float, fix: Estimate) -> None:
        self._jumps = 0.0
        self._restart(motion, time, fix)

    def update(self, motion: Motion, time: float, fix: Estimate) -> Estimate:
        """The best estimate at `time`."""
        if (elapsed := time - self._time) < 0:  # the device's clock has begun again
            self._restart(motion, time, fix)
            return fix

        kept, travel, growth, (place, cross, pace) = self._predict(motion, elapsed)
        (x, y, z), (vx, vy, vz) = self._position, self._velocity
        x, y, z = x + travel * vx, y + travel * vy, z + travel * vz
        dx, dy, dz = fix.x - x, fix.y - y, fix.z - z
        miss = dx * dx + dy * dy + dz * dz
        noise = _variance(motion, fix)

        self._jumps = self._jumps * _JUMP_MEMORY + (miss > _JUMP**2 * (place + noise))
        if self._jumps > _RESTLESS:
            self._restart(motion, time, fix)
            return fix
        give = max(miss / motion.gate**2 - place - noise, 0.0)
        total = place + give + noise
        gain, pace_gain = 1 - noise / total, cross / total

        self._time = time
        self._position = x, y, z = x + gain * dx, y + gain * dy, z + gain * dz
        vx, vy, vz = kept * vx + pace_gain * dx, kept * vy + pace_gain * dy, kept * vz + pace_gain * dz
        self._velocity = vx, vy, vz
        self._covariance = gain * noise, pace_gain * noise, pace - pace_gain * cross
        radius68, radius95 = self._radii
        alike = self._likeness(fix)
        self._radii = radius68, radius95 = (
            _blend(radius68, SIGMAS68**2 * (growth + give), fix.radius68, gain, alike * motion.persistence68),
            _blend(radius95, SIGMAS95**2 * (growth + give), fix.radius95, gain, alike * motion.persistence95),
        )
        lead = motion.lead
        return Estimate(x + lead * vx, y + lead * vy, z, radius68, max(radius68, radius95), gain)

    def _likeness(self, fix: Estimate) -> float:
        """How alike successive errors are, from 0 to 1. A standing device repeats its error."""
        last, self._last = self._last, fix
        step = (fix.x - last.x) ** 2 + (fix.y - last.y) ** 2 + (fix.z - last.z) ** 2
        novelty = min(step * SIGMAS68**2 / (2 * (fix.radius68**2 + last.radius68**2)), _MAX_NOVELTY)
        self._novelty += (novelty - self._novelty) * _NOVELTY_GAIN
        return max(1 - self._novelty, 0.0)

    def _restart(self, motion: Motion, time: float, fix: Estimate) -> None:
        self._time = time
        self._position, self._velocity = (fix.x, fix.y, fix.z), (0.0, 0.0, 0.0)
        self._covariance = _variance(motion, fix), 0.0, motion.speed**2 / 2
        self._radii = fix.radius68, fix.radius95
        self._last, self._novelty = fix, _FIRST_NOVELTY

    def _predict(
        self, motion: Motion, elapsed: float
    ) -> tuple[float, float, float, tuple[float, float, float]]:
        """Velocity fades towards rest (an Ornstein-Uhlenbeck process), so any gap is handled exactly.

        Gives the share of velocity kept, the seconds of travel it is worth, the growth of the
        position's variance, and the covariance: of position, between the two, and of velocity.
        """
        span, wander = motion.heading_time, motion.speed**2 / 2
        lost = -math.expm1(-elapsed / span)
        kept, travel = 1 - lost, span * lost
        place, cross, pace = self._covariance
        drift = wander * span**2 * max(2 * elapsed / span - 2 * lost - lost**2, 0.0)
        growth = 2 * travel * cross + travel**2 * pace + drift
        cross = kept * (cross + travel * pace) + wander * span * lost**2
        return kept, travel, growth, (place + growth, cross, kept**2 * pace + wander * (1 - kept**2))


def _variance(motion: Motion, fix: Estimate) -> float:
    return motion.noise_share * fix.radius68**2 + motion.noise_floor**2


def _blend(old: float, growth: float, new: float, gain: float, persistence: float) -> float:
    """The radius of a weighted mean of two errors that are partly the same error."""
    shared = 2 * min(persistence, 1.0) * gain * (1 - gain) * old * new
    return math.sqrt((1 - gain) ** 2 * (old**2 + growth) + (gain * new) ** 2 + shared)
