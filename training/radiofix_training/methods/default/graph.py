"""Folds the weighted evidence and the networks into one graph that survives int8."""

from collections.abc import Sequence

import keras
import numpy as np

from radiofix_edge.model.features import Array
from radiofix_training.methods.layers import dense, levelled

_HEADROOM = 1.25  # above the largest activation seen


def assemble(
    scorers: Sequence[keras.Sequential],
    scorer_weight: float,
    map_weights: Array,
    map_bias: Array,
    examples: Array,
) -> keras.Model:
    """The scorers read the first inputs and the map the last. One dense layer sums them all."""
    inputs = keras.Input(examples.shape[1:])
    scorer_inputs = inputs[:, : scorers[0].input_shape[1]]
    parts, kernels, bias = [inputs[:, -len(map_weights) :]], [map_weights], map_bias
    for scorer in scorers:
        first, second, last = (layer.get_weights() for layer in scorer.layers)
        hidden = np.maximum(
            np.maximum(examples[:, : len(first[0])] @ first[0] + first[1], 0) @ second[0] + second[1], 0
        )
        # Joined tensors share one int8 range, so each unit is scaled to that of the inputs.
        tops = np.maximum(hidden.max(axis=0), hidden.max() / 4 + 1e-6) * _HEADROOM
        parts.append(dense(dense(scorer_inputs, *first), second[0] / tops, second[1] / tops))
        share = scorer_weight / len(scorers)
        kernels.append(last[0] * tops[:, None] * share)
        bias = bias + last[1] * share
    joined = keras.layers.Concatenate()(parts)
    evidence = keras.Model(inputs, joined)(examples).numpy()
    return keras.Model(inputs, dense(joined, *levelled(np.concatenate(kernels), bias, evidence)))
