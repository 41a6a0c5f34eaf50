"""From a recipe to the dataset and the method that `train_model` takes."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from radiofix_edge.frame import Truth
from radiofix_training.data.dataset import Dataset, make_dataset
from radiofix_training.data.inputs import choose_inputs
from radiofix_training.data.receivers import with_places
from radiofix_training.data.selection import only_informative, only_networks
from radiofix_training.data.survey import Note, Survey
from radiofix_training.methods.default.layout import USUAL_BYTES
from radiofix_training.recipe import DEFAULT, Recipe

if TYPE_CHECKING:
    from radiofix_training.methods.candidate import Method

_ENOUGH_HELD = 600  # frames; a point's radii are one number each, so they need few


def dataset_for(
    recipe: Recipe,
    survey: Survey,
    aliases: Mapping[str, str],
    seed: int,
    quick: bool,
    note: Note,
    places: Mapping[str, Truth] | None = None,
) -> Dataset:
    frames = len(survey)
    if recipe.networks:
        survey = only_networks(survey, recipe.networks)
    if recipe.receivers:
        survey = only_informative(survey, recipe.receivers, aliases)
    if len(survey) < frames:
        note(f"Frames left out: {frames - len(survey):,} that none of the chosen receivers heard.")
    dataset = make_dataset(
        survey, with_places(choose_inputs(survey.frames, aliases), places or {}), seed, quick, note
    )
    if recipe.method == DEFAULT:
        return dataset
    folds = dataset.split.folds
    needed = np.cumsum([len(fold.held) for fold in folds]).searchsorted(_ENOUGH_HELD) + 1
    return dataclasses.replace(dataset, split=dataset.split._replace(folds=folds[:needed]))


def method_for(recipe: Recipe, speed: float | None, room: float = USUAL_BYTES) -> "Method":
    """Call `load_tensorflow` first. `room` is the bytes that the default method may fill."""
    from radiofix_training.methods.default.method import fit_default
    from radiofix_training.methods.published.method import fit_published

    if recipe.method == DEFAULT:
        return functools.partial(fit_default, room=min(room, USUAL_BYTES))
    return functools.partial(fit_published, recipe.completed(), speed)
