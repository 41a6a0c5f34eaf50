"""A survey, or plain traffic, becomes a model."""

import math
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Unpack

from radiofix.reading import Places, Source, frames_in, places_in, silent
from radiofix_edge.errors import needs_extra
from radiofix_edge.files.options import ReadKeywords, ReadOptions
from radiofix_edge.files.reader import Note
from radiofix_edge.frame import Frame
from radiofix_edge.locator.tracking import check_speed
from radiofix_edge.model import Model
from radiofix_training.data.survey import MAX_FRAMES, MIN_FRAMES, check_origin, make_survey
from radiofix_training.framework import load_tensorflow
from radiofix_training.recipe import DEFAULT, Recipe, refuse_unused

if TYPE_CHECKING:
    from radiofix_training.data.traffic import Traffic


def train(
    survey: Source,
    *,
    receiver_positions: "Places | None" = None,
    quick: bool = False,
    seed: int = 0,
    aliases: Mapping[str, str] | None = None,
    speed: float | None = None,
    origin: tuple[float, float] | None = None,
    bearing: float = 0.0,
    method: str = DEFAULT,
    networks: Sequence[str] | None = None,
    receivers: int | None = None,
    memory: int | None = None,
    hidden: int | None = None,
    activation: str | None = None,
    optimiser: str | None = None,
    learning_rate: float | None = None,
    coordinates: str | None = None,
    progress: bool = False,
    note: Note = silent,
    summary: Note | None = None,
    **reading: Unpack[ReadKeywords],
) -> Model:
    """Fit, quantise and calibrate a model of a site. It needs the `train` extra.

    The keywords are the flags of `radiofix train`. `progress` shows a bar. `note=print` says how the survey
    was read and split, and how good the model is; `summary` can take that last part instead.
    """
    with needs_extra("train", "training"):
        from radiofix_training.data.traffic import Sorter, make_traffic
        from radiofix_training.methods.choice import dataset_for, method_for
        from radiofix_training.methods.physical.choice import LARGE_SURVEY
        from radiofix_training.progress import progress_bar
        from radiofix_training.summary import describe_model, describe_survey

    kinds = None if networks is None else (networks,) if isinstance(networks, str) else tuple(networks)
    recipe = Recipe(
        method, kinds, receivers, memory, hidden, activation, optimiser, learning_rate, coordinates
    )
    check_speed(speed)
    check_origin(origin)
    recipe.check()
    refuse_unused([recipe])
    given, sorter = places_in(receiver_positions, note), Sorter(seed)
    surveyed = list(islice(sorter.placed(frames_in(survey, ReadOptions.of(reading), note)), MAX_FRAMES + 1))
    if recipe == Recipe() and len(surveyed) < LARGE_SURVEY:
        traffic = make_traffic(surveyed + sorter.sample, given, aliases or {}, origin, bearing, note)
        if traffic and (model := _physical(traffic, surveyed, speed, seed, note, summary or note)):
            return model
    placed = make_survey(surveyed, note, origin, bearing, sorter.unplaced)
    dataset = dataset_for(recipe, placed, aliases or {}, seed, quick, note, given)
    note("\n".join(describe_survey(dataset)))

    load_tensorflow()
    from radiofix_training.pipeline import train_model

    with progress_bar("Training", shown=progress) as advance:
        model = Model(train_model(dataset, method_for(recipe, speed), speed, advance), "the new model")
    if model.manifest.validation:
        (summary or note)("\n".join(describe_model(dataset, model, model.manifest.validation)))
    return model


def _physical(
    traffic: "Traffic", surveyed: list[Frame], speed: float | None, seed: int, note: Note, summary: Note
) -> Model | None:
    """None if the frames with truth make a survey that does better."""
    from radiofix_training.methods.physical.choice import held_out_errors
    from radiofix_training.summary import describe_physical, describe_traffic

    errors, neighbours_error = held_out_errors(traffic, seed) or (None, math.inf)
    if sum(bool(frame.readings) for frame in surveyed) >= MIN_FRAMES:
        has_floors = len({frame.truth.floor for frame in surveyed if frame.truth}) > 1
        if has_floors or (errors and errors.mean > neighbours_error):
            return None
    note(describe_traffic(traffic))
    load_tensorflow()
    from radiofix_training.pipeline import train_physical

    model = Model(train_physical(traffic, speed, seed), "the new model")
    summary("\n".join(describe_physical(errors)))
    return model
