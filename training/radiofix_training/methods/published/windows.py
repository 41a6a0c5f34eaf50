"""The windows of surveyed frames that a network learns from."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial import KDTree

from radiofix_edge.locator.devices import Devices
from radiofix_edge.locator.windows import advance
from radiofix_edge.model.features import Array, Features, Indices
from radiofix_edge.model.manifest import Window
from radiofix_training.data.dataset import Dataset
from radiofix_training.data.links import sparse_channel
from radiofix_training.export.motion import assumed_motion

_GAPS = 3.5  # usual ones; a window bridges two lost frames
_STROLL = 2.0  # scales that a device may cover between two frames, where the survey does not show it
_INVENTED_WALKS = 8  # that end in each frame
_INVENTED_STEP = 0.3  # scales, on each axis
_FIRST_FRAMES = 0.1  # the share of windows that are shown as a device's first frame
_OUTAGES = 0.2  # the share of windows that lose one of their networks


def usual_gap(dataset: Dataset) -> float | None:
    """The seconds between a moving device's frames. None if the survey shows few of those."""
    times, devices = dataset.survey.times, dataset.survey.devices
    order = np.lexsort((times, devices))
    gaps = np.diff(times[order])
    gaps = gaps[(np.diff(devices[order]) == 0) & (devices[order][1:] >= 0) & (gaps > 0)]
    return None if dataset.split.kind == "spots" or len(gaps) < len(times) / 2 else float(np.median(gaps))


def choose_window(dataset: Dataset, frames: int, speed: float | None) -> Window:
    if gap := usual_gap(dataset):
        return Window(frames, round(_GAPS * gap, 3))
    return Window(
        frames, round(_STROLL * dataset.scale / assumed_motion(dataset, dataset.scale, speed).speed, 3)
    )


class Windows:
    """A window is a row of frame numbers, of which the last is the frame to locate."""

    def __init__(self, dataset: Dataset, features: Features) -> None:
        self._dataset, self._window = dataset, features.inputs.window
        self._levels = sparse_channel(features, dataset.links, "level")
        networks = [receiver.network for receiver in features.inputs.receivers]
        self._others = np.array(
            [[network != lost.network for network in networks] for lost in features.inputs.scales], np.float32
        )

    def windows(self, rows: Indices) -> Indices:
        """Those that the gateway would make of these frames."""
        rows = rows[self._dataset.links.counts()[rows] > 0]
        if self._window is None:
            return rows[:, None]
        survey, devices = self._dataset.survey, Devices()
        row_of = {id(survey.frames[row]): row for row in rows}
        windows = []
        for row in rows[np.argsort(survey.times[rows], kind="stable")]:
            device = devices.recall(survey.frames[row].device)
            device.history = advance(self._window, device.history, survey.frames[row])
            windows.append([row_of[id(frame)] for frame in device.history])
        return np.array(windows, np.intp)

    def inputs(self, windows: Indices) -> Array:
        levels = self._levels[windows.ravel()].toarray()
        return np.asarray(levels.reshape(*windows.shape, -1) if self._window else levels)

    def batches(self, rows: Indices, size: int, rng: np.random.Generator) -> Iterator[tuple[Array, Indices]]:
        """Endless inputs, with the frame that each is to locate."""
        windows = self.windows(rows)
        if windows.shape[1] > 1 and usual_gap(self._dataset) is None:
            windows = np.concatenate([self._walks(windows, rng) for _ in range(_INVENTED_WALKS)])
        while True:
            drawn = windows[rng.integers(len(windows), size=size)]
            drawn = np.where(rng.random((size, 1)) < _FIRST_FRAMES, drawn[:, -1:], drawn)
            inputs = self.inputs(drawn)
            if len(self._others) > 1:
                self._lose_networks(inputs.reshape(size, drawn.shape[1], -1), rng)
            yield inputs, drawn[:, -1]

    def _walks(self, windows: Indices, rng: np.random.Generator) -> Indices:
        """The same last frames, reached by random steps between frames that were surveyed close together."""
        dataset, rows = self._dataset, windows[:, -1]
        places = dataset.floors_apart(dataset.places[rows])
        here, there = places + rng.normal(0, _INVENTED_STEP * dataset.scale, (2, *places.shape)) * [
            1,
            1,
            0,
            0,
        ]
        _, earlier = KDTree(there).query(here)
        steps = [np.arange(len(rows))]
        while len(steps) < windows.shape[1]:
            steps.insert(0, earlier[steps[0]])
        return np.asarray(rows[np.column_stack(steps)])

    def _lose_networks(self, inputs: Array, rng: np.random.Generator) -> None:
        struck = np.flatnonzero(rng.random(len(inputs)) < _OUTAGES)
        left = inputs[struck] * self._others[rng.integers(len(self._others), size=len(struck)), None]
        still_heard = left.max(axis=2).min(axis=1) > 0
        inputs[struck[still_heard]] = left[still_heard]
