"""Makes surveyed frames as rough as live ones: other power, noise, lost links and no SNR."""

import numpy as np
from numpy.typing import NDArray

from radiofix_edge.model.features import Array, Links, demodulation_floor
from radiofix_training.data.links import keep_links

_NOISE, _OFFSET = 2.5, 3.0  # dB, standard deviations at a strength of 1
_LOSS = 0.15  # the share of links lost at a strength of 1
_LOWERED, _LOWEST = 0.3, 14.0  # the share of disturbed LoRa frames that ADR has lowered, and the most dB
_BARE = 0.2  # the share of disturbed frames that lack SNR and spreading factor


def disturb(links: Links, strength: Array, rng: np.random.Generator) -> Links:
    """`strength` has a value per frame, from 0 for no change to about 2."""
    is_audible = _audible_at_low_power(links, strength, rng)
    links = links.louder(rng.normal(0, _OFFSET, links.frames) * strength)
    noise = (rng.normal(0, _NOISE, len(links.frame)) * strength[links.frame]).astype(np.float32)
    bare = (rng.random(links.frames) < _BARE) & (strength > 0)
    links = links._replace(
        rssi=links.rssi + noise,
        snr=np.where(bare[links.frame], np.float32(np.nan), links.snr),
        spreading_factor=np.where(bare, np.float32(np.nan), links.spreading_factor),
    )
    kept = is_audible & (rng.random(len(links.frame)) >= _LOSS * strength[links.frame])
    all_lost = np.bincount(links.frame, kept, links.frames) == 0  # such a frame would never arrive
    return keep_links(links, kept | all_lost[links.frame])


def _audible_at_low_power(links: Links, strength: Array, rng: np.random.Generator) -> NDArray[np.bool_]:
    """The locator raises such a frame's levels again, but its weak links stay lost."""
    if np.isnan(links.spreading_factor).all():
        return np.ones(len(links.frame), bool)
    lowered = rng.uniform(0, _LOWEST, links.frames) * (rng.random(links.frames) < _LOWERED) * (strength > 0)
    is_lost = links.snr < (demodulation_floor(links.spreading_factor) + lowered)[links.frame]
    return np.asarray(~is_lost | (lowered == 0)[links.frame])
