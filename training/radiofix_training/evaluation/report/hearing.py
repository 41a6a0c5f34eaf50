"""Counts what each receiver heard, beside what the survey heard at the same true positions."""

from collections import Counter, deque
from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from radiofix_edge.frame import Frame
from radiofix_edge.limits import WEAKEST_RSSI
from radiofix_edge.locator.health.places import REPORTS, Degrees, middle_of
from radiofix_edge.model import Model
from radiofix_edge.model.expectations import decode_expectations
from radiofix_edge.model.features import Features, Indices, Links
from radiofix_edge.names import name_key
from radiofix_edge.site import Floats
from radiofix_training.evaluation.report.stations import site_anchors
from radiofix_training.evaluation.scores import true_floors

_MAX_UNKNOWN = 2000  # names kept; passing phones must not grow the table for ever
_LIKELY = 0.6  # a fainter link may be beyond another device, with nothing wrong
_FLOORS_APART = 1e9  # metres, so that no anchor on another floor is the nearest
_REACH = 3.0  # times the anchors' spacing, or the model's error, past which a frame is off the survey


class Heard:
    """What one receiver heard."""

    def __init__(self, name: str) -> None:
        self.name, self.frames = name, 0
        self._levels: Counter[int] = Counter()
        self._reports: deque[Degrees] = deque(maxlen=REPORTS)

    def add(self, level: float, latitude: float | None, longitude: float | None) -> None:
        self.frames += 1
        self._levels[round(level)] += 1
        if latitude is not None and longitude is not None:
            self._reports.append((latitude, longitude))

    @property
    def level(self) -> int | None:
        """The median, in dBm."""
        levels = sorted(self._levels)
        counts = np.cumsum([self._levels[level] for level in levels])
        return levels[counts.searchsorted(self.frames / 2)] if levels else None

    @property
    def reported(self) -> Degrees | None:
        """Where its latest uplinks say that it stands."""
        return middle_of(self._reports) if self._reports else None


class Hearing:
    """In bounded memory. The arrays have a value for each of the model's receivers."""

    def __init__(self, model: Model, features: Features) -> None:
        self._model, self._features, self.frames = model, features, 0
        self.known = [Heard(each.name) for each in features.inputs.receivers]
        self.unknown: dict[str, Heard] = {}
        self.has_dropped = False  # the rarest of the unknown ones
        # Frames: that the survey would have it in, that it was likely to hear, and those since it last heard.
        self.expected, self.likely, self.missed = np.zeros((3, len(self.known)))
        # Weighted sums: of the links that have a surveyed level, and of the dB by which they exceed it.
        self.compared, self.excess = np.zeros((2, len(self.known)))
        anchors = site_anchors(model) * [1, 1, model.manifest.site.has_height, _FLOORS_APART]
        self._anchors, validation = KDTree(anchors), model.manifest.validation
        spacing = float(np.median(self._anchors.query(anchors, [2])[0]))
        self._reach = min(
            _REACH * max(spacing, validation.errors.median if validation else 0), _FLOORS_APART / 2
        )

    def add(self, frames: Sequence[Frame], links: Links, truth: Floats) -> None:
        self.frames += len(frames)
        for frame in frames:
            self._count(frame)
        rows, anchors = self._surveyed(frames, truth)
        heard = np.zeros((len(frames), len(self.known)), bool)
        heard[links.frame, links.receiver] = True
        # Off the survey nothing is known of what to expect, so whatever was heard is taken to be right.
        chances, levels = heard.astype(float), np.full(heard.shape, np.nan)
        chances[rows], levels[rows] = decode_expectations(self._model.tables.expectations[anchors])
        chances[~heard & np.isnan(levels)] = 0  # the table has no exact zero
        self.expected += chances.sum(axis=0)
        self.likely += (chances > _LIKELY).sum(axis=0)
        is_heard_later = np.logical_or.accumulate(heard[::-1])[::-1]
        self.missed = self.missed * ~heard.any(axis=0) + ((chances > _LIKELY) & ~is_heard_later).sum(axis=0)
        excess = links.rssi - levels[links.frame, links.receiver]
        # A link that is seldom heard is heard on its good days, which says little about the receiver.
        weights = chances[links.frame, links.receiver] * ~np.isnan(excess)
        self.compared += np.bincount(links.receiver, weights, len(self.known))
        self.excess += np.bincount(links.receiver, weights * np.nan_to_num(excess), len(self.known))

    def _count(self, frame: Frame) -> None:
        counted: set[Heard] = set()
        usable = (each for each in frame.readings if WEAKEST_RSSI < each.rssi <= 0)
        for reading in sorted(usable, key=lambda each: -each.rssi):
            if (column := self._features.column(reading.receiver)) is not None:
                heard = self.known[column]
            elif (key := name_key(reading.receiver)) in self.unknown:
                heard = self.unknown[key]
            else:
                heard = self.unknown[key] = Heard(reading.receiver)
            if heard not in counted:
                counted.add(heard)
                heard.add(reading.rssi, reading.latitude, reading.longitude)
        if len(self.unknown) > _MAX_UNKNOWN:
            commonest = sorted(self.unknown.items(), key=lambda item: -item[1].frames)
            self.unknown, self.has_dropped = dict(commonest[: _MAX_UNKNOWN // 2]), True

    def _surveyed(self, frames: Sequence[Frame], truth: Floats) -> tuple[Indices, Indices]:
        """The frames that were on surveyed ground, and the anchor nearest to each."""
        site, places = self._model.manifest.site, np.zeros((len(frames), 4))
        places[:, : truth.shape[1]] = truth
        if site.floors:
            places[:, 3] = true_floors(site, frames) * _FLOORS_APART
        rows = np.flatnonzero(np.isfinite(places).all(axis=1))
        distances, anchors = self._anchors.query(places[rows])
        return rows[distances <= self._reach], anchors[distances <= self._reach]
