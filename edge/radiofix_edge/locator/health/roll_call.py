"""Counts who hears the frames: surveyed receivers that never do, and frequent ones that the model lacks."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from radiofix_edge.frame import Frame
from radiofix_edge.model.features import Features, Links

_MISSED_HEARINGS = 50  # a receiver is silent once the survey would have heard it this often
_RECENT_FRAMES = 2000  # counts of unknown receivers halve at this many frames
_FREQUENT_SHARE = 0.05
_FREQUENT_COUNT = 5
_MAX_UNKNOWN = 2000  # names kept; a passing phone must not grow the table for ever


class RollCall:
    def __init__(self, features: Features) -> None:
        self._features = features
        self.shares = np.array([receiver.share for receiver in features.inputs.receivers])
        self._last_heard = np.zeros(len(self.shares), np.int64)  # in frames since the start
        self._frames = 0
        self._recent_frames = 0
        self._unknown: Counter[str] = Counter()

    def add(self, frames: Sequence[Frame], links: Links) -> None:
        self._last_heard[links.receiver] = links.frame + (self._frames + 1)
        self._frames += len(frames)
        self._recent_frames += len(frames)
        if sum(len(frame.readings) for frame in frames) > len(links.frame):
            names = (reading.receiver for frame in frames for reading in frame.readings)
            self._unknown.update(name for name in names if self._features.column(name) is None)
            if len(self._unknown) > _MAX_UNKNOWN:
                self._unknown = Counter(dict(self._unknown.most_common(_MAX_UNKNOWN // 2)))
        if self._recent_frames >= _RECENT_FRAMES:
            self._recent_frames //= 2
            self._unknown = +Counter({name: count // 2 for name, count in self._unknown.items()})

    def silent(self) -> NDArray[np.bool_]:
        return np.asarray((self._frames - self._last_heard) * self.shares >= _MISSED_HEARINGS)

    def unknown(self, most: int) -> list[str]:
        frequent = max(_FREQUENT_COUNT, self._recent_frames * _FREQUENT_SHARE)
        return [name for name, count in self._unknown.most_common(most) if count >= frequent]
