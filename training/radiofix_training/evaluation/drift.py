"""What the active model makes of its receivers in later frames, as the service would."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from radiofix_edge.frame import Frame
from radiofix_edge.locator.health import Change, ReceiverWatch
from radiofix_edge.model import Model
from radiofix_edge.model.features import Features

_STEP = 32  # frames


class Drift(NamedTuple):
    changes: dict[str, Change]  # those that last
    rows: dict[str, int]  # of the frame at which each was noticed
    unknown: list[str]


def find_drift(model: Model, frames: Sequence[Frame], aliases: Mapping[str, str]) -> Drift:
    features = Features(model.manifest.inputs, aliases)
    watch, start, rows = ReceiverWatch(model, features), 0, dict[str, int]()
    while batch := frames[start : start + _STEP]:
        start += watch.take(batch, features.links(batch))
        rows = {name: rows.get(name, start - 1) for name in watch.report().changes}
    health = watch.report()
    return Drift({name: each for name, each in health.changes.items() if each.lost}, rows, health.unknown)
