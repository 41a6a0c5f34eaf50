"""Finds receivers whose levels have shifted or gone, by holding each against all the others.

Evidence counts by places and not by frames, or one tag parked in an odd spot would condemn a receiver.
"""

import math

import numpy as np
from numpy.typing import NDArray

from radiofix_edge.locator.health.coarse_map import MAX_CELLS, CoarseMap, Sums
from radiofix_edge.model.features import Array, Indices, Links

_MOST_LINKS = 256  # judged in one review
_SHIFT = 9.0  # dB, the change that is looked for
_ASTRAY = 12.0  # dB by which a moved receiver's levels scatter about its old ones
_TAILS = 6  # Student's degrees of freedom
_MOST = 2.0  # nats that one link can give, either way
_ODD, _ODD_A_LINK = 1.1, 0.14  # times the usual misfit; long scans reach down to links that fit less well
_KEPT = 0.6  # of a cell's evidence, at each new visit
_CHANGED, _PER_RECEIVER = 6.0, 1.2  # nats, and more for each e-fold of receivers that may err by chance
_WELL_AGAIN = 0.35  # of that
_SUSPECT = 0.5  # of the evidence that names a receiver
_LIKELY, _MARGIN = 0.6, 3.0  # a miss counts where it is that likely to hear, that many dB over the weakest
_GONE_MISSES, _GONE_CELLS = 20, 3


class LevelWatch:
    def __init__(self, coarse: CoarseMap) -> None:
        self._map = coarse
        receivers = len(coarse.levels)
        self._evidence = np.zeros(
            (receivers, MAX_CELLS, 3), np.float32
        )  # nats for quieter, louder and astray
        self._visited = np.zeros((receivers, MAX_CELLS), np.int32)  # the review that last saw it there
        self._misses = np.zeros((receivers, MAX_CELLS), np.float32)  # since it was last heard
        self._reviews, self._enough = 0, _CHANGED + _PER_RECEIVER * math.log(receivers)
        self.nats = np.zeros(receivers, np.float32)
        self.is_shifted, self.is_gone = np.zeros((2, receivers), bool)

    @property
    def is_calm(self) -> bool:
        is_suspect = (self.nats > _SUSPECT * self._enough) | (
            self._misses.sum(axis=1) > _SUSPECT * _GONE_MISSES
        )
        return not (is_suspect & self._map.is_believed).any()

    def heard(self, receivers: Indices) -> None:
        self._misses[receivers], self.is_gone[receivers] = 0, False

    def review(self, links: Links) -> None:
        """Of some more frames. Call `heard` for them afterwards."""
        self._reviews += 1
        sums = self._map.sums(self._map.believed(links))
        weights, gains, _ = self._map.weigh(sums)
        cells = self._map.cells[weights.argmax(axis=1)]
        self._count_misses(links, weights, (weights * gains).sum(axis=1), cells)
        judged = np.flatnonzero(sums.counts[links.frame, 0] > self._map.is_believed[links.receiver])
        judged = judged[self._reviews % (step := len(judged) // _MOST_LINKS + 1) :: step]
        self._add_levels(sums, links.frame[judged], links.receiver[judged], links.rssi[judged], cells)

    def start_again(self, receivers: NDArray[np.bool_]) -> None:
        """For those that a changed one may have made look bad."""
        self._evidence[receivers], self.nats[receivers] = 0, 0

    def _count_misses(self, links: Links, weights: Array, gains: Array, cells: Indices) -> None:
        weakest = np.zeros(links.frames, np.float32)
        np.minimum.at(weakest, links.frame, links.rssi)
        is_due = weights @ self._map.chances.T > _LIKELY
        is_due &= weights @ self._map.levels.T + gains[:, None] > weakest[:, None] + _MARGIN
        frames, receivers = is_due.nonzero()
        np.add.at(self._misses, (receivers, cells[frames]), np.float32(1))
        self.is_gone = (self._misses.sum(axis=1) >= _GONE_MISSES) & (
            np.count_nonzero(self._misses, axis=1) >= _GONE_CELLS
        )

    def _add_levels(
        self, sums: Sums, frames: Indices, receivers: Indices, rssi: Array, cells: Indices
    ) -> None:
        others, residuals = self._map.without(sums, frames, receivers, rssi)
        weights, gains, misfits = self._map.weigh(others)
        residuals -= gains
        miss = np.einsum("lp,lp->l", weights, residuals)
        doubt = np.einsum("lp,lp,lp->l", weights, residuals, residuals) - miss**2
        variance = doubt + self._map.scatter**2 * (1 + 1 / (others.counts[:, 0] + 1))
        changes = (miss + _SHIFT, variance), (miss - _SHIFT, variance), (miss, variance + _ASTRAY**2)
        nats = np.stack([_student(*each) for each in changes], axis=1) - _student(miss, variance)[:, None]

        # Where the other links fit no place, the device is off the survey and says nothing of this one.
        counts = others.counts[:, 0]
        is_known = np.einsum("lp,lp->l", weights, misfits) < counts * (_ODD + _ODD_A_LINK * counts)
        nats *= is_known[:, None]

        visits, visit = np.unique(receivers * MAX_CELLS + cells[frames], return_inverse=True)
        means, repeats = np.zeros((len(visits), 3), np.float32), np.bincount(visit)[:, None]
        np.add.at(means, visit, (nats.clip(-_MOST, _MOST) / repeats[visit]).astype(np.float32))
        where, kept = np.divmod(visits, MAX_CELLS), _KEPT**repeats
        self._evidence[where] = kept * self._evidence[where] + (1 - kept) * means
        self._visited[where] = self._reviews
        self._judge(np.unique(receivers))

    def _judge(self, receivers: Indices) -> None:
        """A change lies at some time, so it shows in the cells that were visited since."""
        newest = np.argsort(-self._visited[receivers], axis=1, kind="stable")
        self.nats[receivers] = self._evidence[receivers[:, None], newest].cumsum(axis=1).max(axis=(1, 2))
        self.is_shifted &= self.nats > _WELL_AGAIN * self._enough
        worst = (self.nats * self._map.is_believed).argmax()
        self.is_shifted[worst] |= self.nats[worst] > self._enough


def _student(miss: Array, variance: Array) -> Array:
    return np.asarray(-(_TAILS + 1) / 2 * np.log1p(miss**2 / (_TAILS * variance)) - np.log(variance) / 2)
