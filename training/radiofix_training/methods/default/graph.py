"""Folds the weighted evidence into one graph that survives int8."""

import keras
import numpy as np

from radiofix_edge.model.features import Array
from radiofix_training.methods.layers import dense, levelled

# The nats of a frame's cosine with the likest exemplar are LIKENESS * sigmoid(STEEPNESS * (cosine - 1)).
LIKENESS, STEEPNESS = 7.0, 6.0


def assemble(
    kernel: Array, bias: Array, exemplars: Array | None, share: float, examples: Array
) -> keras.Model:
    """The exemplars read the first inputs, and the kernel the last. `share` is the exemplars' weight."""
    inputs = keras.Input(examples.shape[1:])
    own = inputs if len(kernel) == inputs.shape[1] else inputs[:, -len(kernel) :]
    scores = dense(own, *levelled(kernel, bias, examples[:, -len(kernel) :]))
    if exemplars is None:
        return keras.Model(inputs, scores)
    count, receivers, anchors = exemplars.shape
    bends = dense(
        inputs[:, :receivers],
        STEEPNESS * np.hstack(list(exemplars)),
        np.full(count * anchors, -STEEPNESS, np.float32),
        None,
    )
    likest = keras.ops.max_pool(keras.ops.reshape(bends, (-1, count, 1, anchors)), (count, 1))
    likeness = keras.ops.sigmoid(keras.ops.reshape(likest, (-1, anchors)))
    return keras.Model(inputs, scores + likeness * (share * LIKENESS))
