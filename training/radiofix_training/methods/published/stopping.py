"""Early stopping, and the schedule that it found."""

import math
from collections.abc import Callable

import keras

_PATIENCE = 5  # rounds without a gain, at which the learning rate is halved
_HALVINGS = 4
_GAIN = 0.995  # of the best error so far


class Stopper(keras.callbacks.Callback):  # type: ignore[misc]
    """Halves the learning rate whenever the validation error stalls, and ends with the best weights."""

    def __init__(self, error: Callable[[], float]) -> None:
        super().__init__()
        self.schedule: list[float] = []  # the learning rate of each round, up to the best
        self._error = error
        self._rates: list[float] = []
        self._best, self._weights = math.inf, None
        self._stalls = self._halvings = 0

    def on_epoch_end(self, epoch: int, logs: object = None) -> None:
        rate = float(self.model.optimizer.learning_rate)
        self._rates.append(rate)
        error = self._error()
        self._stalls = 0 if error < _GAIN * self._best else self._stalls + 1
        if error < self._best:
            self._best, self._weights, self.schedule = error, self.model.get_weights(), self._rates[:]
        if self._stalls >= _PATIENCE:
            self._stalls, self._halvings = 0, self._halvings + 1
            self.model.optimizer.learning_rate = rate / 2
            self.model.stop_training = self._halvings >= _HALVINGS

    def on_train_end(self, logs: object = None) -> None:
        if self._weights:
            self.model.set_weights(self._weights)
