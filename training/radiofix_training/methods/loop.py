"""The one training loop, and the shape of a method."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import keras
import tensorflow as tf

from radiofix_edge.model import Tables
from radiofix_edge.model.features import Array
from radiofix_edge.model.manifest import Manifest
from radiofix_training.data.dataset import Dataset
from radiofix_training.progress import Progress

ROUND = 100  # steps


class Candidate(NamedTuple):
    """A fitted float network, with all that its model file needs but the calibration."""

    network: keras.Model
    examples: Array  # inputs that span the range of every activation
    manifest: Manifest
    tables: Tables
    last_step: keras.Model | None = None  # follows `network`, and stays float

    def in_float(self, features: Array) -> Array:
        outputs: Array = self.network.predict_on_batch(features)
        return self.last_step.predict_on_batch(outputs) if self.last_step else outputs


class Method(Protocol):
    def __call__(self, dataset: Dataset, progress: Progress) -> tuple[list[Candidate], Candidate]:
        """A model for each fold, which has not seen its held-out frames, and the one to ship."""


def fit_network(
    network: keras.Model,
    optimizer: keras.optimizers.Optimizer,
    loss: Any,
    batches: Iterator[tuple[Array, Array]] | tf.data.Dataset,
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
