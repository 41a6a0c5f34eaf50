"""Allows for a device being beyond surveyed ground: in its probability, its place and its radii."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from radiofix_edge.locator.tracking import Estimate
from radiofix_edge.model import Model
from radiofix_edge.model.area import PRIOR, AreaMap, Judgement
from radiofix_edge.model.features import Array

# The chances between which a possibility comes to count in full.
_WIDENS95, _WIDENS68 = (0.12, 0.3), (0.4, 0.7)
_MOVES = 0.6, 0.9  # the place outside is vague, so only a firm belief is worth going there
# A frame that is merely odd fits no place outside either, so going there also takes all of these.
_BETTER = 0.5, 1.5  # the first sign: how much better other ground explains the frame
_TELLING = 0.5, 0.8  # that sign's weight, which is low where it told nothing of the held-out regions
_SHIFTED = 8.0, 13.0  # dB by which its levels as a whole differ from the survey's
# The least radii, in distances from surveyed ground: path loss is known only as far as the survey went.
_FARTHER68, _FARTHER95 = 1.0, 4.0
NEGLIGIBLE = _WIDENS95[0]
_PRIOR_ODDS = math.log(PRIOR / (1 - PRIOR))
MOVED = 1.2  # nats for a device that stood and has been moved, as that is when devices leave
_KEPT = 0.5  # the share of earlier evidence that counts; one device's frames share much of their error
_MOST_AGAINST, _MOST_FOR = -0.5, 5.0  # nats of it, so that a long stay hides no change


class Elsewhere(NamedTuple):
    """Where a device is, if it is outside."""

    estimate: Estimate
    samples: Array  # (4, samples): x and y from the centre, z and floor index


def evidence(model: Model, judgement: Judgement) -> list[float]:
    """The nats by which each frame speaks for outside."""
    assert model.manifest.area
    first, second, constant = model.manifest.area.odds
    signs = judgement.signs.astype(float)
    return list((signs[:, 0] * first + signs[:, 1] * second + (constant - _PRIOR_ODDS)).tolist())


def pulls(model: Model, judgement: Judgement) -> list[float]:
    """How much of the way to the place outside each frame is worth going, from 0 to 1."""
    assert model.manifest.area
    better = np.interp(judgement.signs[:, 0], _BETTER, (0, 1))
    shifted = np.interp(np.abs(judgement.shifts), _SHIFTED, (0, 1))
    return list((better * shifted * _ramp(model.manifest.area.odds[0], *_TELLING)).tolist())


def carried(earlier: float) -> float:
    """What a device's evidence so far adds to its next frame's."""
    return _KEPT * max(_MOST_AGAINST, min(earlier, _MOST_FOR))


def chance(nats: float) -> float:
    return 1 / (1 + math.exp(min(-nats - _PRIOR_ODDS, 50)))


def elsewheres(model: Model, area_map: AreaMap, scores: Sequence[Array]) -> list[Elsewhere]:
    """For rows of `Judgement.elsewhere`."""
    area = model.manifest.area
    assert area
    posterior, clearances = area_map.place_outside(np.array(scores), model.manifest.softness)
    radius68 = np.maximum(
        posterior.spread68 * area.radius68.factor + area.radius68.pad, _FARTHER68 * clearances
    )
    radius95 = np.maximum(
        posterior.spread95 * area.radius95.factor + area.radius95.pad, _FARTHER95 * clearances
    )
    radius95 = np.maximum(radius95, radius68)
    points = posterior.points + np.array([*model.manifest.centre, 0])
    estimates = map(Estimate, *points.T.tolist(), radius68.tolist(), radius95.tolist())
    return list(map(Elsewhere, estimates, posterior.samples.swapaxes(0, 1)))


def way_out(pull: float, evidence: float, outside_chance: float) -> float:
    """The share of the way to go. The frame's own `evidence` must agree, as the place rests on it alone."""
    return pull * _ramp(min(chance(evidence), outside_chance), *_MOVES)


def allowing_for(inside: Estimate, outside: Estimate, outside_chance: float, way: float) -> Estimate:
    """One place, with radii that reach each possibility that is likely enough."""
    dx, dy = outside.x - inside.x, outside.y - inside.y
    apart = math.hypot(dx, dy)

    def radius(near: float, far: float, chances: tuple[float, float]) -> float:
        return max(
            near,
            _reach(way * apart, near) * _ramp(1 - outside_chance, *chances),
            _reach((1 - way) * apart, far) * _ramp(outside_chance, *chances),
        )

    radius68 = radius(inside.radius68, outside.radius68, _WIDENS68)
    radius95 = max(radius(inside.radius95, outside.radius95, _WIDENS95), radius68)
    return Estimate(inside.x + way * dx, inside.y + way * dy, inside.z, radius68, radius95, inside.gain)


def _ramp(value: float, low: float, high: float) -> float:
    return max(0.0, min((value - low) / (high - low), 1.0))


def _reach(distance: float, radius: float) -> float:
    """The radius that holds as much of a blob from that far off as `radius` does from its middle."""
    return max(math.hypot(distance, radius), distance + 0.6 * radius)
