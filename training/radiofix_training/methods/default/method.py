"""Fits the default estimator: once without each fold, to weigh its evidence, and once on everything."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial.distance import cdist

from radiofix_training.data.dataset import Dataset
from radiofix_training.data.disturbance import age, disturb
from radiofix_training.data.splits import Fold
from radiofix_training.methods.candidate import Candidate
from radiofix_training.methods.default.estimator import Estimator
from radiofix_training.methods.default.layout import choose_layout
from radiofix_training.methods.default.stacking import Sample, draw_anchors, fit_weights
from radiofix_training.methods.default.usual import Source, usual_weight
from radiofix_training.progress import Progress, share_of

_SCORED_FRAMES, _QUICK_SCORED_FRAMES = 5000, 1000  # over all folds
_REPEATS = 3  # at most, of a small survey's frames, each time with other disturbances
_DISTURBED = 0.1  # the share of held-out frames, so that the weights do not count on a perfect day
_LOWERED = 0.25  # the share of the other LoRa frames that are sent at less power
# The share that is aged, by the site's receivers. Where there are hundreds, they are other people's.
_AGED = (40, 200), (0.05, 0.35)
_OFF_THE_ROAD = 0.05  # the weight of a frame far from all others
_ROUGHNESS = 0.7  # of the usual weights, for drawing anchors


def fit_default(dataset: Dataset, progress: Progress, room: float) -> Iterator[Candidate]:
    """Its weights and tables take about `room` bytes at most."""
    folds, layout = dataset.split.folds, choose_layout(dataset, room)
    step, estimators, samples = share_of(progress, 1 / (2 * len(folds) + 2)), [], []
    for number, fold in enumerate(folds):
        estimators.append(Estimator(dataset, layout, fold.fit))
        sources, sample = _sample(dataset, estimators[-1], fold, dataset.rng(number))
        samples.append(sample)
        step(1)
    usual = np.array([_usual(dataset, source) for source in sources])
    # Each fold takes the weights from the other half of the folds, so its own frames stay unseen.
    *halves, whole = (
        dict(zip(sources, (fit_weights(some, usual) if some else usual).tolist(), strict=True))
        for some in (samples[1::2], samples[::2], samples)
    )
    del samples, sample
    for number in range(len(folds)):
        step(1)
        yield estimators.pop(0).candidate(halves[number % 2])
    step(2)
    yield Estimator(dataset, layout, np.arange(len(dataset.survey))).candidate(whole)


def _usual(dataset: Dataset, source: Source) -> float:
    return usual_weight(source, len(dataset.links.frame) / dataset.links.frames)


def _sample(
    dataset: Dataset, estimator: Estimator, fold: Fold, rng: np.random.Generator
) -> tuple[list[Source], Sample]:
    most = (_QUICK_SCORED_FRAMES if dataset.quick else _SCORED_FRAMES) // len(dataset.split.folds)
    held = np.concatenate([fold.held, fold.off_the_road])
    places = len(np.unique(np.floor(dataset.in_scales(dataset.places[held])), axis=0))
    rows = np.tile(rng.permutation(held), min(max(most // len(held), 1), _REPEATS))[:most]
    strength = np.where(rng.random(len(rows)) < _DISTURBED, np.float32(1.5), np.float32(0))
    links = disturb(dataset.links.take(rows), strength, rng, _LOWERED)
    links = age(links, rng.random(len(rows)) < np.interp(len(dataset.inputs.receivers), *_AGED), rng)

    anchors = dataset.in_scales(estimator.anchors)
    misses = cdist(dataset.in_scales(dataset.places[rows]), anchors).astype(np.float32)
    rough = np.zeros_like(misses)
    for source, scores in estimator.scores(links, lambda source: _usual(dataset, source) > 0):
        rough += np.float32(_ROUGHNESS * _usual(dataset, source)) * scores
    drawn, log_counts = draw_anchors(rough, misses, rng)
    found = {source: np.take_along_axis(scores, drawn, 1) for source, scores in estimator.scores(links)}
    table = np.stack(list(found.values()))
    table -= table[:, :, :1]  # float32 keeps only differences well
    between = cdist(anchors, anchors).astype(np.float32)[drawn[:, :, None], drawn[:, None]]
    weights = (
        dataset.worth[rows] * np.where(np.isin(rows, fold.held), 1, _OFF_THE_ROAD) * len(held) / len(rows)
    )
    return list(found), Sample(
        table, log_counts, np.take_along_axis(misses, drawn, 1), between, weights.astype(np.float32), places
    )
