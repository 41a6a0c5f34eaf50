"""Fits the default estimator: once without each fold, to weigh its parts, and once on everything."""

import msgspec
import numpy as np
from scipy.spatial.distance import cdist

from radiofix_edge.model.features import Array, Features, Indices
from radiofix_edge.model.manifest import Inputs, Manifest
from radiofix_edge.site import Floats
from radiofix_training.data.dataset import Dataset
from radiofix_training.data.disturbance import disturb
from radiofix_training.data.links import has_snr, multiply, sparse_channel, take_frames
from radiofix_training.methods.default.blending import Blender
from radiofix_training.methods.default.evidence import evidence_of
from radiofix_training.methods.default.graph import assemble
from radiofix_training.methods.default.network import HIDDEN, fit_scorer
from radiofix_training.methods.default.stacking import FoldScores, fit_weights
from radiofix_training.methods.loop import Candidate
from radiofix_training.progress import Progress, share_of
from radiofix_training.radio_map.anchors import choose_anchors, pool
from radiofix_training.radio_map.smoothing import MAP_CHANNELS, make_tables, smooth_survey

_MAX_ANCHORS, _FEW_ANCHORS = 1440, 400
_MAX_BYTES = 11_000_000  # of weights and tables
_BINNED_INPUTS, _KNOTS = 1800, (3, 12)  # the inputs to spend on levels, and the knots a receiver may get
_MANY_RECEIVERS = 1000  # beyond which a second network costs too much time and room
_SCORED_FRAMES, _QUICK_SCORED_FRAMES = 3200, 600  # over all folds
_DISTURBED = 0.25  # the share of held-out frames, so that the weights do not count on a perfect day
_EXAMPLES, _EXPORTED_EXAMPLES = 3000, 400


def fit_default(dataset: Dataset, progress: Progress) -> tuple[list[Candidate], Candidate]:
    folds, scorers = dataset.split.folds, _scorer_count(dataset)
    step = share_of(progress, 1 / (len(folds) + scorers + 1))
    fold_models = [_Estimator(dataset, fold.fit, number, 1, step) for number, fold in enumerate(folds)]
    frames = (_QUICK_SCORED_FRAMES if dataset.quick else _SCORED_FRAMES) // len(folds)
    scores = [
        fold_model.scores(fold.held, frames) for fold_model, fold in zip(fold_models, folds, strict=True)
    ]
    # Each fold takes the weights from the other half of the folds, so its own frames stay unseen.
    halves = [fit_weights(half) for half in (scores[1::2], scores[::2]) if half]
    weights = fit_weights(scores, np.mean(halves, axis=0)) if len(halves) > 1 else halves[0]
    del scores
    candidates = [fold_models.pop(0).candidate(halves[number % len(halves)]) for number in range(len(folds))]
    step(1)
    whole = _Estimator(dataset, np.arange(len(dataset.survey)), len(folds), scorers, step)
    return candidates, whole.candidate(weights)


def _scorer_count(dataset: Dataset) -> int:
    """In the shipped model."""
    return 1 if dataset.quick or len(dataset.inputs.receivers) > _MANY_RECEIVERS else 2


def _choose_channels(dataset: Dataset) -> Inputs:
    """The scorers' channels come first and the map's last; both read "relative"."""
    uses_snr = has_snr(dataset.links)
    factors = dataset.links.spreading_factor
    channels = ["heard", "level"] + ["snr"] * int(uses_snr)
    channels += ["spreading"] * (len(np.unique(factors[~np.isnan(factors)])) > 1)
    channels += [*MAP_CHANNELS] + ["power_bins", "bare_bins"] * int(uses_snr)
    knots = int(np.clip(_BINNED_INPUTS // (len(dataset.inputs.receivers) * (1 + 2 * uses_snr)), *_KNOTS))
    return msgspec.structs.replace(dataset.inputs, channels=tuple(channels), knots=knots)


class _Estimator:
    """The radio map and the scorers, fitted to some of the survey's frames."""

    def __init__(
        self, dataset: Dataset, rows: Indices, number: int, scorers: int, progress: Progress
    ) -> None:
        self._dataset, self._rng = dataset, dataset.rng(number)
        self._features = features = Features(_choose_channels(dataset))
        channels = features.inputs.channels
        own_channels = channels[: channels.index("relative") + 1]
        self._scorer_features = Features(msgspec.structs.replace(features.inputs, channels=own_channels))
        self._map_start = features.blocks["relative"].start

        links, places = take_frames(dataset.links, rows), dataset.places[rows]
        cells = pool(places, dataset.scale)
        self._anchors = choose_anchors(dataset, cells, self._affordable_anchors())
        self._layers = smooth_survey(dataset, features, links, cells, self._anchors)
        self._blender = Blender(dataset, links, places, cells)
        self._scorers = [
            fit_scorer(dataset, self._scorer_features, self._blender, self._anchors, rng, progress)
            for rng in self._rng.spawn(scorers)
        ]

    def scores(self, held: Indices, most: int) -> FoldScores:
        dataset, features, rng = self._dataset, self._features, self._rng
        cells = pool(dataset.places[held], dataset.scale)
        # A parked vehicle's frames are all alike, so fewer of them are drawn and each counts for more.
        appeal = cells.counts[cells.of_frame] ** -0.5
        chances = np.minimum(appeal * most / appeal.sum(), 1) if len(held) > most else np.ones(len(held))
        drawn = rng.random(len(held)) < chances
        strength = np.where(rng.random(drawn.sum()) < _DISTURBED, np.float32(1.5), np.float32(0))
        links = disturb(take_frames(dataset.links, held[drawn]), strength, rng)

        rows = {name: sparse_channel(features, links, name) for name in features.blocks}
        nothing = np.zeros((links.frames, len(self._anchors)), np.float32)
        scores = [
            sum((multiply(rows[channel], block) for channel, block in weights.items()), nothing) + bias
            for weights, bias in evidence_of(features, self._layers)
        ]
        scores.append(self._scorers[0](self._scorer_features(links)).numpy())
        truth, anchors = (
            dataset.in_space(each) / dataset.scale for each in (dataset.places[held[drawn]], self._anchors)
        )
        tables = np.stack(scores), cdist(truth, anchors), cdist(anchors, anchors), 1 / chances[drawn]
        return FoldScores(*(np.asarray(table, np.float32) for table in tables))

    def candidate(self, weights: Floats) -> Candidate:
        dataset, features = self._dataset, self._features
        kernel = np.zeros((features.width, len(self._anchors)), np.float32)
        bias = np.zeros(len(self._anchors), np.float32)
        for weight, evidence in zip(weights.tolist(), evidence_of(features, self._layers), strict=False):
            for channel, block in evidence.weights.items():
                kernel[features.blocks[channel]] += weight * block
            bias += weight * evidence.bias
        examples = self._examples()
        network = assemble(self._scorers, weights[-1], kernel[self._map_start :], bias, examples)
        highest = np.argsort(network.predict_on_batch(examples).max(axis=1))[-10:]
        examples = np.concatenate([examples[:_EXPORTED_EXAMPLES], examples[highest]])
        manifest = Manifest(
            method="default", site=dataset.survey.site, inputs=features.inputs, centre=dataset.centre
        )
        return Candidate(network, examples, manifest, make_tables(features, self._anchors, self._layers))

    def _examples(self) -> Array:
        links, _ = self._blender.draw(_EXAMPLES, self._rng)
        return self._features(disturb(links, 4 * self._rng.random(_EXAMPLES, np.float32) ** 2, self._rng))

    def _affordable_anchors(self) -> int:
        hidden = _scorer_count(self._dataset) * HIDDEN
        scorers = hidden * (self._scorer_features.width + HIDDEN)
        each = self._features.width - self._map_start + hidden + len(self._features.low) // 2
        useful = 0 if self._dataset.quick else min(len(self._dataset.survey) // 2, _MAX_ANCHORS)
        return min((_MAX_BYTES - scorers) // each, max(useful, _FEW_ANCHORS))
