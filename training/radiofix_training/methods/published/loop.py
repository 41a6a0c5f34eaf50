"""The training loop."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from radiofix_training.progress import Progress

ROUND = 100  # steps


def fit_network(
    network: keras.Model,
    optimizer: keras.optimizers.Optimizer,
    loss: Any,
    batches: tf.data.Dataset,
    steps: int,
    progress: Progress,
    callbacks: Sequence[keras.callbacks.Callback] = (),
) -> None:
    """To the callbacks, which may stop it early, an epoch is a ROUND."""
    rounds = max(steps // ROUND, 1)
    report = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: progress(1 / rounds))
    if getattr(network, "optimizer", None) is not optimizer:  # compiling again would trace again
        network.compile(optimizer, loss, steps_per_execution=ROUND, jit_compile=False)
    history = network.fit(
        batches,
        epochs=rounds,
        steps_per_epoch=ROUND,
        callbacks=[report, *callbacks],
        shuffle=False,
        verbose=0,
    )
    progress(1 - len(history.epoch) / rounds)
