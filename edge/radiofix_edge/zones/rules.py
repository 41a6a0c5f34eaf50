"""When a device has changed sides: a cumulative sum of the evidence in each frame's probability."""

import math
from dataclasses import dataclass
from typing import Self

from radiofix_edge.errors import SettingsError
from radiofix_edge.zones.state import OUTSIDE, Standing

_NEEDED = 1.5  # clear frames, so one stray frame never decides
_MOST_AGAINST = -2.0  # clear frames
_SURE = 0.996  # the draws behind a probability resolve no more
# A device that has crossed is still near the fence a second later, and well past it a minute later.
# So the longer the gap between frames, the more is asked of each. The bar is in log-odds.
_SLOW_GAP = 5.0  # seconds
_SLOW_BAR = 0.4
_CLEAR = 1.0  # above the bar, at which a frame counts in full
_LINGERING_BAR = 2.5  # log-odds added for a device that stays on the fence
_LINGERING_FRAMES = 100  # that it is averaged over
_LINGERING_EVENT = 0.7  # what an event right on the fence adds to it
_NEGLIGIBLE = 0.1  # of lingering or of doubt; it adds 0.003 to the bar


@dataclass(frozen=True)
class Rules:
    confidence: float = 0.52  # the probability of the other side above which a frame speaks for a change
    dwell: float = 0.75  # seconds for which the evidence must last
    silence: float | None = None  # seconds; None follows each device's own pace

    def __post_init__(self) -> None:
        if not 0.5 <= self.confidence <= 0.95:
            raise SettingsError(f"the zone confidence is {self.confidence}; give 0.5 to 0.95")
        if not 0 <= self.dwell < math.inf:
            raise SettingsError(f"the zone dwell is {self.dwell}; give 0 or more seconds")
        if self.silence is not None and not self.silence > 0:
            raise SettingsError(f"the zone silence is {self.silence}; give more than 0 seconds")

    @classmethod
    def given(cls, confidence: float | None, dwell: float | None, silence: float | None = None) -> Self:
        """With the default for what a user left out."""
        return cls(
            cls.confidence if confidence is None else confidence,
            cls.dwell if dwell is None else dwell,
            silence,
        )

    def first(self, chance: float) -> Standing:
        """A device's first position has no history to contradict, so one clear frame is enough."""
        if _log_odds(chance) >= _log_odds(self.confidence) + _SLOW_BAR + _CLEAR:
            return Standing(inside=True)
        return self.next(OUTSIDE, chance, None)

    def next(self, standing: Standing, chance: float, gap: float | None) -> Standing:
        """After a frame with that chance of being inside, `gap` seconds after the last; None if unknown."""
        # Frames close together share their error, so they share one frame's weight.
        weight = 1.0 if gap is None or gap * _NEEDED >= self.dwell else gap * _NEEDED / self.dwell
        slowness = 1.0 if gap is None else min(gap / _SLOW_GAP, 1) ** 2
        bar = _log_odds(self.confidence) + _SLOW_BAR * slowness + _LINGERING_BAR * standing.lingering**3
        excess = (_log_odds(1 - chance if standing.inside else chance) - bar) / _CLEAR
        evidence = min(standing.evidence + weight * max(_MOST_AGAINST, min(excess, 1)), _NEEDED)
        doubt = 4 * chance * (1 - chance)
        lingering = standing.lingering + weight * (doubt - standing.lingering) / _LINGERING_FRAMES
        if max(lingering, doubt) < _NEGLIGIBLE:
            lingering = 0.0
        if evidence <= 0:
            return Standing(standing.inside, lingering=lingering)
        seconds = standing.seconds + (self.dwell if gap is None else gap) if standing.evidence else 0.0
        if evidence == _NEEDED and seconds >= self.dwell:
            lingering += _LINGERING_EVENT * doubt * (1 - lingering)
            return Standing(not standing.inside, lingering=lingering)
        return Standing(standing.inside, evidence, seconds, lingering)


def _log_odds(chance: float) -> float:
    chance = max(1 - _SURE, min(chance, _SURE))
    return math.log(chance / (1 - chance))
