"""The figures that `evaluate` prints."""

from collections.abc import Iterable, Iterator

import msgspec

from radiofix_edge.errors import InputError
from radiofix_edge.frame import Frame
from radiofix_edge.locator import Locator
from radiofix_edge.locator.batches import batches
from radiofix_edge.model import Model
from radiofix_edge.model.manifest import Errors
from radiofix_training.distances import describe_errors, error_statistics, metres
from radiofix_training.evaluation.scores import Scores, score
from radiofix_training.evaluation.zones import ZoneEvaluation, ZoneScorer, describe_zones


class Evaluation(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Distances are metres, over the frames that got a fix. Shares are from 0 to 1."""

    model: str
    frames: int  # with a true position
    fixes: int
    no_fixes: dict[str, int]  # by reason
    mean: float
    median: float
    p75: float
    p90: float
    p95: float
    coverage68: float
    coverage95: float
    tighter_half_mean: float
    floor_accuracy: float | None
    zones: ZoneEvaluation | None = None


def score_stream(locator: Locator, frames: Iterable[Frame], zones: ZoneScorer | None = None) -> Scores:
    """Keeps a few numbers for each frame, and not the frame."""
    site = locator.model.manifest.site
    parts = [score(site, [], [])]
    for batch in batches(frames):
        answers = locator.locate(batch, beliefs=zones is not None)
        parts.append(score(site, batch, answers))
        if zones:
            zones.add(batch, answers)
    return Scores.joined(parts)


def summarise(model: Model, scores: Scores, zones: ZoneScorer | None = None) -> Evaluation:
    if not scores:
        wanted = "x and y" if model.manifest.site.planar else "latitude and longitude"
        raise InputError(f"no frame has a true position in {wanted}, which this model gives")
    if not scores.fixed.any():
        reason, _ = scores.no_fixes.most_common(1)[0]
        raise InputError(f"no frame got a fix ({reason}); check that the model is of this site")
    errors = msgspec.structs.asdict(error_statistics(scores.errors))
    floor_accuracy = scores.floor_accuracy()
    return Evaluation(
        model=model.id,
        fixes=errors.pop("frames"),
        frames=len(scores),
        no_fixes=dict(scores.no_fixes),
        **errors,
        coverage68=round(scores.coverage(scores.radius68), 4),
        coverage95=round(scores.coverage(scores.radius95), 4),
        tighter_half_mean=round(scores.tighter_half_mean(), 3),
        floor_accuracy=floor_accuracy and round(floor_accuracy, 4),
        zones=zones.evaluation() if zones else None,
    )


def describe_evaluation(figures: Evaluation) -> Iterator[str]:
    yield f"Fixes: {figures.fixes:,} of {figures.frames:,} frames ({figures.fixes / figures.frames:.1%})"
    for reason, count in figures.no_fixes.items():
        yield f"No fix: {count:,} ({reason})"
    errors = Errors(figures.fixes, figures.mean, figures.median, figures.p75, figures.p90, figures.p95)
    yield f"Error: {describe_errors(errors)}"
    yield f"Within radius68: {figures.coverage68:.1%}; within radius95: {figures.coverage95:.1%}"
    yield f"The half with the smaller radii: mean {metres(figures.tighter_half_mean)}"
    if figures.floor_accuracy is not None:
        yield f"Right floor: {figures.floor_accuracy:.1%}"
    if figures.zones:
        yield from describe_zones(figures.zones)
