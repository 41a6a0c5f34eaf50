"""How many inputs, anchors and exemplars a model gets."""

from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from radiofix_edge.model.features import Features
from radiofix_edge.model.manifest import Inputs
from radiofix_training.data.dataset import Dataset
from radiofix_training.data.links import has_snr
from radiofix_training.radio_map import exemplars
from radiofix_training.radio_map.smoothing import MAP_CHANNELS

USUAL_BYTES = 16_000_000  # of weights and tables, at most
_MAX_ANCHORS, _FEW_ANCHORS, _LEAST_ANCHORS = 1440, 500, 16
_BINNED_INPUTS, _KNOTS = 1800, (3, 12)  # the inputs to spend on levels, and the knots a receiver may get
_NEIGHBOURS, _MANY_RECEIVERS = 10_000, 200  # scans have that many; among fewer, single frames add nothing
_EXEMPLARS = 4  # an anchor
_FIXED_BYTES, _RECEIVER_BYTES = 12_000, 300  # of the graph, the manifest and the area map
_LEAN_BYTES = 1500  # that a receiver takes in a lean model
_ANCHOR_BYTES, _COLUMN_BYTES = 14, 16  # of its place, and of a dense layer's scale and bias for it


class Layout(NamedTuple):
    inputs: Inputs
    anchors: int
    exemplars: int
    neighbours: int = 0  # surveyed frames

    @property
    def anchor_bytes(self) -> int:
        """About, as the tables are compressed."""
        features, receivers = Features(self.inputs), len(self.inputs.receivers)
        weights = features.width - features.blocks["relative"].start + self.exemplars * receivers
        return int(weights + receivers * 3 // 4 + _ANCHOR_BYTES + _COLUMN_BYTES * (1 + self.exemplars))


def choose_layout(dataset: Dataset, room: float) -> Layout:
    """Within about that many bytes. What adds least goes first: exemplars, knots, and then anchors."""
    uses_snr, has_data_rates = has_snr(dataset.links), bool(np.isfinite(dataset.links.spreading_factor).any())
    receivers = len(dataset.inputs.receivers) * (1 + 2 * uses_snr)
    knots = int(np.clip(_BINNED_INPUTS // receivers, *_KNOTS))
    useful = 0 if dataset.quick else min(len(dataset.survey) // 2, _MAX_ANCHORS)
    anchors = max(useful, _FEW_ANCHORS)
    for count, share, keeps_snr, least in (
        (_EXEMPLARS, 1, True, 0.7),
        (2, 1, True, 0.7),
        (0, 2 / 3, True, 0.5),
        (0, 1 / 2, False, 0),
    ):
        channels = (exemplars.CHANNEL,) * bool(count) + MAP_CHANNELS
        channels += ("power_bins", "bare_bins") * (uses_snr and keeps_snr)
        channels += ("silence",) * (uses_snr and keeps_snr and has_data_rates)
        inputs = replace(dataset.inputs, channels=channels, knots=max(round(knots * share), _KNOTS[0]))
        layout = Layout(inputs, anchors, count)
        if (affordable := int(room // layout.anchor_bytes)) >= least * anchors:
            break
    has_neighbours = room >= USUAL_BYTES and len(inputs.receivers) >= _MANY_RECEIVERS
    return Layout(inputs, max(min(anchors, affordable), _LEAST_ANCHORS), count, _NEIGHBOURS * has_neighbours)


def room_in(file_bytes: float, receivers: int) -> float:
    """What a file of that size leaves for weights and tables."""
    return file_bytes - _FIXED_BYTES - _RECEIVER_BYTES * receivers


def affordable_receivers(file_bytes: float) -> int:
    """More would leave too few anchors."""
    return max(int(room_in(file_bytes, 0) // (_RECEIVER_BYTES + _LEAN_BYTES)), 3)
