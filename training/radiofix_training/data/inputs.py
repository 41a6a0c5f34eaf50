"""Which receivers a model listens to, and how their levels are scaled."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from radiofix_edge.frame import Frame, Truth
from radiofix_edge.model.manifest import Inputs, Receiver, Scale
from radiofix_edge.names import name_key
from radiofix_training.data.moves import reported_places

MAX_RECEIVERS = 3000  # the most heard are kept; more would leave no room for anchors in the model
_FLOOR_MARGIN = 3.0  # dB, so that the weakest level differs from not heard


def choose_inputs(frames: Sequence[Frame], aliases: Mapping[str, str]) -> Inputs:
    old_names = {name_key(new): old for new, old in aliases.items()}
    names: dict[str, str] = {}
    networks: dict[str, str] = {}
    levels: defaultdict[str, list[float]] = defaultdict(list)
    for frame in frames:
        for reading in frame.readings:
            name = old_names.get(name_key(reading.receiver), reading.receiver)
            key = name_key(name)
            names.setdefault(key, name)
            levels[key].append(reading.rssi)
            if reading.network:
                networks.setdefault(key, reading.network)
    keys = sorted(sorted(levels, key=lambda key: (-len(levels[key]), key))[:MAX_RECEIVERS])
    by_network: defaultdict[str | None, list[float]] = defaultdict(list)
    for key in keys:
        by_network[networks.get(key)] += levels[key]
    scales = []
    for network, heard in by_network.items():
        low, high = np.percentile(heard, [0.1, 99.8]).tolist()
        scales.append(Scale(network, low - _FLOOR_MARGIN, high))
    places = reported_places(frames)
    places |= {name_key(old): places[new] for new, old in old_names.items() if new in places}
    receivers = (
        Receiver(
            names[key],
            round(min(len(levels[key]) / len(frames), 1), 5),
            networks.get(key),
            Truth(*places[key]) if key in places else None,
            reported=places.get(key),
        )
        for key in keys
    )
    return Inputs(tuple(receivers), tuple(scales), aliases=dict(aliases))
