"""Fits a published method: with early stopping on the first fold, then by the same schedule on the rest."""

from collections.abc import Iterator

import keras
import numpy as np
import tensorflow as tf
from msgspec.structs import replace
from scipy.optimize import minimize

from radiofix_edge.errors import SettingsError
from radiofix_edge.model import Tables
from radiofix_edge.model.features import Array, Features, Indices
from radiofix_edge.model.manifest import Manifest
from radiofix_training.data.dataset import Dataset
from radiofix_training.data.splits import Fold
from radiofix_training.methods.candidate import Candidate
from radiofix_training.methods.published.loop import ROUND, fit_network
from radiofix_training.methods.published.network import PointNetwork
from radiofix_training.methods.published.stopping import Stopper
from radiofix_training.methods.published.windows import Windows, choose_window
from radiofix_training.progress import Progress, share_of
from radiofix_training.radio_map.anchors import cells_of, choose_anchors
from radiofix_training.radio_map.smoothing import MAP_CHANNELS, make_tables, smooth_survey
from radiofix_training.recipe import Recipe

_BATCH = 64
_BUNDLE = 20  # batches made at once, as a call from TensorFlow into Python takes longer than a step
_ROUNDS, _QUICK_ROUNDS = 100, 8  # at most
_JUDGED = 2000  # held-out frames
_EXAMPLES = 2000
_DIVERGED = 1.4  # times the error of always answering the centre
_ANCHORS = 400  # they only serve to tell a strange frame, and a device's offset
_OPTIMISERS = {"adam": keras.optimizers.Adam, "nadam": keras.optimizers.Nadam, "sgd": keras.optimizers.SGD}


def fit_published(
    recipe: Recipe, speed: float | None, dataset: Dataset, progress: Progress
) -> Iterator[Candidate]:
    """`recipe` is completed."""
    each = share_of(progress, 1 / (len(dataset.split.folds) + 1))
    first, *others = dataset.split.folds
    fitter = _Fitter(recipe, speed, dataset)
    schedule = fitter.search(first, each)
    yield fitter.candidate(first.fit)
    for rows in [*(fold.fit for fold in others), np.arange(len(dataset.survey))]:
        fitter.repeat(schedule, rows, each)
        yield fitter.candidate(rows)


def fit_shares(misses: Array) -> Array:
    """The weights of the average with the least mean error. `misses` is (members, frames, axes)."""
    even = np.full(len(misses), 1 / len(misses))
    unit = _mean_miss(misses, even) or 1.0
    best = minimize(
        lambda shares: _mean_miss(misses, shares) / unit,
        even,
        bounds=[(0, 1)] * len(even),
        constraints={"type": "eq", "fun": lambda shares: shares.sum() - 1},
    )
    return np.asarray(best.x / best.x.sum(), np.float32)


def _mean_miss(misses: Array, shares: np.ndarray) -> float:
    return float(np.linalg.norm(np.tensordot(shares, misses, 1), axis=1).mean())


class _Fitter:
    """One network is fitted again and again, as tracing another would take longer than the fit."""

    def __init__(self, recipe: Recipe, speed: float | None, dataset: Dataset) -> None:
        self._recipe, self._dataset = recipe, dataset
        window = choose_window(dataset, recipe.memory, speed) if recipe.memory else None
        self._features = Features(replace(dataset.inputs, channels=("level",), window=window))
        self._windows = Windows(dataset, self._features)

        self._low, span = dataset.places.min(axis=0), np.ptp(dataset.places, axis=0)
        varies = span > 0
        self._scaled = (dataset.places - self._low)[:, varies] / span[varies]
        self._unscale = np.diag(span)[varies]
        self._network = self._new_network()
        self._shares = np.ones(1, np.float32)
        self._optimiser = _OPTIMISERS[str(recipe.optimiser)](recipe.learning_rate)
        self._optimiser.build(self._network.members.trainable_variables)
        self._variables = [*self._network.members.weights, *self._optimiser.variables]
        self._start = [variable.numpy() for variable in self._variables]

    def search(self, fold: Fold, progress: Progress) -> list[float]:
        """Gives the learning rate of each round that was worth it."""
        dataset, network = self._dataset, self._network
        held = dataset.rng().permutation(self._windows.windows(fold.held))[:_JUDGED]
        inputs, truth = self._windows.inputs(held), dataset.places[held[:, -1]]

        def misses() -> Array:
            scaled = network.members.predict_on_batch(inputs).reshape(len(held), network.count, -1)
            return dataset.in_space(scaled.swapaxes(0, 1) @ self._unscale + self._low - truth)

        stopper = Stopper(lambda: float(np.linalg.norm(misses(), axis=2).mean()))
        self._fit(fold.fit, _QUICK_ROUNDS if dataset.quick else _ROUNDS, stopper, progress)
        blind = dataset.in_space(dataset.places[fold.fit].mean(axis=0) - truth)
        if np.linalg.norm(misses(), axis=2).mean() > _DIVERGED * np.linalg.norm(blind, axis=1).mean():
            raise self._divergence()
        if network.count > 1:
            self._shares = fit_shares(misses())
        return stopper.schedule

    def repeat(self, schedule: list[float], rows: Indices, progress: Progress) -> None:
        for variable, value in zip(self._variables, self._start, strict=True):
            variable.assign(value)
        rates = keras.callbacks.LearningRateScheduler(lambda number, _: schedule[number])
        self._fit(rows, len(schedule), rates, progress)

    def candidate(self, rows: Indices) -> Candidate:
        dataset, copy = self._dataset, self._new_network()
        copy.members.set_weights(self._network.members.get_weights())
        body, last_step = copy.halves(self._shares, self._unscale, self._low)
        manifest = Manifest(
            method=self._recipe.method,
            site=dataset.survey.site,
            inputs=self._features.inputs,
            centre=dataset.centre,
            output="point",
            softness=dataset.scale,
        )
        return Candidate(body, self._examples(rows), manifest, self._tables(rows), last_step)

    def _new_network(self) -> PointNetwork:
        return PointNetwork(self._recipe, self._features.width, self._scaled.shape[1])

    def _fit(self, rows: Indices, rounds: int, guide: keras.callbacks.Callback, progress: Progress) -> None:
        members, targets = self._network.members, np.tile(self._scaled, self._network.count)
        drawn = self._windows.batches(rows, _BATCH * _BUNDLE, self._dataset.rng(len(rows)))
        shapes = members.input_shape[1:], targets.shape[1:]
        bundles = tf.data.Dataset.from_generator(
            lambda: ((inputs, targets[frames]) for inputs, frames in drawn),
            output_signature=tuple(tf.TensorSpec((_BATCH * _BUNDLE, *shape)) for shape in shapes),
        )
        batches, steps = bundles.rebatch(_BATCH, drop_remainder=True), rounds * ROUND
        fit_network(members, self._optimiser, _half_squared_error, batches, steps, progress, [guide])
        self._check_alive(rows)

    def _check_alive(self, rows: Indices) -> None:
        if not self._network.is_alive(self._examples(rows)):
            raise self._divergence()

    def _divergence(self) -> SettingsError:
        return SettingsError(f"training diverged at --learning-rate {self._recipe.learning_rate:g}; lower it")

    def _examples(self, rows: Indices) -> Array:
        return next(self._windows.batches(rows, _EXAMPLES, self._dataset.rng()))[0]

    def _tables(self, rows: Indices) -> Tables:
        dataset = self._dataset
        features = Features(replace(dataset.inputs, channels=MAP_CHANNELS))
        cells = cells_of(dataset, rows)
        anchors = choose_anchors(dataset, cells, _ANCHORS)
        layers = smooth_survey(dataset, features, dataset.links.take(rows), cells, anchors)
        return make_tables(features, anchors, layers)


def _half_squared_error(truth: keras.KerasTensor, answer: keras.KerasTensor) -> keras.KerasTensor:
    return keras.ops.sum(keras.ops.square(answer - truth), axis=1) / 2
