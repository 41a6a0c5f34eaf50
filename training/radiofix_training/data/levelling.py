"""Brings a survey's frames to one transmit power, so that its devices do not blur each other's map."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from radiofix_edge.frame import Frame
from radiofix_edge.locator.power import is_free
from radiofix_edge.model.features import Array, Indices, Links
from radiofix_edge.site import Floats
from radiofix_training.data.survey import Note, Survey

_NEIGHBOURS = 24  # frames looked at round each, for those of other senders
_ADR_FRAMES = 15  # of one device in a row, which are taken to have one power
_ENOUGH = 15  # pairs of a sender's frame and another's close by
_LEAST = 2.5  # dB; a smaller difference may be the ground's
_AGREE = 0.85  # the share of a sender's pairs that must point one way, as a power does everywhere
_SCANNED = ("wifi", "cell")  # there the device listens, and has no power
_ROUNDS = 3
_MAX_FRAMES = 20_000  # that are compared


def highest_power(frames: Sequence[Frame]) -> float | None:
    """Of those that are stated, in dBm."""
    return max((frame.power for frame in frames if frame.power is not None), default=None)


def stated_offsets(frames: Sequence[Frame]) -> Floats:
    """Each frame's dB above the highest stated power, or 0 where it states none."""
    stated = np.array([frame.power for frame in frames], float)
    return np.asarray(np.nan_to_num(stated - (highest_power(frames) or 0)))


def levelled(survey: Survey, links: Links, places: Array, note: Note) -> Links:
    """By the stated power, and then by how loud each sender is where others have been too."""
    offsets, senders = stated_offsets(survey.frames), _senders(survey)
    is_scan = any(each.network in _SCANNED for frame in survey.frames for each in frame.readings[:1])
    if senders.max() > 0 and not is_scan:
        gains = _gains(links.louder(-offsets), places, senders, survey.extent / 30)
        offsets += gains[senders]
        if changed := int(np.count_nonzero(gains[senders])):
            note(
                f"Levelled: {changed:,} frames were sent up to {np.abs(gains).max():.0f} dB louder "
                "or quieter than the rest."
            )
    return links.louder(-offsets) if offsets.any() else links


def _senders(survey: Survey) -> Indices:
    """A number for each device, or for each run of its frames whose power ADR may have changed."""
    devices, free = (
        survey.devices,
        np.array([is_free(frame) and frame.adr is True for frame in survey.frames]),
    )
    order = np.lexsort((np.nan_to_num(survey.times), devices))
    runs = np.zeros(len(survey), np.intp)
    runs[order] = np.where(free[order], 1 + free[order].cumsum() // _ADR_FRAMES, 0)
    return np.asarray(np.unique(np.column_stack([devices, runs]), axis=0, return_inverse=True)[1].ravel())


def _gains(links: Links, places: Array, senders: Indices, near: float) -> Floats:
    """Each sender's dB above the usual one."""
    rows = np.arange(len(senders))[:: len(senders) // _MAX_FRAMES + 1]
    spots = rows[np.unique(np.column_stack([places[rows], senders[rows]]), axis=0, return_index=True)[1]]
    space = places[spots] * [1, 1, 1, 2 * near]  # no place is near one on another floor
    distances, found = KDTree(space).query(space, min(_NEIGHBOURS, len(spots)))
    is_other = (senders[spots[found]] != senders[spots, None]) & (distances <= near)
    own, ranks = np.nonzero(is_other & (is_other.cumsum(axis=1) <= 3))
    first, second = spots[own], spots[found[own, ranks]]
    levels = sparse.csr_array((links.rssi.astype(float), (links.frame, links.receiver)))
    heard = levels != 0
    shared = (heard[first] * heard[second]).sum(axis=1)
    gaps = (levels[first] * heard[second] - levels[second] * heard[first]).sum(axis=1) / np.maximum(shared, 1)
    first, second, gaps = senders[first[shared > 0]], senders[second[shared > 0]], gaps[shared > 0]

    gains = np.zeros(senders.max() + 1)
    judged = np.flatnonzero(np.bincount(first, minlength=len(gains)) >= _ENOUGH)
    for _ in range(_ROUNDS):
        for sender in judged:
            gains[sender] = np.median((gaps + gains[second])[first == sender])
    if len(judged):
        # ADR only lowers the power, so the louder of two halves is the usual one.
        gains[judged] -= np.quantile(gains[senders[np.isin(senders, judged)]], 0.6, method="higher")
    agreeing = np.bincount(first, (gaps + gains[second]) * gains[first] > 0, len(gains))
    is_sure = agreeing >= _AGREE * np.bincount(first, minlength=len(gains))
    return np.where(is_sure & (np.abs(gains) >= _LEAST), gains, 0.0)
