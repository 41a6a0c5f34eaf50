"""One run of `train`: which kind of model the frames make, within a budget, and what to tell the user."""

import math
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np

from radiofix_edge.errors import InputError, SettingsError
from radiofix_edge.frame import Frame, Truth
from radiofix_edge.locator import Locator
from radiofix_edge.model import Model
from radiofix_edge.model.manifest import FittedTo, Validation
from radiofix_training.data.cleaning import clean_survey
from radiofix_training.data.dataset import Dataset
from radiofix_training.data.survey import MAX_FRAMES, Note, Survey
from radiofix_training.data.traffic import Sorter, Traffic, make_traffic
from radiofix_training.framework import load_tensorflow
from radiofix_training.methods.choice import dataset_for, method_for
from radiofix_training.methods.default.layout import affordable_receivers, room_in
from radiofix_training.methods.physical.validation import held_out_errors
from radiofix_training.progress import progress_bar
from radiofix_training.recipe import DEFAULT, Recipe
from radiofix_training.summary import (
    check_worth,
    describe_model,
    describe_physical,
    describe_survey,
    describe_traffic,
)

_STAMP_BYTES = 400  # that `fitted_to` and a physical model's `validation` add
_LARGE_SURVEY = 500  # frames with truth, from which the default method is not questioned
_MOSTLY_COVERED = 0.2  # the share of the traffic that may seem to be beyond a survey
# Holding out one of a few spots leaves a gap twice as wide as any that the finished model has.
_ENOUGH_SPOTS, _FRAMES_A_SPOT, _SPOT_HANDICAP = 8, 3, 0.5
_CLOCK_ERROR = 86_400.0  # seconds; a frame that is dated further ahead is dated wrongly
_TRIES = 3  # to come within a budget


@dataclass(frozen=True)
class Job:
    note: Note
    summary: Note
    recipe: Recipe = field(default_factory=Recipe)
    places: Mapping[str, Truth] = field(default_factory=dict)  # of the receivers
    aliases: Mapping[str, str] = field(default_factory=dict)
    changed: Mapping[str, float] = field(default_factory=dict)  # the time from which such a receiver counts
    origin: tuple[float, float] | None = None
    bearing: float = 0.0
    speed: float | None = None
    seed: int = 0
    quick: bool = False
    max_bytes: float = math.inf
    force: bool = False
    shows_progress: bool = False

    def run(self, frames: Iterable[Frame]) -> Model:
        sorter = Sorter(self.seed)
        surveyed = list(islice(sorter.placed(frames), MAX_FRAMES + 1))
        if self.recipe == Recipe() and len(surveyed) < _LARGE_SURVEY:
            model = self._of_a_small_survey(surveyed, sorter)
        else:
            model = self._reported(*self._fitted(self._survey(surveyed, sorter)))
        latest = time.time() + _CLOCK_ERROR
        newest = max((each.time for each in surveyed if each.time and each.time < latest), default=None)
        return model.with_manifest(fitted_to=FittedTo(len(surveyed), newest))

    def _of_a_small_survey(self, surveyed: list[Frame], sorter: Sorter) -> Model:
        """Where the receivers' places are known, the physical model and the traffic may do better."""
        try:
            survey = self._survey(surveyed, sorter)
        except InputError:
            if traffic := self._traffic(surveyed + sorter.sample, self.note):
                return self._physical(traffic)
            raise
        dataset, model = self._fitted(survey)
        traffic = self._traffic([*survey.frames, *sorter.sample], lambda _: None)
        if traffic and len(survey.site.floors) < 2 and model.manifest.validation:
            errors = held_out_errors(traffic, self.seed)
            spots = len(np.unique(survey.points, axis=0))
            is_of_spots = _ENOUGH_SPOTS <= spots <= len(survey.frames) / _FRAMES_A_SPOT
            bar = model.manifest.validation.errors.mean * (_SPOT_HANDICAP if is_of_spots else 1)
            is_better = errors is None or errors.mean < bar
            if is_better or _share_outside(model, sorter.sample) > _MOSTLY_COVERED:
                return self._physical(traffic)
        return self._reported(dataset, model)

    def _survey(self, surveyed: list[Frame], sorter: Sorter) -> Survey:
        return clean_survey(
            surveyed, self.note, self.origin, self.bearing, sorter.unplaced, self.aliases, self.changed
        )

    def _traffic(self, frames: list[Frame], note: Note) -> Traffic | None:
        return make_traffic(frames, self.places, self.aliases, self.origin, self.bearing, note)

    def _fitted(self, survey: Survey) -> tuple[Dataset, Model]:
        recipe = self.recipe
        if self.max_bytes < math.inf and recipe.method == DEFAULT and not recipe.receivers:
            recipe = replace(recipe, receivers=affordable_receivers(self.max_bytes))
        dataset = dataset_for(recipe, survey, self.aliases, self.seed, self.quick, self.note, self.places)
        self.note("\n".join(describe_survey(dataset)))

        load_tensorflow()
        from radiofix_training.pipeline import train_model

        room = room_in(self.max_bytes, len(dataset.inputs.receivers))
        for _ in range(_TRIES):
            with progress_bar("Training", shown=self.shows_progress) as advance:
                data = train_model(dataset, method_for(recipe, self.speed, room), self.speed, advance)
            if len(data) + _STAMP_BYTES <= self.max_bytes or recipe.method != DEFAULT:
                break
            room -= 1.5 * (len(data) - self.max_bytes) + 0.02 * room
        return dataset, self._within_budget(data)

    def _reported(self, dataset: Dataset, model: Model) -> Model:
        assert model.manifest.validation
        if not self.force:
            check_worth(dataset, model.manifest.validation)
        self.summary("\n".join(describe_model(dataset, model, model.manifest.validation)))
        return model

    def _physical(self, traffic: Traffic) -> Model:
        self.note(describe_traffic(traffic))
        load_tensorflow()
        from radiofix_training.pipeline import train_physical

        room = room_in(self.max_bytes, len(traffic.inputs.receivers))
        model = self._within_budget(train_physical(traffic, self.speed, self.seed, room))
        errors = held_out_errors(traffic, self.seed)
        self.summary("\n".join(describe_physical(errors)))
        validation = errors and Validation("blocks, before quantisation", errors, errors.mean)
        return model.with_manifest(validation=validation)

    def _within_budget(self, data: bytes) -> Model:
        if len(data) + _STAMP_BYTES > self.max_bytes:
            raise SettingsError(
                f"the model takes {len(data) / 1e6:.3g} MB at least; "
                "raise --max-size, or keep fewer --receivers"
            )
        return Model(data, "the new model")


def _share_outside(model: Model, frames: list[Frame]) -> float:
    answers = Locator(model, tracking=False, watching=False).locate(frames)
    return (
        float(np.mean([(getattr(each.message, "outside", 1) or 0) > 0.5 for each in answers]))
        if frames
        else 0.0
    )
