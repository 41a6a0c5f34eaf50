"""Sets softness, radii, refusals and tracking from the fold models' fixes of their held-out frames."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from radiofix_edge.locator import Locator
from radiofix_edge.locator.fixes import Fix
from radiofix_edge.locator.offsets import Offset
from radiofix_edge.model import Model
from radiofix_edge.model.manifest import Manifest, Radius
from radiofix_edge.site import Floats
from radiofix_training.data.dataset import Dataset
from radiofix_training.distances import error_statistics
from radiofix_training.export import motion

# Scales. Held-out spots always lie between surveyed ones and would ask for more, which live frames pay for.
_SOFTNESSES = (0.01, 0.1, 0.5)
_PADS = (0.002, 0.01, 0.03, 0.1, 0.25, 0.5, 1.0, 2.0)  # scales
_FEW_PLACES, _USUAL_FACTOR, _USUAL_PAD = 40, 0.95, 0.2  # the last in scales
_HELD_OF_POINTS = 0.76, 0.985  # a network that gives a point does not know when a frame is hard
_HELD_OF_SPOTS = 0.64, 0.945
_NEIGHBOURS_SHARE = 0.4
_HEDGE_PRICE = 1.04  # the most that it may cost held-out frames, which gain less from it than live ones
_USUALLY_FAMILIAR = 0.998  # the share of held-out frames under the limit, before its margin
_STRANGENESS_MARGIN, _LEAST_LIMIT = 0.5, 2.3  # nats a link; sites change after their survey
_USUALLY_NO_OFFSET = 0.995  # the share of held-out frames under the threshold
_MOST_SEEMING = 10.0  # dB; beyond it, a wrong offset and a wrong place would feed each other
_OFFSET_PRICE = 1.05  # the most that learning offsets may cost devices that have none


class FoldModels:
    """The model of each fold, with the frames that it has not seen."""

    def __init__(self, dataset: Dataset, fold_models: Sequence[Model]) -> None:
        self._dataset, self._models, self.worth = dataset, fold_models, dataset.worth[dataset.held]
        self._held = [dataset.survey.take(fold.held) for fold in dataset.split.folds]
        self._truth = np.concatenate([held.points for held in self._held])

    @property
    def have_neighbours(self) -> bool:
        return self._models[0].tables.neighbours is not None

    def fixes(self, manifest: Manifest, tracking: bool = False) -> list[Fix]:
        fixes = []
        for fold_model, held in zip(self._models, self._held, strict=True):
            fold_model.manifest = manifest
            fixes += Locator(fold_model, tracking=tracking, watching=False).fixes(held.frames)
        return fixes

    def errors(self, fixes: Sequence[Fix]) -> Floats:
        """NaN for a frame with no known receiver."""
        points = np.array([fix.estimate for fix in fixes])[:, : self._truth.shape[1]]
        heard = [fix.receivers > 0 for fix in fixes]
        return np.where(heard, np.linalg.norm(points - self._truth, axis=1), np.nan)

    def mean_error(self, fixes: Sequence[Fix]) -> float:
        return error_statistics(self.errors(fixes), self.worth).mean

    def seeming_offsets(self, fixes: Sequence[Fix]) -> list[float]:
        """In dB, after each frame. Shadowing along a route looks like an offset for a while."""
        offsets: defaultdict[str | None, Offset] = defaultdict(Offset)
        frames, sizes = (frame for held in self._held for frame in held.frames), []
        for frame, fix in zip(frames, fixes, strict=True):
            offsets[frame.device].add(fix.shift, fix.receivers, np.inf)
            sizes.append(abs(offsets[frame.device].estimate))
        return sizes

    def tracks(self, fixes: Sequence[Fix]) -> motion.Tracks:
        frames = [(fold, frame) for fold, held in enumerate(self._held) for frame in held.frames]
        tracks = defaultdict(list)
        columns = fixes, self._truth.tolist(), self._dataset.by_place.tolist()
        for (fold, frame), fix, truth, weight in zip(frames, *columns, strict=True):
            if frame.device is not None and frame.time is not None and fix.receivers:
                tracks[fold, frame.device].append(motion.Step(frame.time, fix.estimate, tuple(truth), weight))
        return [sorted(track, key=lambda step: step.time) for track in tracks.values()]


def calibrate(
    dataset: Dataset, folds: FoldModels, manifest: Manifest, speed: float | None
) -> tuple[Manifest, float | None]:
    """Also gives the mean error with tracking, if the held-out frames have moving tracks."""
    choices = [manifest]
    if manifest.output == "scores":
        choices = [replace(manifest, softness=share * dataset.scale) for share in _SOFTNESSES]
    manifest, fixes = min(
        ((each, folds.fixes(each)) for each in choices), key=lambda pair: folds.mean_error(pair[1])
    )
    if folds.have_neighbours:
        hedged = folds.fixes(replace(manifest, neighbours_share=_NEIGHBOURS_SHARE))
        if folds.mean_error(hedged) <= _HEDGE_PRICE * folds.mean_error(fixes):
            manifest, fixes = replace(manifest, neighbours_share=_NEIGHBOURS_SHARE), hedged

    errors = folds.errors(fixes)
    heard = ~np.isnan(errors)
    spreads = np.array([fix.estimate for fix in fixes])[heard, 3:5]
    strangeness = np.quantile(np.array([each.strangeness for each in fixes])[heard], _USUALLY_FAMILIAR)
    near, far = (
        conformal_radius(errors[heard], spread, folds.worth[heard], held, dataset.scale)
        for spread, held in zip(spreads.T, _shares_held(dataset, manifest), strict=True)
    )
    if manifest.output == "scores":
        near, far = _steadied(near, dataset), _steadied(far, dataset)
    manifest = replace(
        manifest,
        radius68=near,
        radius95=far,
        strangeness_limit=max(float(strangeness) + _STRANGENESS_MARGIN, _LEAST_LIMIT),
        learns_offsets=True,
    )

    mean_error = folds.mean_error(fixes)
    if motion.can_fit(dataset, folds.tracks(fixes)):
        seeming = float(np.quantile(folds.seeming_offsets(fixes), _USUALLY_NO_OFFSET))
        manifest = replace(manifest, offset_threshold=max(manifest.offset_threshold, seeming))
        manifest = replace(manifest, learns_offsets=seeming <= _MOST_SEEMING)
    fixes = folds.fixes(manifest, tracking=True)
    if folds.mean_error(fixes) > mean_error * _OFFSET_PRICE:
        manifest = replace(manifest, learns_offsets=False)
        fixes = folds.fixes(manifest)
    tracks, settings = folds.tracks(fixes), motion.assumed_motion(dataset, mean_error, speed)
    if not motion.can_fit(dataset, tracks):
        return replace(manifest, motion=settings), None
    settings = motion.fit_persistence(
        motion.fit_motion(settings, tracks, keep_speed=bool(speed)), tracks, *_shares_held(dataset, manifest)
    )
    return replace(manifest, motion=settings), motion.stated_error(settings, tracks)


def conformal_radius(
    errors: Floats, spreads: Floats, weights: Floats, coverage: float, scale: float
) -> Radius:
    """Of the radii that hold that share of the errors, the one that does so best for small and large."""
    errors = np.maximum(errors, _PADS[0] * scale)

    def padded(pad: float) -> Radius:
        factor = float(
            np.quantile(errors / (spreads + pad), coverage, weights=weights, method="inverted_cdf")
        )
        return Radius(factor, factor * pad)

    def loss(radius: Radius) -> float:
        beyond = np.log(errors / (spreads * radius.factor + radius.pad))
        return float(weights @ np.maximum(coverage * beyond, (coverage - 1) * beyond))

    return min((padded(each * scale) for each in _PADS), key=loss)


def _shares_held(dataset: Dataset, manifest: Manifest) -> tuple[float, float]:
    """A held-out spot lies twice as far from the survey as a device does, so there the margin is in hand."""
    if manifest.output == "point":
        return _HELD_OF_POINTS
    is_of_spots = dataset.groups.are_spots and len(dataset.groups.sizes) >= _FEW_PLACES
    return _HELD_OF_SPOTS if is_of_spots else (motion.HELD68, motion.HELD95)


def _steadied(radius: Radius, dataset: Dataset) -> Radius:
    """Few places say little of the rare errors, so there the posterior's own spread counts for more."""
    share = _FEW_PLACES / (_FEW_PLACES + float(dataset.by_place.sum()))
    factor = radius.factor ** (1 - share) * _USUAL_FACTOR**share
    return Radius(factor, radius.pad * (1 - share) + share * min(_USUAL_PAD * dataset.scale, radius.pad))
