"""The model's error on the newest live frames that have a true position."""

from collections import deque
from collections.abc import Iterable

import numpy as np

from radiofix_edge.answer import Answer, Position
from radiofix_edge.frame import Frame, Truth
from radiofix_edge.model.manifest import Errors
from radiofix_edge.scoring import position_errors, true_points
from radiofix_edge.site import Floats, Site
from radiofix_gateway.status import LiveError

_FRAMES = 500
_STRAY = 100_000.0  # metres; a truth that far off is a GPS fault, and would swamp the mean
_ENOUGH_PLACES = 25
# The share of places past the error that was promised for one in ten. At a third, errors have grown by half.
_STALE, _FIT_AGAIN = 0.35, 0.25


class LiveScore:
    """Of one model. The figures are worked out when they are asked for."""

    def __init__(self, promised: Errors | None) -> None:
        self.promised = promised
        self._pairs: deque[tuple[Truth, Position]] = deque(maxlen=_FRAMES)
        self._is_new = False
        self._error: LiveError | None = None
        self._stale: str | None = None

    def add(self, frames: Iterable[Frame], answers: Iterable[Answer]) -> None:
        for frame, (message, _, _) in zip(frames, answers, strict=True):
            if frame.truth and isinstance(message, Position):
                self._pairs.append((frame.truth, message))
                self._is_new = True

    def forget(self, device: str) -> None:
        kept = [pair for pair in self._pairs if pair[1].device.casefold() != device.casefold()]
        self._pairs = deque(kept, _FRAMES)

    def figures(self, site: Site | None) -> tuple[LiveError | None, str | None]:
        """With why the model no longer fits, if they show that."""
        if self._is_new and self._pairs and site:
            self._is_new = False
            truths, positions = zip(*self._pairs, strict=True)
            truth = true_points(site, truths)
            errors = position_errors(site, truth, positions)
            if (is_scored := errors < _STRAY).any():
                radii, errors = np.array([each.radius95 for each in positions])[is_scored], errors[is_scored]
                figures = errors.mean(), np.median(errors), np.mean(errors <= radii)
                self._error = LiveError(len(errors), *(round(float(each), 3) for each in figures))
                self._stale = self._staleness(truth[is_scored, :2], errors)
        return self._error, self._stale

    def _staleness(self, truth: Floats, errors: Floats) -> str | None:
        """Each place counts once, or one tracker parked in a bad spot would condemn the model."""
        if not (promised := self.promised):
            return None
        place = np.unique(np.floor(truth / max(promised.median, 0.1)), axis=0, return_inverse=True)[1].ravel()
        weights = 1 / np.bincount(place)[place]
        share = np.average(errors > promised.p90, weights=weights)
        if place.max() + 1 < _ENOUGH_PLACES or share < (_FIT_AGAIN if self._stale else _STALE):
            return None
        return (
            f"{share:.0%} of the places with a true position err by more than {promised.p90:,.1f} m, "
            "where the model promised 10%"
        )
