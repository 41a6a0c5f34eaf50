"""Trains and scores one contender after another on the same frames."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import msgspec
import numpy as np

from radiofix_edge.errors import InputError
from radiofix_edge.frame import Frame, Truth
from radiofix_edge.locator import Locator
from radiofix_edge.model import Model
from radiofix_edge.scoring import true_points
from radiofix_edge.site import Floats, great_circle
from radiofix_training.data.dataset import Dataset
from radiofix_training.data.survey import Survey
from radiofix_training.evaluation.baselines import Knn, centre_of, centroids
from radiofix_training.evaluation.compare.results import CENTRE, CENTROID, Result
from radiofix_training.evaluation.scores import Scores, score
from radiofix_training.methods.candidate import Candidate
from radiofix_training.methods.choice import dataset_for, method_for
from radiofix_training.pipeline import before_quantisation, train_model
from radiofix_training.progress import Progress
from radiofix_training.recipe import DEFAULT, Recipe

_TIMED_FRAMES = 50
_TUNING_FRAMES = 500  # held-out ones, on which kNN chooses its k


class Bench:
    def __init__(
        self,
        survey: Survey,
        test: Sequence[Frame],
        seed: int,
        quick: bool,
        speed: float | None = None,
        places: Mapping[str, Truth] | None = None,
    ) -> None:
        """Every frame of `test` has a true position."""
        self._survey, self._test, self._places = survey, test, places
        self._seed, self._quick, self._speed = seed, quick, speed
        self._datasets: dict[tuple[object, ...], Dataset] = {}

    def dataset(self, recipe: Recipe) -> Dataset:
        key = recipe.networks, recipe.receivers, recipe.method == DEFAULT
        if key not in self._datasets:
            self._datasets[key] = dataset_for(
                recipe, self._survey, {}, self._seed, self._quick, lambda _: None, self._places
            )
        return self._datasets[key]

    def peers(self, recipes: Iterable[Recipe]) -> list[Result]:
        """The centre, the centroid if receivers have places, and kNN on each recipe's receivers."""
        results = [Result(Recipe(CENTRE), self._misses(centre_of(self._survey)[None]))]
        points = centroids(self._survey.site, self.dataset(Recipe()).inputs, self._test)
        if not np.isnan(points).all():
            results.append(Result(Recipe(CENTROID), self._misses(points)))
        for choice in dict.fromkeys(Recipe(DEFAULT, each.networks, each.receivers) for each in recipes):
            results += [self._knn(choice, powed) for powed in (False, True)]
        return results

    def train(self, recipe: Recipe, progress: Progress) -> Result:
        """The model that `radiofix train` would write."""
        method, finals = method_for(recipe, self._speed), list[Candidate]()

        def keeping_the_float(dataset: Dataset, progress: Progress) -> Iterator[Candidate]:
            for candidate in method(dataset, progress):
                finals[:] = [candidate]
                yield candidate

        dataset, started = self.dataset(recipe), time.perf_counter()
        model = Model(train_model(dataset, keeping_the_float, self._speed, progress), recipe.method)
        result = self.measure(recipe, model, finals[0], time.perf_counter() - started)
        tracked = self._scores(model, tracking=True)
        return replace(
            result,
            tracked_mean=float(np.nanmean(tracked.errors)),
            coverage68=tracked.coverage(tracked.radius68),
            coverage95=tracked.coverage(tracked.radius95),
        )

    def measure(self, recipe: Recipe, model: Model, candidate: Candidate, seconds: float) -> Result:
        # A model that declined the hard frames would look better than one that tried them.
        model.manifest = msgspec.structs.replace(model.manifest, strangeness_limit=None)
        float_mean = float(np.nanmean(self._scores(before_quantisation(model, candidate)).errors))
        latency = self._latency(Locator(model).locate)
        return Result(recipe, self._scores(model).errors, len(model.data), seconds, latency, float_mean)

    def _knn(self, choice: Recipe, powed: bool) -> Result:
        dataset, started = self.dataset(choice), time.perf_counter()
        survey, fold = dataset.survey, dataset.split.folds[0]
        held = survey.take(dataset.rng().permutation(fold.held)[:_TUNING_FRAMES])
        found = Knn(survey.take(fold.fit), powed).locate(held.frames)
        count = min(found, key=lambda k: np.nansum(np.linalg.norm(found[k] - held.points, axis=1)))
        knn = Knn(survey, powed)
        seconds = time.perf_counter() - started
        errors = self._misses(knn.locate(self._test, [count])[count])
        if np.isnan(errors).all():
            raise InputError(
                "no test frame was heard by a receiver of the survey; check that both are of one site"
            )
        name = f"{count}-NN{' powed' * powed}"
        latency = self._latency(lambda frames: knn.locate(frames, [count]))
        return Result(replace(choice, method=name), errors, knn.size, seconds, latency)

    def _scores(self, model: Model, tracking: bool = False) -> Scores:
        return score(self._survey.site, self._test, Locator(model, tracking=tracking).locate(self._test))

    def _misses(self, points: Floats) -> Floats:
        """By the measure that `score` takes of a model's answers."""
        site = self._survey.site
        truth = true_points(site, [frame.truth for frame in self._test])
        if not site.planar:
            return great_circle(site.to_degrees(points), site.to_degrees(truth))
        return np.asarray(np.linalg.norm(points - np.where(np.isnan(truth), points, truth), axis=1))

    def _latency(self, locate: Callable[[Sequence[Frame]], object]) -> float:
        """The median seconds to answer one frame by itself."""
        seconds = []
        for frame in self._test[:_TIMED_FRAMES]:
            started = time.perf_counter()
            locate([frame])
            seconds.append(time.perf_counter() - started)
        return float(np.median(seconds))
