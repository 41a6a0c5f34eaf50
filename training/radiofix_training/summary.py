"""What `train` tells the user about the survey and the new model."""

from collections.abc import Iterator

import numpy as np

from radiofix_edge.errors import InputError
from radiofix_edge.model import Model
from radiofix_edge.model.manifest import Errors, Validation
from radiofix_training.data.dataset import Dataset
from radiofix_training.data.traffic import Traffic
from radiofix_training.data.worth import is_a_line, tells_spots_apart
from radiofix_training.distances import describe_errors, metres

_LITTLE_BETTER, _NO_BETTER = 0.8, 0.95  # of the error of always answering the survey's centre
_ENOUGH_PLACES = 30  # for a mean error within about a quarter
_UNLIKE = 0.8  # of the stated error, under which the frames' own is worth a line


def describe_survey(dataset: Dataset) -> Iterator[str]:
    survey = dataset.survey
    size = " x ".join(metres(side).removesuffix(" m") for side in np.ptp(survey.points[:, :2], axis=0))
    floors = f" on {len(survey.site.floors)} floors" if len(survey.site.floors) > 1 else ""
    receivers = len(dataset.inputs.receivers)
    yield f"Survey: {len(survey):,} frames, {receivers:,} receiver{'s' * (receivers > 1)}, {size} m{floors}."
    yield f"Validation split: {dataset.split.description} ({round(dataset.by_place.sum()):,} places)."


def check_worth(dataset: Dataset, validation: Validation) -> None:
    centre = validation.centre_mean or 0
    if validation.errors.mean >= _NO_BETTER * centre and not tells_spots_apart(dataset):
        raise InputError(
            f"the model errs {metres(validation.errors.mean)}, and always answering the survey's centre "
            f"{metres(centre)}, so the levels say nothing about the place. Check that the positions belong "
            "to their rows, add receivers, or survey a larger area; --force writes the model anyway"
        )


def describe_model(dataset: Dataset, model: Model, validation: Validation) -> Iterator[str]:
    mean, centre = validation.errors.mean, validation.centre_mean or 0
    yield f"Validation error of the int8 model: {describe_errors(validation.errors)}"
    yield f"Before quantisation: mean {metres(validation.float_mean)}"
    if validation.frame_mean is not None and validation.frame_mean < _UNLIKE * mean:
        yield (
            "That counts each new place once. Counting every frame, also of devices parked at surveyed "
            f"places: mean {metres(validation.frame_mean)}"
        )
    if validation.tracked_mean is not None:
        yield f"With tracking: mean {metres(validation.tracked_mean)}"
    elif motion := model.manifest.motion:
        yield f"No moving tracks to fit on: tracking assumes {motion.speed:g} m/s (--speed overrules)"
    yield f"Always answering the survey's centre: mean {metres(centre)}"
    if (validation.places or 0) < _ENOUGH_PLACES:
        yield (
            f"Warning: too few frames were held out to know the error: they are of "
            f"{validation.places} places, and it takes {_ENOUGH_PLACES}. Survey more places."
        )
    if is_a_line(dataset):
        yield (
            "Warning: the survey is only a line. The error above holds along it, and a device beside it "
            "is put on it. Survey across it too."
        )
    if dataset.links.counts().max() == 1:
        yield (
            "Warning: each frame has a single link. One level tells roughly how far away a device is, "
            "and not in which direction, so expect wide radii. A position takes three gateways."
        )
    elif mean > _LITTLE_BETTER * centre:
        yield "Warning: the levels say little about the place. Add receivers, or survey more places."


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
