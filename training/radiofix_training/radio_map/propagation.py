"""The physical model: each receiver has a place, and its level and its chance of hearing fall with distance.

Both follow from one curve, so frames that a receiver missed count as much as those that it heard.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist
from scipy.special import expit

from radiofix_edge.model.area import HEARING_WIDTH, SURE, Heard
from radiofix_edge.site import Floats

_FLOOR_WIDTH = 5.0  # dB over which levels level off, as only the stronger ones are heard
_USUAL_SLOPE = 28.0  # dB a decade
_USUAL_SHARE = 0.5  # of it in the slope that receivers are pulled towards; the rest is the site's mean
_SLOPES = 8.0, 70.0
_LEAST_SCATTER = 2.0  # dB
# Standard deviations of what is believed before any frame.
_SLOPE_DOUBT, _THRESHOLD_DOUBT, _GAIN_DOUBT = 5.0, 5.0, 25.0  # dB
_SNR_DEPTH = 10.0  # dB under the threshold at which a signal's own power levels off; slower rates reach there
_OFTEN = 100  # links
_LEANING = 1.0  # frames' worth of the physical model, beside those near a place
_ROUNDS = 12


class Tally(NamedTuple):
    """Weighted sums of what each receiver made of the frames from each place."""

    places: Floats  # (places, axes), metres
    frames: Floats  # (places,)
    heard: Floats  # (receivers, places)
    levels: Floats  # sums, in dBm
    squares: Floats

    def thinned(self) -> "Tally":
        """With each place worth the root of its frames, as they share their shadowing."""
        worth = (self.frames + 1e-9) ** -0.5
        return Tally(self.places, *(each * worth for each in self[1:]))

    def scatter(self, levels: Floats) -> float:
        """In dB, about those levels."""
        squares = self.squares - 2 * levels * self.levels + self.heard * levels**2
        return float(np.sqrt(max(squares.sum(), 0) / (self.heard.sum() + 1e-9)))

    def loudest_places(self) -> Floats:
        means = self.levels / (self.heard + 1e-9)
        loudest = np.where(self.heard > 1e-6, means, -300).max(axis=1, keepdims=True)
        pulls = self.heard / (self.frames + 1e-9) * 10 ** (np.minimum(means - loudest, 0) / 10) + 1e-12
        return np.asarray(pulls @ self.places / pulls.sum(axis=1, keepdims=True))


class Propagation(NamedTuple):
    """A row for each receiver."""

    places: Floats
    gains: Floats  # dBm at the near field's distance
    slopes: Floats  # dB a decade
    thresholds: Floats  # dBm at which half of the frames are heard
    near_field: float  # metres within which the level stops rising
    depth: float = 0.0  # dB under the threshold at which the levels level off
    scatter: float = 8.0  # dB, of levels about the curve

    def margins(self, places: Floats) -> Floats:
        """(receivers, places): the dB by which the signal exceeds the threshold."""
        decades = np.log10(self.spans(places[None] - self.places[:, None])) / 2
        return np.asarray((self.gains - self.thresholds)[:, None] - self.slopes[:, None] * decades)

    def levels(self, margins: Floats) -> Floats:
        """In dBm, when heard."""
        return np.asarray(
            self.thresholds[:, None]
            - self.depth
            + _FLOOR_WIDTH * np.logaddexp(0, (margins + self.depth) / _FLOOR_WIDTH)
        )

    def spans(self, offsets: Floats) -> Floats:
        """Squared distances in near fields, which are never under 1."""
        return np.asarray(np.einsum("rpa,rpa->rp", offsets, offsets) / self.near_field**2 + 1)


class Belief(NamedTuple):
    """What is taken for granted of each receiver, as far as its frames do not say otherwise."""

    places: Floats
    place_doubts: Floats  # metres
    thresholds: Floats
    gain_doubt: float = _GAIN_DOUBT  # dB, about the site's usual gain
    slope_doubt: float = _SLOPE_DOUBT


def tally_of(heard: Heard, receivers: int, whereabouts: "Floats | sparse.sparray", places: Floats) -> Tally:
    """`whereabouts` has each frame's weight at each place."""
    shape, level = (receivers, whereabouts.shape[0]), heard.level.astype(float)
    sums = (
        sparse.csr_array((level**power, (heard.receiver, heard.frame)), shape) @ whereabouts
        for power in range(3)
    )
    return Tally(
        places, whereabouts.sum(axis=0), *(each.toarray() if sparse.issparse(each) else each for each in sums)
    )


def usual_thresholds(heard: Heard, tally: Tally) -> Floats:
    """About the weakest level of each receiver that is often heard, and of all for the others."""
    thresholds = np.full(len(tally.heard), float(np.quantile(heard.level, 0.05)))
    for often in np.flatnonzero(np.bincount(heard.receiver) >= _OFTEN):
        thresholds[often] = np.quantile(heard.level[heard.receiver == often], 0.02)
    # One that hears nearly everything could hear weaker frames than it was sent.
    shares = tally.heard.sum(axis=1) / tally.frames.sum()
    return np.asarray(thresholds - np.interp(shares, [0.6, 0.9], [0, 15]))


def refined(model: Propagation, tally: Tally, places: Floats, reach: float) -> tuple[Floats, Floats]:
    """Levels and chances of being heard at those places, corrected by the frames within about `reach`."""
    margins, kernel = model.margins(places), (1 + cdist(tally.places, places, "sqeuclidean") / reach**2) ** -3
    residuals = tally.levels - tally.heard * model.levels(model.margins(tally.places))
    hearings = tally.heard @ kernel
    levels = model.levels(margins) + residuals @ kernel / (hearings + _LEANING)
    return levels, (hearings + _LEANING * chances(margins)) / (tally.frames @ kernel + _LEANING)


def chances(margins: Floats) -> Floats:
    """Of being heard."""
    return np.asarray(SURE * expit(margins / HEARING_WIDTH))


def first_guess(tally: Tally, belief: Belief, near_field: float, uses_snr: bool) -> Propagation:
    count = len(belief.places)
    guess = Propagation(
        belief.places,
        belief.thresholds,
        np.full(count, _USUAL_SLOPE),
        belief.thresholds,
        near_field,
        _SNR_DEPTH * uses_snr,
    )
    falls = (tally.heard * guess.margins(tally.places)).sum(axis=1)
    heard = tally.heard.sum(axis=1)
    return guess._replace(
        gains=np.where(heard > 0, (tally.levels.sum(axis=1) - falls) / (heard + 1e-9), guess.gains)
    )


def fit_propagation(tally: Tally, belief: Belief, start: Propagation, rounds: int = _ROUNDS) -> Propagation:
    """Fisher scoring, for all receivers at once. Slopes and gains are pulled towards the site's."""
    model, axes = start, tally.places.shape[1]
    weights = np.sqrt(tally.heard.sum(axis=1)) + 1e-9
    doubts = np.column_stack(
        [
            *[belief.place_doubts] * axes,
            *np.outer([belief.gain_doubt, belief.slope_doubt, _THRESHOLD_DOUBT], weights**0),
        ]
    )
    reach = float(np.ptp(tally.places, axis=0).max()) + start.near_field
    longest = np.array([*[reach / 8] * axes, 8, 5, 4])  # steps; the curve is far from a parabola
    for _ in range(rounds):
        gain, slope = (np.average(each, weights=weights) * weights**0 for each in (model.gains, model.slopes))
        usual = np.column_stack(
            [belief.places, gain, slope + _USUAL_SHARE * (_USUAL_SLOPE - slope), belief.thresholds]
        )
        now = np.column_stack([model.places, model.gains, model.slopes, model.thresholds])
        pull, stiffness, scatter = _score(tally, model)
        pull += (usual - now) / doubts**2
        stiffness += np.eye(axes + 3) * (doubts**-2 + longest**-2)[:, None]
        step = np.linalg.solve(stiffness, pull[:, :, None])[:, :, 0]
        now += step / np.maximum(np.abs(step / longest).max(axis=1, keepdims=True), 1)
        gains, slopes, thresholds = now[:, axes:].T
        model = Propagation(
            now[:, :axes], gains, slopes.clip(*_SLOPES), thresholds, model.near_field, model.depth, scatter
        )
    return model


def _score(tally: Tally, model: Propagation) -> tuple[Floats, Floats, float]:
    """The log-likelihood's gradient and curvature for each receiver, and the levels' scatter."""
    offsets = tally.places[None] - model.places[:, None]
    squares = model.spans(offsets)
    margins = model.margins(tally.places)
    levels, rise = model.levels(margins), expit((margins + model.depth) / _FLOOR_WIDTH)
    scatter = max(tally.scatter(levels), _LEAST_SCATTER)

    # Of the margin, by the receiver's place, gain, slope and threshold.
    by_place = offsets * (model.slopes[:, None] / (np.log(10) * model.near_field**2 * squares))[:, :, None]
    ones = np.ones_like(margins)
    slopes = np.dstack([by_place, ones, -np.log10(squares) / 2, -ones])
    level_slopes = slopes * rise[:, :, None]
    level_slopes[:, :, -1] += 1
    chance = chances(margins)
    steepness = (1 - chance / SURE) / HEARING_WIDTH  # of the chance's logarithm

    level_pull, level_weight = (tally.levels - tally.heard * levels) / scatter**2, tally.heard / scatter**2
    hearing_pull = (tally.heard - tally.frames * chance) * steepness / (1 - chance)
    hearing_weight = tally.frames * chance * steepness**2 / (1 - chance)
    pull = level_pull[:, None] @ level_slopes + hearing_pull[:, None] @ slopes
    stiffness = sum(
        (each * weight[:, :, None]).swapaxes(1, 2) @ each
        for each, weight in ((level_slopes, level_weight), (slopes, hearing_weight))
    )
    return pull[:, 0], np.asarray(stiffness), scatter
