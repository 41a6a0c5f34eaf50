"""Each anchor's mean frame by kriging, and how real frames scatter about such means."""

import numpy as np
from scipy import linalg, sparse
from scipy.spatial.distance import cdist

from radiofix_edge.model.features import Array
from radiofix_training.data.dataset import Dataset
from radiofix_training.radio_map.anchors import Cells, cluster

_PATCHES = 1200
_RANGE = 6.0  # scales over which shadowing stays alike; the trend reaches three times as far
_NOISE = 0.3  # of one frame, beside the shadowing
_SHARED_NOISE = 0.1  # the part of that which a patch's frames have in common
_SCATTER_FRAMES = 4000
_SHRINKAGE = 0.5  # of the usual variance, added to each receiver's


class Kriging:
    def __init__(self, dataset: Dataset, cells: Cells, anchors: Array) -> None:
        patch, patches = cluster(dataset, cells.places, cells.counts, _PATCHES, rough=True)
        self._patch, self._weights = patch[cells.of_frame], cells.weights
        worth = np.bincount(self._patch, self._weights)
        self._means = sparse.csr_array(
            (self._weights / worth[self._patch], (self._patch, np.arange(len(self._patch)))), dtype=np.float32
        )
        known, asked = dataset.in_scales(patches), dataset.in_scales(anchors)
        noise = np.diag(_NOISE * (1 / worth + _SHARED_NOISE))
        self._inverse = linalg.inv(_likeness(known, known) + noise).astype(np.float32)
        self._to_anchors = _likeness(asked, known)
        self._sample = dataset.rng().permutation(len(self._patch))[:_SCATTER_FRAMES]

    def discriminant(self, rows: sparse.csr_array) -> tuple[Array, Array]:
        """The weights and the bias of each anchor's log-likelihood. `rows` has one channel of each frame.

        Receivers whose levels rise and fall together, as the names of one access point do, count once.
        """
        means = (self._means @ rows).toarray()
        overall = means.mean(axis=0)
        pulls = self._inverse @ (means - overall)
        at_anchors = (self._to_anchors @ pulls + overall).T
        from_the_others = means - pulls / np.diag(self._inverse)[:, None]
        weights = self._weights[self._sample]
        misses = rows[self._sample].toarray() - from_the_others[self._patch[self._sample]]
        misses *= np.sqrt(weights / weights.sum())[:, None]
        scatter = misses.T @ misses
        variances = np.diag(scatter).astype(float) + 1e-4
        scatter[np.diag_indices_from(scatter)] += _SHRINKAGE * (variances @ variances) / variances.sum()
        kernel = linalg.cho_solve(linalg.cho_factor(scatter), at_anchors)
        return kernel, -np.einsum("ra,ra->a", kernel, at_anchors) / 2


def _likeness(first: Array, second: Array) -> Array:
    distances = np.minimum(cdist(first, second) / _RANGE, 20).astype(np.float32)  # denormal numbers are slow
    return np.asarray(np.exp(-distances) + 2 * np.exp(-((distances / 3) ** 2) / 2))
