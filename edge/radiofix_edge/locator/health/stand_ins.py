"""Gives each discounted receiver what it would have heard where the others put the frame."""

from typing import NamedTuple

import numpy as np

from radiofix_edge.locator.health.coarse_map import CoarseMap
from radiofix_edge.model.features import Array, Indices, Links

_DRAWS = 6  # of a frame's likely places
_PLENTY, _FEW_LACKING = 8, 0.2  # believed links with which one draw will do, unless more than this share lack
_NEGLIGIBLE = 0.05  # the number of discounted receivers that may be expected to hear it
_GOLDEN = 0.618034  # multiples of it spread evenly between 0 and 1
_WIDENING = 1.5  # radii were sized on frames with all their links
_UNLIKELY = np.float32(-30)  # nats under the best; denormal numbers are slow


class StandIns(NamedTuple):
    links: Links  # a frame for each draw
    starts: Indices  # each frame's first draw
    widening: Array  # for each frame's radii

    def mixture(self, scores: Array) -> Array:
        """The log of each frame's mean posterior, from a row of scores for each draw."""
        if self.links.frames == len(self.starts):
            return scores
        weights = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), _UNLIKELY))
        return np.asarray(np.log(np.add.reduceat(weights / weights.sum(axis=1, keepdims=True), self.starts)))


def stand_ins(coarse: CoarseMap, links: Links, may_mix: bool) -> StandIns:
    """`links` are of believed receivers only. Without `may_mix`, each frame gets one draw."""
    weights, gains, _ = coarse.weigh(coarse.sums(links))
    discounted, counts = np.flatnonzero(~coarse.is_believed), links.counts()
    chances = coarse.chances[discounted]
    lacking = (weights * chances.sum(axis=0)).sum(axis=1)
    matters = lacking > np.where(counts < _PLENTY, _NEGLIGIBLE, _FEW_LACKING * counts)
    draws = np.where(may_mix & matters, _DRAWS, 1)
    frames, starts = np.arange(links.frames).repeat(draws), draws.cumsum() - draws
    draw = np.arange(len(frames)) - starts[frames]
    places = (weights.cumsum(axis=1)[frames] < ((draw + 0.5) / draws[frames])[:, None]).sum(axis=1)
    # A lone draw stands for all the places, and so takes their mean.
    shares = np.where(
        draws[frames, None] > 1, np.arange(weights.shape[1]) == places[:, None], weights[frames]
    )
    luck = np.where(draws[frames, None] > 1, (_GOLDEN * (draw[:, None] + discounted)) % 1, 0.5)
    rows, heard = np.nonzero(np.einsum("fp,rp->fr", shares, chances) > luck)
    levels = np.einsum("fp,rp->fr", shares, coarse.levels[discounted])[rows, heard]
    levels += np.einsum("fp,fp->f", shares, gains[frames])[rows]

    own = links.take(frames)
    rows, receivers = np.append(own.frame, rows), np.append(own.receiver, discounted[heard])
    rssi, snr = np.append(own.rssi, levels), np.append(own.snr, np.full_like(levels, np.nan))
    order = np.argsort(rows, kind="stable")
    drawn = own._replace(frame=rows[order], receiver=receivers[order], rssi=rssi[order], snr=snr[order])
    widening = 1 + _WIDENING * lacking / np.maximum(counts + lacking, 1) ** 1.5
    return StandIns(drawn, starts, np.asarray(widening, np.float32))
