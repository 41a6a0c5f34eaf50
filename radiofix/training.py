"""A survey becomes a model."""

from collections.abc import Mapping, Sequence
from typing import Unpack

from radiofix.reading import Source, frames_in, silent
from radiofix_edge.errors import needs_extra
from radiofix_edge.files.options import ReadKeywords, ReadOptions
from radiofix_edge.files.reader import Note
from radiofix_edge.locator.tracking import check_speed
from radiofix_edge.model import Model
from radiofix_training.data.survey import make_survey
from radiofix_training.framework import load_tensorflow
from radiofix_training.recipe import DEFAULT, Recipe, refuse_unused


def train(
    survey: Source,
    *,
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
        from radiofix_training.methods.choice import dataset_for, method_for
        from radiofix_training.progress import progress_bar
        from radiofix_training.summary import describe_model, describe_survey

    kinds = None if networks is None else (networks,) if isinstance(networks, str) else tuple(networks)
    recipe = Recipe(
        method, kinds, receivers, memory, hidden, activation, optimiser, learning_rate, coordinates
    )
    check_speed(speed)
    recipe.check()
    refuse_unused([recipe])
    placed = make_survey(frames_in(survey, ReadOptions.of(reading), note), note, origin, bearing)
    dataset = dataset_for(recipe, placed, aliases or {}, seed, quick, note)
    note("\n".join(describe_survey(dataset)))

    load_tensorflow()
    from radiofix_training.pipeline import train_model

    with progress_bar("Training", shown=progress) as advance:
        model = Model(train_model(dataset, method_for(recipe, speed), speed, advance), "the new model")
    if model.manifest.validation:
        (summary or note)("\n".join(describe_model(dataset, model, model.manifest.validation)))
    return model
