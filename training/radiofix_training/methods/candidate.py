"""The shape of a method, and of what it gives."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import keras

from radiofix_edge.model import Tables
from radiofix_edge.model.features import Array
from radiofix_edge.model.manifest import Manifest
from radiofix_training.data.dataset import Dataset
from radiofix_training.progress import Progress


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
    def __call__(self, dataset: Dataset, progress: Progress) -> Iterator[Candidate]:
        """A model for each fold, which has not seen its held-out frames, and then the one to ship."""
