"""Selecting and multiplying the readings of many frames."""

from collections.abc import Iterable

import numpy as np
from scipy import sparse

from radiofix_edge.model.features import Array, Features, Indices, Links

_ENOUGH_SNR = 0.3  # the share of links
_DENSE_IS_FASTER = 0.03  # the share of filled cells


def has_snr(links: Links) -> bool:
    return bool(np.mean(~np.isnan(links.snr)) >= _ENOUGH_SNR)


def sparse_rows(
    entries: Iterable[tuple[Indices, Indices, Array]], shape: tuple[int, int]
) -> sparse.csr_array:
    frames, columns, values = map(np.concatenate, zip(*entries, strict=True))
    return sparse.csr_array((values, (frames, columns)), shape=shape)


def sparse_channel(features: Features, links: Links, channel: str) -> sparse.csr_array:
    block = features.blocks[channel]
    return sparse_rows(features.entries(links, channel), (links.frames, block.stop - block.start))


def multiply(left: sparse.sparray, right: Array) -> Array:
    crowded = left.nnz > _DENSE_IS_FASTER * left.shape[0] * left.shape[1]
    return np.asarray((left.toarray() if crowded else left) @ right, np.float32)
