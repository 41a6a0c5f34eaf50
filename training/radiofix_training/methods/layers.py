"""Dense layers with given weights, and scores that survive int8."""

import keras
from scipy import sparse
from sklearn.linear_model import Ridge

from radiofix_edge.model.features import Array

# Nats kept under a usual best score. 14 matter; the rest is for frames that match nowhere well.
_DEPTH = 60.0


def dense(
    inputs: keras.KerasTensor, kernel: Array, bias: Array, activation: str | None = "relu"
) -> keras.KerasTensor:
    layer = keras.layers.Dense(len(bias), activation, kernel_initializer="zeros")
    outputs = layer(inputs)
    layer.set_weights([kernel, bias])
    return outputs


def levelled(kernel: Array, bias: Array, evidence: Array) -> tuple[Array, Array]:
    """The same posterior from scores whose best is always about as high, and whose useless depths are cut.

    Raw scores span hundreds of nats, and int8 has 256 steps.
    """
    kernel = kernel - kernel.mean(axis=1, keepdims=True)
    best = (evidence @ kernel + bias).max(axis=1)
    trend = Ridge(alpha=1.0, solver="lsqr").fit(sparse.csr_array(evidence), best)
    return kernel - trend.coef_[:, None], bias - trend.intercept_ + _DEPTH
