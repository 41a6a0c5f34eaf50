"""An estimate as the message that users get, and as a belief for zones and the map."""

import math

import numpy as np

from radiofix_edge.answer import Belief, NoFix, Position
from radiofix_edge.frame import UNKNOWN_DEVICE, Frame
from radiofix_edge.locator.fixes import Fix
from radiofix_edge.locator.outside import Elsewhere
from radiofix_edge.locator.tracking import SIGMAS68, Estimate
from radiofix_edge.model.manifest import Manifest
from radiofix_edge.site import Site
from radiofix_edge.timeline import Timing
from radiofix_edge.times import format_time

NO_READINGS = "the frame has no readings"
NO_KNOWN_RECEIVER = "no known receiver heard it"
UNLIKE_THE_SURVEY = "unlike anything surveyed"

_PER_DEGREE, _PER_METRE = 1e7, 1e2  # steps of a centimetre; rounding to digits takes four times as long
_LEAST_BLUR = 0.3  # of radius68


def no_fix(frame: Frame, timing: Timing, reason: str, receivers: int, model: str) -> NoFix:
    return NoFix(
        device=frame.device or UNKNOWN_DEVICE,
        name=timing.name,
        time=None if timing.time is None else format_time(timing.time),
        counter=frame.counter,
        reason=reason if frame.readings else NO_READINGS,
        receivers=receivers,
        model=model,
        late=timing.order == "late",
    )


def position(
    frame: Frame, timing: Timing, site: Site, estimate: Estimate, receivers: int, model: str
) -> Position:
    x, y, z, radius68, radius95, _ = estimate
    message = Position(
        device=frame.device or UNKNOWN_DEVICE,
        name=timing.name,
        time=None if timing.time is None else format_time(timing.time),
        counter=frame.counter,
        radius68=round(radius68 * _PER_METRE) / _PER_METRE,
        radius95=round(radius95 * _PER_METRE) / _PER_METRE,
        receivers=receivers,
        model=model,
        late=timing.order == "late",
    )
    if site.origin:
        latitude, longitude = site.point_in_degrees(x, y)
        message.latitude = round(latitude * _PER_DEGREE) / _PER_DEGREE
        message.longitude = round(longitude * _PER_DEGREE) / _PER_DEGREE
    if site.planar:
        message.x, message.y = round(x * _PER_METRE) / _PER_METRE, round(y * _PER_METRE) / _PER_METRE
        if site.has_height:
            message.z = round(z * _PER_METRE) / _PER_METRE
    return message


def belief(manifest: Manifest, fix: Fix, estimate: Estimate) -> Belief:
    """The frame's posterior, moved and shrunk onto the estimate, and blurred out to its radius68."""
    dimensions = 3 if manifest.site.has_height else 2
    samples, own, near = fix.samples[:, fix.row], fix.estimate, manifest.radius68
    shrink = estimate.gain * near.factor
    own_spread = max(own.radius68 - near.pad, 0.0) if manifest.output == "scores" else 0.0
    spread = min(estimate.gain * own_spread, estimate.radius68)
    blur = max(math.sqrt(estimate.radius68**2 - spread**2), _LEAST_BLUR * estimate.radius68) / SIGMAS68
    centre = *manifest.centre, 0.0
    move = [estimate[axis] + shrink * (centre[axis] - own[axis]) for axis in range(dimensions)]
    points = samples[:dimensions].T * shrink + np.array(move)
    weights = np.full(len(points), 1 / len(points), np.float32)
    return Belief(points, weights, samples[3].astype(np.intp), blur)


def with_elsewhere(manifest: Manifest, inside: Belief, elsewhere: Elsewhere, chance: float) -> Belief:
    dimensions, samples = inside.points.shape[1], elsewhere.samples
    points = samples[:dimensions].T + np.array([*manifest.centre, 0.0][:dimensions])
    weights = inside.weights * np.float32(1 - chance), np.full(len(points), chance / len(points), np.float32)
    floors = inside.floors, samples[3].astype(np.intp)
    return Belief(
        np.concatenate([inside.points, points]), np.concatenate(weights), np.concatenate(floors), inside.blur
    )
