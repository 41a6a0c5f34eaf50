"""Makes surveyed frames as rough as live ones: other power, noise, lost links and no SNR."""

import numpy as np
from numpy.typing import NDArray

from radiofix_edge.model.features import Array, Links, demodulation_floor

_NOISE, _OFFSET = 2.5, 3.0  # dB, standard deviations at a strength of 1
_LOSS = 0.15  # the share of links lost at a strength of 1
_LOWERED, _LOWEST = 0.3, 14.0  # the share of disturbed LoRa frames that ADR has lowered, and the most dB
_SHIFT, _MOST_SHIFT = 2.5, 20.0  # dB by which an aged link changes
_GONE, _MOVED = 0.2, 0.03  # the shares of aged links
_CUT_SHORT = 0.2  # the share of aged frames that lose many more
_BARE = 0.2  # the share of disturbed frames that lack SNR and spreading factor


def disturb(links: Links, strength: Array, rng: np.random.Generator, adr: float = 0.0) -> Links:
    """`strength` has a value per frame, from 0 for no change to about 2. Of the others, `adr` are lowered."""
    lowered = rng.uniform(0, _LOWEST, links.frames) * (rng.random(links.frames) < _LOWERED) * (strength > 0)
    lowered += rng.uniform(0, _LOWEST, links.frames) * (rng.random(links.frames) < adr) * (strength == 0)
    # The locator raises such a frame's levels again, but its weak links stay lost.
    is_audible = ~(links.snr < (demodulation_floor(links.spreading_factor) + lowered)[links.frame])
    is_audible |= (lowered == 0)[links.frame]
    links = links.louder(rng.normal(0, _OFFSET, links.frames) * strength)
    noise = (rng.normal(0, _NOISE, len(links.frame)) * strength[links.frame]).astype(np.float32)
    bare = (rng.random(links.frames) < _BARE) & (strength > 0)
    links = links._replace(
        rssi=links.rssi + noise,
        snr=np.where(bare[links.frame], np.float32(np.nan), links.snr),
        spreading_factor=np.where(bare, np.float32(np.nan), links.spreading_factor),
    )
    kept = is_audible & (rng.random(len(links.frame)) >= _LOSS * strength[links.frame])
    return _unless_all_lost(links._replace(raised=lowered.astype(np.float32)), kept)


def age(links: Links, is_aged: NDArray[np.bool_], rng: np.random.Generator) -> Links:
    """Those frames after some months: receivers go, shift or move, and scans are cut short."""
    own = is_aged[links.frame]
    shifts = np.clip(rng.standard_t(3, len(own)) * _SHIFT, -_MOST_SHIFT, _MOST_SHIFT) * own
    receivers = np.where(
        own & (rng.random(len(own)) < _MOVED), rng.permutation(links.receiver), links.receiver
    )
    lost = (
        np.where(rng.random(links.frames) < _CUT_SHORT, rng.uniform(0.2, 0.9, links.frames), _GONE) * is_aged
    )
    kept = np.zeros(len(own), bool)
    kept[np.unique(np.column_stack([links.frame, receivers]), axis=0, return_index=True)[1]] = True
    links = links._replace(receiver=receivers, rssi=links.rssi + shifts.astype(np.float32)).only(kept)
    return _unless_all_lost(links, rng.random(len(links.frame)) >= lost[links.frame])


def _unless_all_lost(links: Links, kept: NDArray[np.bool_]) -> Links:
    """A frame that nothing hears would never arrive, so it keeps its links."""
    all_lost = np.bincount(links.frame, kept, links.frames) == 0
    return links.only(kept | all_lost[links.frame])._replace(raised=np.where(all_lost, 0, links.raised))
