"""Where a frame may be when some receivers are not to be believed, which the network cannot be asked."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from radiofix_edge.model import Model
from radiofix_edge.model.expectations import decode_expectations
from radiofix_edge.model.features import Array, Features, Indices, Links

_PLACES = 256  # at most, of the model's anchors
MAX_CELLS, _TRIES = 64, 20
_CELL = 2.0  # mean errors; the fixes of one standing device should seldom fill more than a few
_SCATTER = 7.0  # dB, of levels about the map, where the model does not say
_GAINS = 5.0  # dB; the spread of what all of a frame's levels gain or lose together
_TAILS = 8  # Student's degrees of freedom, for a frame's levels together
_SURE = 0.8  # the most that a receiver is counted on to hear
_HEARING = 0.5  # the weight of who heard a frame, beside how loudly
_TRUST = 2.0  # a frame counts as this many links, times the root of its number
_STEP = 1 / 16  # nats; whole numbers add up exactly, so a result does not depend on the batch
_UNLIKELY = np.float32(-30)  # nats under the best; denormal numbers are slow


class Sums(NamedTuple):
    """Over a frame's believed links, a row for each frame and a column for each place."""

    counts: Array  # one column
    totals: Array  # dB by which the levels exceed the place's
    squares: Array
    hearing: Array  # nats


class Weighing(NamedTuple):
    weights: Array  # each place's probability
    gains: Array  # dB by which the device would be louder there than the survey's
    misfits: Array  # about the number of links, where they fit


class CoarseMap:
    """Takes links of believed receivers only."""

    def __init__(self, model: Model, features: Features) -> None:
        step = -(-len(model.tables.anchors) // _PLACES)
        self.chances, levels = (each.T for each in decode_expectations(model.tables.expectations[::step]))
        self.levels = np.rint(np.fmax(levels, features.low[:, None]))  # (receivers, places)
        validation = model.manifest.validation
        self.cells = _cells(model.tables.anchors[::step], validation.errors.mean if validation else 0.0)
        self.scatter = model.manifest.area.scatter_inside if model.manifest.area else _SCATTER
        self._missed = np.rint(np.log1p(-_SURE * self.chances) / _STEP)
        self._odds = np.rint(np.log(self.chances) / _STEP) - self._missed
        self._prior_links = np.float32((self.scatter / _GAINS) ** 2)
        self.disbelieve(np.zeros(len(self.levels), bool))

    def disbelieve(self, receivers: NDArray[np.bool_]) -> None:
        """From now on their silence says nothing."""
        self.is_believed, self._silence = ~receivers, self._missed[~receivers].sum(axis=0)

    def believed(self, links: Links) -> Links:
        return links.only(self.is_believed[links.receiver])

    def sums(self, links: Links) -> Sums:
        used, column = np.unique(links.receiver, return_inverse=True)
        heard, levels = np.zeros((2, links.frames, len(used)), np.float32)
        heard[links.frame, column], levels[links.frame, column] = 1, np.rint(links.rssi)
        expected = self.levels[used]
        return Sums(
            heard.sum(axis=1, keepdims=True),
            levels.sum(axis=1, keepdims=True) - heard @ expected,
            (levels**2).sum(axis=1, keepdims=True) - 2 * levels @ expected + heard @ expected**2,
            (heard @ self._odds[used] + self._silence) * np.float32(_STEP),
        )

    def without(self, sums: Sums, frames: Indices, receivers: Indices, rssi: Array) -> tuple[Sums, Array]:
        """A row for each of those links: its frame's sums without it, and its own residuals."""
        residuals = np.rint(rssi)[:, None] - self.levels[receivers]
        own = self.is_believed[receivers, None].astype(np.float32)
        counted = residuals * own
        hearing = (self._odds[receivers] + self._missed[receivers]) * (own * np.float32(_STEP))
        parts = own, counted, counted**2, hearing
        return Sums(*(whole[frames] - part for whole, part in zip(sums, parts, strict=True))), residuals

    def weigh(self, sums: Sums) -> Weighing:
        gains = sums.totals / (sums.counts + self._prior_links)
        misfits = np.maximum(sums.squares - gains * sums.totals, 0) / np.float32(self.scatter**2)
        scores = np.float32(_HEARING) * sums.hearing - (sums.counts + _TAILS) / 2 * np.log(misfits + _TAILS)
        scores -= scores.max(axis=1, keepdims=True)
        scores *= np.minimum(_TRUST / np.sqrt(np.maximum(sums.counts, 1)), 1)
        weights = np.exp(np.maximum(scores, _UNLIKELY), dtype=np.float32)
        weights /= weights.sum(axis=1, keepdims=True)
        return Weighing(weights, gains, np.asarray(misfits, np.float32))


def _cells(places: Array, error: float) -> Indices:
    """A number for each place's square, on its floor."""
    side = max(_CELL * error, float(np.ptp(places[:, :2], axis=0).max()) / MAX_CELLS, 0.01)
    for _ in range(_TRIES):
        squares = np.column_stack([np.floor(places[:, :2] / side), places[:, 3]])
        cells = np.unique(squares, axis=0, return_inverse=True)[1].ravel()
        if cells.max() < MAX_CELLS:
            break
        side *= 1.2
    return cells % MAX_CELLS
