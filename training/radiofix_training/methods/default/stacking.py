"""Weighs the sources of evidence so that their joint posterior is best on held-out frames."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from radiofix_edge.model.features import Array
from radiofix_edge.site import Floats

_EVALUATIONS = 25
_START = 0.7  # the networks' weight, which is last
_CAUTION = 6.0  # frames' worth of pull towards the start, which steadies a small survey
_UNLIKELY = -30.0  # nats under the best; denormal numbers are slow


class FoldScores(NamedTuple):
    """One fold's held-out frames. Distances are in scales."""

    scores: Array  # (sources, frames, anchors)
    misses: Array  # (frames, anchors): from each anchor to the truth
    between: Array  # (anchors, anchors)
    weights: Array  # (frames,)


def fit_weights(folds: Sequence[FoldScores], guess: Floats | None = None) -> Floats:
    """Non-negative weights with the least energy score.

    That score is the expected miss less half the posterior's own spread. It is least for the true
    posterior, and unlike the likelihood it counts in metres, as users do.

    The result lies halfway to the best weights without the networks. They learn the survey's own phones
    and day, which held-out frames share and live ones do not.
    """
    start = np.zeros(len(folds[0].scores))
    start[-1] = _START
    units = _sizes(folds, start)
    total = sum(float(fold.weights.sum()) for fold in folds)
    caution = _CAUTION / sum(len(fold.weights) for fold in folds)

    def cost(scaled: Floats) -> tuple[float, Floats]:
        away = scaled - start * units
        value, slope = caution * float(away @ away) / 2, caution * away
        for fold in folds:
            posterior = _posterior(fold, scaled / units)
            spread = posterior @ fold.between
            value += float(fold.weights @ np.einsum("fa,fa->f", posterior, fold.misses - spread / 2)) / total
            pull = fold.misses - spread
            pull -= np.einsum("fa,fa->f", posterior, pull)[:, None]
            pull *= posterior * fold.weights[:, None]
            slope += fold.scores.reshape(len(start), -1) @ pull.ravel() / (total * units)
        return value, slope

    first = start if guess is None else guess

    def best(scaled: Floats, most_for_networks: float | None) -> Floats:
        bounds = [(0, None)] * (len(start) - 1) + [(0, most_for_networks)]
        options = {"maxfun": _EVALUATIONS, "ftol": 1e-5}
        return np.asarray(minimize(cost, scaled, jac=True, bounds=bounds, options=options).x)

    together = best(first * units, None)
    return (together + best(together, 0)) / (2 * units)


def _posterior(fold: FoldScores, weights: Floats) -> Array:
    scores = np.tensordot(weights.astype(np.float32), fold.scores, 1)
    scores -= scores.max(axis=1, keepdims=True)
    posterior = np.exp(np.maximum(scores, _UNLIKELY, out=scores), out=scores)
    return np.asarray(posterior / posterior.sum(axis=1, keepdims=True))


def _sizes(folds: Sequence[FoldScores], start: Floats) -> Floats:
    """How much each source varies among the likely anchors. In these units all are equally steep."""
    variances = np.zeros(len(start))
    for fold in folds:
        posterior = _posterior(fold, start)
        for source, scores in enumerate(fold.scores):
            centred = scores - np.einsum("fa,fa->f", posterior, scores)[:, None]
            variances[source] += np.einsum("fa,fa,fa->f", posterior, centred, centred).mean() / len(folds)
    return np.asarray(np.sqrt(variances) + 1e-3)
