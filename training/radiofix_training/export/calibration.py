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
from radiofix_training.export import motion

# Scales. Held-out spots always lie between surveyed ones and would ask for more, which live frames pay for.
_SOFTNESSES = (0.03, 0.5)
_PADS = (0.02, 0.05, 0.1, 0.25, 0.5, 1.0, 2.0)  # scales
_USUALLY_FAMILIAR = 0.998  # the share of held-out frames under the limit, before its margin
_STRANGENESS_MARGIN, _LEAST_LIMIT = 0.5, 2.3  # nats a link; sites change after their survey
_USUALLY_NO_OFFSET = 0.995  # the share of held-out frames under the threshold
_OFFSET_PRICE = 1.05  # the most that learning offsets may cost devices that have none


class FoldModels:
    """The model of each fold, with the frames that it has not seen."""

    def __init__(self, dataset: Dataset, fold_models: Sequence[Model]) -> None:
        self._dataset, self._models = dataset, fold_models
        self._held = [dataset.survey.take(fold.held) for fold in dataset.split.folds]
        self._truth = np.concatenate([held.points for held in self._held])

    def fixes(self, manifest: Manifest, tracking: bool = False) -> list[Fix]:
        fixes = []
        for fold_model, held in zip(self._models, self._held, strict=True):
            fold_model.manifest = manifest
            fixes += Locator(fold_model, tracking=tracking).fixes(held.frames)
        return fixes

    def errors(self, fixes: Sequence[Fix]) -> Floats:
        """NaN for a frame with no known receiver."""
        points = np.array([fix.estimate for fix in fixes])[:, : self._truth.shape[1]]
        heard = [fix.receivers > 0 for fix in fixes]
        return np.where(heard, np.linalg.norm(points - self._truth, axis=1), np.nan)

    def mean_error(self, fixes: Sequence[Fix]) -> float:
        return float(np.nanmean(self.errors(fixes)))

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
        for (fold, frame), fix, truth in zip(frames, fixes, self._truth.tolist(), strict=True):
            if frame.device is not None and frame.time is not None and fix.receivers:
                tracks[fold, frame.device].append(motion.Step(frame.time, fix.estimate, tuple(truth)))
        return list(tracks.values())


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

    errors = folds.errors(fixes)
    heard = ~np.isnan(errors)
    spreads = np.array([fix.estimate for fix in fixes])[heard, 3:5]
    strangeness = np.quantile(np.array([each.strangeness for each in fixes])[heard], _USUALLY_FAMILIAR)
    manifest = replace(
        manifest,
        radius68=conformal_radius(errors[heard], spreads[:, 0], motion.HELD68, dataset.scale),
        radius95=conformal_radius(errors[heard], spreads[:, 1], motion.HELD95, dataset.scale),
        strangeness_limit=max(float(strangeness) + _STRANGENESS_MARGIN, _LEAST_LIMIT),
        learns_offsets=True,
    )

    mean_error = float(errors[heard].mean())
    if motion.can_fit(dataset, folds.tracks(fixes)):
        seeming = float(np.quantile(folds.seeming_offsets(fixes), _USUALLY_NO_OFFSET))
        manifest = replace(manifest, offset_threshold=max(manifest.offset_threshold, seeming))
    fixes = folds.fixes(manifest, tracking=True)
    if folds.mean_error(fixes) > mean_error * _OFFSET_PRICE:
        manifest = replace(manifest, learns_offsets=False)
        fixes = folds.fixes(manifest)
    tracks, settings = folds.tracks(fixes), motion.assumed_motion(dataset, mean_error, speed)
    if not motion.can_fit(dataset, tracks):
        return replace(manifest, motion=settings), None
    settings = motion.fit_persistence(motion.fit_motion(settings, tracks, keep_speed=bool(speed)), tracks)
    return replace(manifest, motion=settings), float(motion.tracked_errors(settings, tracks)[0].mean())


def conformal_radius(errors: Floats, spreads: Floats, coverage: float, scale: float) -> Radius:
    """Of the radii that hold that share of the errors, the one with the least quantile loss."""
    rank = min(int(np.ceil((len(errors) + 1) * coverage)), len(errors)) - 1

    def padded(pad: float) -> Radius:
        factor = float(np.sort(errors / (spreads + pad))[rank])
        return Radius(factor, factor * pad)

    def loss(radius: Radius) -> float:
        beyond = errors - (spreads * radius.factor + radius.pad)
        return float(np.maximum(coverage * beyond, (coverage - 1) * beyond).mean())

    return min((padded(share * scale) for share in _PADS), key=loss)
