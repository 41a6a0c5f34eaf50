"""What each frame says by itself: the network's answer, with calibrated radii."""

from collections.abc import Sequence

import msgspec
import numpy as np

from radiofix_edge.locator.health.coarse_map import CoarseMap
from radiofix_edge.locator.health.stand_ins import stand_ins
from radiofix_edge.locator.tracking import Estimate
from radiofix_edge.model import Model
from radiofix_edge.model.expectations import compare
from radiofix_edge.model.features import Array, Features, Links
from radiofix_edge.model.neighbours import Neighbours
from radiofix_edge.model.posterior import decode_points, decode_scores

_SMALLEST_RADIUS = 0.01  # metres
_MOST_DOUBT = 1.5  # nats of strangeness


class Fix(msgspec.Struct, frozen=True, gc=False):
    estimate: Estimate
    floor: int
    floor_chance: float
    receivers: int
    strangeness: float
    shift: float  # dB by which the levels exceed the survey's, after `offset` was taken off
    offset: float
    samples: Array  # (4, frames, samples), of the whole batch, from the centre
    row: int  # in `samples`


class Fixer:
    def __init__(self, model: Model, features: Features) -> None:
        self._model, self._features = model, features
        self._anchors = np.ascontiguousarray(model.tables.anchors.T)
        self.coarse_map: CoarseMap | None = None  # while receivers are discounted
        self._neighbours = model.tables.neighbours and Neighbours(features, model.tables.neighbours)

    def __call__(self, links: Links, offsets: Sequence[float], windows: Links | None = None) -> list[Fix]:
        """`offsets` has the dB to take off each frame. `windows` has each frame's window in turn."""
        manifest = self._model.manifest
        if any(offsets):
            quieter = -np.array(offsets)
            links = links.louder(quieter)._replace(raised=quieter.astype(np.float32))
            windows = windows and windows.louder(quieter.repeat(windows.frames // links.frames))
        counts, heard = links.counts(), windows or links
        drawn = None
        if coarse := self.coarse_map:
            drawn = stand_ins(coarse, coarse.believed(heard), manifest.output == "scores" and not windows)
            links, heard = coarse.believed(links), drawn.links
        rows = self._features(heard)
        outputs = self._model.network(rows.reshape(links.frames, -1, rows.shape[1]) if windows else rows)
        if drawn:
            outputs = drawn.mixture(outputs)
        if manifest.output == "scores":
            posterior = decode_scores(outputs, self._anchors, manifest.softness)
        else:
            posterior = decode_points(outputs, self._anchors)
        fit = compare(links, self._model.tables.expectations, posterior.anchors)
        spread68, spread95 = posterior.spread68, posterior.spread95
        if manifest.output == "point":  # it is less sure from few links, and where they do not fit the survey
            doubt = np.exp(2 * np.minimum(fit.strangeness, _MOST_DOUBT)) / np.sqrt(np.maximum(counts, 1))
            spread68 = spread95 = (manifest.softness * doubt).astype(np.float32)
        if drawn:
            widening = drawn.widening.reshape(links.frames, -1).mean(axis=1)
            spread68, spread95 = spread68 * widening, spread95 * widening
        near, far = manifest.radius68, manifest.radius95
        radius68 = np.maximum(spread68 * near.factor + near.pad, _SMALLEST_RADIUS)
        radius95 = np.maximum(spread95 * far.factor + far.pad, radius68)
        points = posterior.points + np.array([*manifest.centre, 0])
        if self._neighbours and manifest.neighbours_share:
            whole = drawn.links.take(drawn.starts) if drawn else links
            points += manifest.neighbours_share * self._neighbours.ways(whole, posterior.points, spread95)
        estimates = map(Estimate, *points.T.tolist(), radius68.tolist(), radius95.tolist())
        floor_chances = (
            (posterior.samples[3] == posterior.floors[:, None]).mean(axis=1)
            if manifest.site.floors
            else np.ones(links.frames)
        )
        columns = posterior.floors, floor_chances, counts, fit.strangeness, fit.shift
        samples = [posterior.samples] * links.frames
        return list(
            map(Fix, estimates, *(c.tolist() for c in columns), offsets, samples, range(links.frames))
        )
