"""What `train` tells the user about the survey and the new model."""

from collections.abc import Iterator

import numpy as np

from radiofix_edge.model import Model
from radiofix_edge.model.manifest import Errors, Validation
from radiofix_training.data.dataset import Dataset
from radiofix_training.data.traffic import Traffic
from radiofix_training.distances import describe_errors, metres

_LITTLE_BETTER = 0.8  # of the error of always answering the survey's centre


def describe_survey(dataset: Dataset) -> Iterator[str]:
    survey, folds = dataset.survey, dataset.split.folds
    size = " x ".join(metres(side).removesuffix(" m") for side in np.ptp(survey.points[:, :2], axis=0))
    floors = f" on {len(survey.site.floors)} floors" if len(survey.site.floors) > 1 else ""
    receivers = len(dataset.inputs.receivers)
    yield f"Survey: {len(survey):,} frames, {receivers:,} receiver{'s' * (receivers > 1)}, {size} m{floors}."
    yield f"Validation split: {dataset.split.description} ({sum(len(fold.held) for fold in folds):,} frames)."


def describe_model(dataset: Dataset, model: Model, validation: Validation) -> Iterator[str]:
    yield f"Validation error of the int8 model: {describe_errors(validation.errors)}"
    yield f"Before quantisation: mean {metres(validation.float_mean)}"
    if validation.tracked_mean is not None:
        yield f"With tracking: mean {metres(validation.tracked_mean)}"
    elif motion := model.manifest.motion:
        yield f"No moving tracks to fit on: tracking assumes {motion.speed:g} m/s (--speed overrules)"
    points = dataset.survey.points
    blind = float(np.linalg.norm(points - points.mean(axis=0), axis=1).mean())
    yield f"Always answering the survey's centre: mean {metres(blind)}"
    if dataset.links.counts().max() == 1:
        yield (
            "Warning: each frame has a single link. One level tells roughly how far away a device is, "
            "and not in which direction, so expect wide radii. A position takes three gateways."
        )
    elif validation.errors.mean > _LITTLE_BETTER * blind:
        yield "Warning: the levels say little about the place. Add receivers, or check the positions."


def describe_traffic(traffic: Traffic) -> str:
    known, placed = int(np.isfinite(traffic.truth[:, 0]).sum()), int(np.isfinite(traffic.points[:, 0]).sum())
    return (
        f"Traffic: {traffic.links.frames:,} frames, {known:,} with a true position; "
        f"{len(traffic.inputs.receivers):,} receivers, {placed:,} with a place."
    )


def describe_physical(errors: Errors | None) -> Iterator[str]:
    yield "The model rests on the receivers' places, with gains and path loss learnt from the traffic."
    if errors is None:
        yield "Its error is not known: that takes true positions at several places, which also improve it."
    else:
        yield f"Error on {errors.frames:,} held-out frames, before quantisation: {describe_errors(errors)}"
