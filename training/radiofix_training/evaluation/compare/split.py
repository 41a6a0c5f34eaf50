"""The one set of frames on which everything is scored."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np
from msgspec.structs import replace

from radiofix_edge.errors import InputError
from radiofix_edge.frame import Frame, Reading
from radiofix_edge.names import name_key
from radiofix_edge.scoring import true_points
from radiofix_training.data.dataset import make_dataset
from radiofix_training.data.inputs import choose_inputs
from radiofix_training.data.survey import MIN_FRAMES, Survey


def renamed(frames: Iterable[Frame], aliases: Mapping[str, str]) -> Iterator[Frame]:
    """With each receiver under its surveyed name, so that the peers gain from aliases as the models do."""
    old_names = {name_key(new): old for new, old in aliases.items()}

    def rename(reading: Reading) -> Reading:
        return replace(reading, receiver=old_names.get(name_key(reading.receiver), reading.receiver))

    for frame in frames:
        yield replace(frame, readings=tuple(map(rename, frame.readings))) if aliases else frame


def hold_out(survey: Survey, seed: int) -> tuple[Survey, list[Frame], str]:
    """The part to train on, the frames to score, and how those were chosen."""
    split = make_dataset(survey, choose_inputs(survey.frames, {}), seed, quick=True).split
    fit, held, _ = split.folds[0]
    if len(fit) < MIN_FRAMES:
        raise InputError(f"{len(survey)} frames are too few to hold some out; survey more, or give --test")
    return survey.take(fit), list(survey.take(held).frames), split.description


def scorable(survey: Survey, frames: Iterable[Frame], name: str) -> list[Frame]:
    """Those with a true position."""
    frames = list(frames)
    unplaced = np.isnan(true_points(survey.site, [frame.truth for frame in frames])[:, 0])
    if unplaced.all():
        wanted = "x and y" if survey.site.planar else "latitude and longitude"
        raise InputError(f"{name}: no frame has a true position in {wanted}, as the survey has")
    return [frame for frame, lost in zip(frames, unplaced, strict=True) if not lost]
