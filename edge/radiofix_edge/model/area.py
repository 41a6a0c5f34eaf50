"""A coarse physical map of all the ground that the receivers hear, and what it makes of a frame.

The network chooses among surveyed places. This map says whether the device is at any of them, where else
it may be, and at what power it seems to send.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from radiofix_edge.model.features import Array, Indices, Links, signal_excess
from radiofix_edge.model.manifest import Area
from radiofix_edge.model.posterior import SAMPLES, Posterior, decode_scores

PRIOR = 0.15  # the chance of being outside, before a frame is heard
MAX_LINKS = 24  # a frame's strongest; weaker ones tell more of the phone than of the place
SURE = 0.95  # the highest chance of being heard
HEARING_WIDTH = 4.0  # dB in which the odds of being heard change e-fold
LOWERED = -6.0, 6.0  # dB; the mean and the spread of a power that ADR may have lowered
_TAILS = 16  # Student's degrees of freedom, for a frame's levels together
_COMMON = 2.0  # dB; the spread of what all of a frame's levels gain or lose together
_HEARING = 0.5  # the weight of who heard a frame, beside how loudly
_REACH_A_STEP = 2.5  # dB further down that each step of the spreading factor is heard
_REACH_STEP = 5.0  # dB
_FREAK = 0.002  # the chance of hearing a device anywhere
_TRUST = 2.0  # a frame counts as this many links, times the root of its number
_BEND = 4.0  # nats, beyond which more evidence counts for less
_UNLIKELY = np.float32(-30)  # nats under the best; denormal numbers are slow
_ODDS_STEP, _ODDS_ZERO = 1 / 16, 160  # of the stored byte


class AreaTables(NamedTuple):
    places: Array  # rows of x, y, z, floor index and log-probability; surveyed ground comes first
    expected: NDArray[np.uint8]  # (2, receivers, places), from `encode_area`


class Heard(NamedTuple):
    frame: Indices
    receiver: Indices
    level: Array  # dBm


class Judgement(NamedTuple):
    """A row for each frame."""

    signs: Array  # (frames, 2): how much better other ground explains it, and how badly the survey does
    shifts: Array  # dB by which the levels exceed the survey's, if the device is on surveyed ground
    shift_variances: Array
    elsewhere: Array  # (frames, places beyond the survey): log-probabilities, up to a constant


def encode_area(levels: NDArray[np.floating], chances: NDArray[np.floating]) -> NDArray[np.uint8]:
    """A byte of the level in -dBm, and a byte of the log-odds of being heard."""
    shares = np.clip(chances / SURE, 1e-6, 1 - 1e-6)
    table = [-levels, np.log(shares / (1 - shares)) / _ODDS_STEP + _ODDS_ZERO]
    return np.asarray(np.rint(table).clip(0, 255), np.uint8)


def strongest_links(links: Links, uses_snr: bool) -> Heard:
    """Those that the map goes by."""
    frame, receiver, level = links.frame, links.receiver, links.rssi
    if uses_snr:
        level = np.where(np.isnan(links.snr), level, level - signal_excess(links.snr))
    order = links.strongest(level, MAX_LINKS)
    return Heard(frame[order], receiver[order], level[order])


class AreaMap:
    def __init__(self, area: Area, tables: AreaTables) -> None:
        self._area = area
        self._levels, self._odds = tables.expected
        self.beyond = np.ascontiguousarray(tables.places[area.surveyed :, :4].T)
        apart = tables.places[area.surveyed :, None, :2] - tables.places[None, : area.surveyed, :2]
        self.clearances = np.linalg.norm(apart, axis=2).min(axis=1)  # metres to surveyed ground
        self._level_origin = np.float32(np.rint(self._levels.mean()))
        self._prior = tables.places[None, :, 4]
        self._is_believed = np.ones(len(self._odds), bool)
        self._hearing = cache(self._hearing_at)

    def believe_only(self, receivers: NDArray[np.bool_]) -> None:
        """From now on the others' links and silence say nothing."""
        self._is_believed = receivers
        self._hearing.cache_clear()

    def judge(self, links: Links, offsets: NDArray[np.float64], is_free: NDArray[np.bool_]) -> Judgement:
        """`offsets` are each frame's dB above the survey's power. ADR may have lowered the free ones."""
        area, (counts, shifts, squares, hearing) = self._area, self._sums(links, offsets, is_free)
        mean = np.where(is_free, LOWERED[0], 0).astype(np.float32)[:, None]
        doubt = np.where(is_free, LOWERED[1] ** 2 + _COMMON**2, _COMMON**2).astype(np.float32)[:, None]
        trust = np.minimum(_TRUST / np.sqrt(counts), 1)  # a frame's links share their errors
        parts = []
        for part, scatter in (
            (np.s_[:, : area.surveyed], area.scatter_inside),
            (np.s_[:, area.surveyed :], area.scatter_outside),
        ):
            shift_variances = scatter**2 / counts + doubt
            misfits = squares[part] / scatter**2 + (shifts[part] - mean) ** 2 / shift_variances
            scores = hearing[part] - (counts + _TAILS) / 2 * np.log(misfits + _TAILS)
            scores -= (counts - 1) * np.float32(np.log(scatter)) + np.log(shift_variances) / 2
            scores *= trust
            scores += self._prior[part]
            tops = scores.max(axis=1, keepdims=True)
            weights = np.exp(np.maximum(scores - tops, _UNLIKELY))
            totals = weights.sum(axis=1, keepdims=True)
            parts.append((scores, misfits, weights / totals, tops + np.log(totals)))
        (_, misfits, weights, inside), (elsewhere, _, _, outside) = parts
        misfit = np.log((np.einsum("fp,fp->f", weights, misfits)[:, None] + 2) / (counts + 2))
        shifts = shifts[:, : area.surveyed]
        shift = np.einsum("fp,fp->f", weights, shifts)
        variances = (
            np.einsum("fp,fp,fp->f", weights, shifts, shifts)
            - shift**2
            + area.scatter_inside**2 / counts[:, 0]
        )
        bias, response = area.power_response
        shift, variances = (shift - bias) / response, variances / response**2
        return Judgement(
            np.hstack([_BEND * np.arcsinh((outside - inside) / _BEND) / 2, misfit]),
            shift,
            variances,
            np.asarray(elsewhere, np.float32),
        )

    def place_outside(self, scores: Array, softness: float) -> tuple[Posterior, Array]:
        """For rows of `Judgement.elsewhere`, with the mean distance from surveyed ground."""
        weights = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), _UNLIKELY))
        clearances = (weights * self.clearances).sum(axis=1) / weights.sum(axis=1)
        median = decode_scores(scores, self.beyond, softness)
        # The middle of a ring round the site is on the site, so the nearest likely place stands for it.
        apart = np.hypot(*(median.samples[:2] - median.points.T[:2, :, None]))
        points = median.samples[:3, np.arange(len(scores)), apart.argmin(axis=1)].T
        distances = np.hypot(*(median.samples[:2] - points.T[:2, :, None]))
        near, far = np.sort(distances, axis=1)[:, [SAMPLES * 68 // 100, SAMPLES * 95 // 100]].T
        return median._replace(points=points, spread68=near, spread95=far), clearances

    def _sums(
        self, links: Links, offsets: NDArray[np.float64], is_free: NDArray[np.bool_]
    ) -> tuple[Array, Array, Array, Array]:
        """For each frame and place: the mean residual, the squares about it, and the evidence of being heard.

        The products are of whole numbers, so they are exact and do not depend on the batch.
        """
        believed = links.only(self._is_believed[links.receiver])
        frame, receiver, level = strongest_links(believed, self._area.uses_snr)
        used, column = np.unique(receiver, return_inverse=True)
        rows = np.zeros((links.frames, 2, len(used)), np.float32)
        rows[frame, 0, column] = 1
        rows[frame, 1, column] = np.rint(level - offsets[frame]) + self._level_origin
        heard, levels = rows[:, 0], rows[:, 1]
        expected = self._level_origin - self._levels[used]
        counts = np.maximum(heard.sum(axis=1, keepdims=True), 1)
        totals = levels.sum(axis=1, keepdims=True) - heard @ expected
        squares = rows.reshape(links.frames, -1) @ np.concatenate([expected**2, -2 * expected])
        squares += (levels**2).sum(axis=1, keepdims=True)
        shifts = totals / counts
        squares -= totals * shifts
        hearing = np.empty_like(squares)
        reach = offsets + np.nan_to_num(
            _REACH_A_STEP * (links.spreading_factor - (self._area.spreading_factor or np.nan))
        )
        modes = 2 * np.rint(reach.clip(-24, 24) / _REACH_STEP).astype(int) + is_free
        for mode in set(modes.tolist()):
            odds, silence = self._hearing(mode // 2 * _REACH_STEP, bool(mode % 2))
            steps = heard[modes == mode] @ odds.take(self._odds[used])
            hearing[modes == mode] = steps * np.float32(_HEARING * _ODDS_STEP) + silence
        return counts, shifts, squares, hearing

    def _hearing_at(self, reach: float, is_free: bool) -> tuple[Array, Array]:
        """For frames that carry that many dB further than the survey's.

        Gives each stored byte's log-odds, in whole steps, and each place's evidence without a link.
        """
        powers = reach + (LOWERED[0] + LOWERED[1] * np.array([-1, 0, 1])) * is_free
        odds = (np.arange(256) - _ODDS_ZERO) * _ODDS_STEP + powers[:, None] / HEARING_WIDTH
        chance = _FREAK + (1 - _FREAK) * np.mean(SURE / (1 + np.exp(-odds)), axis=0)
        silence = np.log1p(-chance)[self._odds[self._is_believed]].sum(axis=0)
        silence -= np.log(-np.expm1(silence))  # a frame that nothing heard never arrives
        steps = np.rint(np.log(chance / (1 - chance)) / _ODDS_STEP)
        return steps.astype(np.float32), (_HEARING * silence).astype(np.float32)
