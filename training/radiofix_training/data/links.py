"""Selecting and multiplying the readings of many frames."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from radiofix_edge.model.features import Array, Features, Indices, Links

_ENOUGH_SNR = 0.3  # the share of links
_DENSE_IS_FASTER = 0.03  # the share of filled cells


def has_snr(links: Links) -> bool:
    return bool(np.mean(~np.isnan(links.snr)) >= _ENOUGH_SNR)


def take_frames(links: Links, rows: Indices) -> Links:
    starts, ends = np.searchsorted(links.frame, rows), np.searchsorted(links.frame, rows, side="right")
    counts = ends - starts
    frame = np.repeat(np.arange(len(rows)), counts)
    chosen = np.arange(len(frame)) + (starts - (counts.cumsum() - counts))[frame]
    readings = links.receiver[chosen], links.rssi[chosen], links.snr[chosen]
    return Links(len(rows), frame, *readings, links.spreading_factor[rows])


def keep_links(links: Links, kept: NDArray[np.bool_]) -> Links:
    readings = links.frame[kept], links.receiver[kept], links.rssi[kept], links.snr[kept]
    return Links(links.frames, *readings, links.spreading_factor, links.raised)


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
