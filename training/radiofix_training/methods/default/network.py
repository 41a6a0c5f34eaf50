"""A small network that scores the anchors."""

from collections.abc import Iterator

import keras
import numpy as np
import tensorflow as tf
from scipy.spatial.distance import cdist

from radiofix_edge.model.features import Array, Features
from radiofix_training.data.dataset import Dataset
from radiofix_training.data.disturbance import disturb
from radiofix_training.methods.default.blending import Blender
from radiofix_training.methods.loop import fit_network
from radiofix_training.progress import Progress

HIDDEN = 256
_BATCH = 256
_STEPS, _QUICK_STEPS, _LEAST_STEPS = 1200, 300, 400
_MAX_PASSES = 150  # over a small survey
_MAX_WORK = 760_000_000  # weights times steps, which bounds the time for a site with many receivers
_LEARNING_RATE, _WEIGHT_DECAY = 4e-3, 0.05
_LABEL_WIDTH = 0.4  # scales


def fit_scorer(
    dataset: Dataset,
    features: Features,
    blender: Blender,
    anchors: Array,
    rng: np.random.Generator,
    progress: Progress,
) -> keras.Sequential:
    """Three dense layers, of which the last gives a score per anchor."""

    def dense(units: int, activation: str | None) -> keras.layers.Dense:
        start = keras.initializers.GlorotUniform(int(rng.integers(2**31)))
        return keras.layers.Dense(units, activation, kernel_initializer=start)

    hidden = [dense(HIDDEN, "relu"), dense(HIDDEN, "relu")]
    network = keras.Sequential([keras.Input((features.width,)), *hidden, dense(len(anchors), None)])
    useful = min(_MAX_PASSES * len(dataset.survey) // _BATCH, _MAX_WORK // network.count_params(), _STEPS)
    steps = _QUICK_STEPS if dataset.quick else round(max(useful, _LEAST_STEPS), -2)
    rate = keras.optimizers.schedules.CosineDecay(
        _LEARNING_RATE / 20, steps - steps // 20, warmup_target=_LEARNING_RATE, warmup_steps=steps // 20
    )
    optimizer = keras.optimizers.AdamW(rate, weight_decay=_WEIGHT_DECAY, beta_2=0.99)
    loss = tf.nn.softmax_cross_entropy_with_logits
    fit_network(network, optimizer, loss, _batches(dataset, features, blender, anchors, rng), steps, progress)
    return network


def _batches(
    dataset: Dataset, features: Features, blender: Blender, anchors: Array, rng: np.random.Generator
) -> Iterator[tuple[Array, Array]]:
    width = np.float32(_LABEL_WIDTH * dataset.scale)
    targets = dataset.in_space(anchors) / width
    while True:
        links, places = blender.draw(_BATCH, rng)
        labels = cdist(dataset.in_space(places) / width, targets, "sqeuclidean").astype(np.float32)
        labels -= labels.min(axis=1, keepdims=True)
        labels = np.exp(np.minimum(labels, 60, out=labels) / -2, out=labels)  # denormal numbers are slow
        labels /= labels.sum(axis=1, keepdims=True)
        yield features(disturb(links, 2 * rng.random(_BATCH, np.float32), rng)), labels
