"""Weighs the sources of evidence so that their joint posterior is best on held-out frames."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from radiofix_edge.model.features import Array, Indices
from radiofix_edge.site import Floats

_DRAWN = 64  # anchors for each frame
_NEAR_TRUTH, _ANYWHERE = 0.3, 0.03  # how much of the draw goes there, beside the likely anchors
_EVALUATIONS = 50
_CAUTION = 8.0  # places' worth of pull towards the usual weights
_LEAST_SIZE = 0.8  # nats; a source that hardly varies must not get a huge weight for its noise
_STRENGTHS = (0.3, 0.5, 0.7, 1.0, 1.4, 2.0, 3.0)  # of the usual weights together
_UNLIKELY = -30.0  # nats under the best; denormal numbers are slow


class Sample(NamedTuple):
    """Held-out frames, each with a draw of the anchors that stands for all. Distances are in scales."""

    scores: Array  # (sources, frames, drawn)
    log_counts: Array  # (frames, drawn): how many anchors each stands for
    misses: Array  # (frames, drawn): from each to the truth
    between: Array  # (frames, drawn, drawn)
    weights: Array  # (frames,)
    places: float  # how many unrelated frames they are worth


def draw_anchors(scores: Array, misses: Array, rng: np.random.Generator) -> tuple[Indices, Array]:
    """Priority sampling, by rough scores. Also gives `Sample.log_counts`."""
    near = (1 + misses**2) ** -2
    appeal = softmax(scores, axis=1) + _NEAR_TRUTH * near / near.sum(axis=1, keepdims=True)
    appeal += _ANYWHERE / misses.shape[1]
    # Empty places in the draw, where there are too few anchors, stand for nothing.
    appeal = np.pad(appeal, ((0, 0), (0, max(_DRAWN + 1 - misses.shape[1], 0))), constant_values=1e-20)
    priorities = appeal / rng.uniform(1e-9, 1, appeal.shape)
    best = np.argpartition(-priorities, _DRAWN, axis=1)
    bar, drawn = np.take_along_axis(priorities, best[:, _DRAWN, None], axis=1), best[:, :_DRAWN]
    log_counts = np.log(np.maximum(bar / np.take_along_axis(appeal, drawn, axis=1), 1))
    is_empty = drawn >= misses.shape[1]
    return np.where(is_empty, 0, drawn), np.where(is_empty, -1e6, log_counts).astype(np.float32)


def fit_weights(samples: Sequence[Sample], usual: Floats) -> Floats:
    """Non-negative weights with the least energy score, held back by how little the samples tell.

    That score is the expected miss less half the posterior's own spread. It is least for the true
    posterior, and unlike the likelihood it counts in metres, as users do.
    """
    total, caution = (
        sum(float(each.weights.sum()) for each in samples),
        _CAUTION / sum(s.places for s in samples),
    )

    def energy(weights: Floats) -> tuple[float, Floats]:
        value, slope = 0.0, np.zeros(len(weights))
        for sample in samples:
            posterior = _posterior(sample, weights)
            spread = (sample.between @ posterior[:, :, None])[:, :, 0]
            value += float(sample.weights @ np.einsum("fa,fa->f", posterior, sample.misses - spread / 2))
            pull = sample.misses - spread
            pull -= np.einsum("fa,fa->f", posterior, pull)[:, None]
            pull *= posterior * sample.weights[:, None]
            slope += sample.scores.reshape(len(weights), -1) @ pull.ravel()
        return value / total, slope / total

    start = usual * min(_STRENGTHS, key=lambda each: energy(usual * each)[0] + caution * np.log(each) ** 2)
    units = _sizes(samples, start)

    def cost(scaled: Floats) -> tuple[float, Floats]:
        (value, slope), away = energy(scaled / units), scaled - start * units
        return value + caution * float(away @ away) / 2, slope / units + caution * away

    options = {"maxfun": _EVALUATIONS, "ftol": 1e-6}
    return np.asarray(
        minimize(cost, start * units, jac=True, bounds=[(0, None)] * len(start), options=options).x / units
    )


def _posterior(sample: Sample, weights: Floats) -> Array:
    scores = np.tensordot(weights.astype(np.float32), sample.scores, 1) + sample.log_counts
    scores -= scores.max(axis=1, keepdims=True)
    posterior = np.exp(np.maximum(scores, _UNLIKELY, out=scores), out=scores)
    return np.asarray(posterior / posterior.sum(axis=1, keepdims=True))


def _sizes(samples: Sequence[Sample], weights: Floats) -> Floats:
    """How much each source varies among the likely anchors. In these units all are equally steep."""
    variances = np.zeros(len(weights))
    for sample in samples:
        posterior = _posterior(sample, weights)
        for source, scores in enumerate(sample.scores):
            centred = scores - np.einsum("fa,fa->f", posterior, scores)[:, None]
            variances[source] += np.einsum("fa,fa,fa->f", posterior, centred, centred).mean() / len(samples)
    return np.asarray(np.sqrt(variances) + _LEAST_SIZE)
