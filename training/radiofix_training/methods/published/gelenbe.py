"""Gelenbe's random neural network: neurons that fire excitatory and inhibitory spikes at each other.

A layer's signals are two tensors: the rates at which excitatory and inhibitory spikes arrive. Every variable
is about 1 and has a fixed unit, so that one learning rate suits them all.
"""

import keras
from keras import KerasTensor, ops

# Hidden neurons start with firing rates far under the spikes that reach them. About half are then at the
# limit q = 1, which is the only sharp bend in the model; without it, training ends at a linear fit.
_SLOW = 0.003
_OUTSIDE = 0.1
_LEAST_RATE = 1e-6  # spares a division by zero when all of a neuron's weights have fallen to zero


class _Neurons(keras.layers.Layer):  # type: ignore[misc]
    def _non_negative(self, shape: tuple[int, ...], name: str, start: float | None = None) -> keras.Variable:
        def few_strong(shape: tuple[int, ...], dtype: str) -> KerasTensor:
            return keras.initializers.RandomUniform(0, 1)(shape, dtype) ** 3

        initializer = few_strong if start is None else keras.initializers.Constant(start)
        return self.add_weight(shape, initializer, constraint=keras.constraints.NonNeg(), name=name)


class InputNeurons(_Neurons):
    """The scaled levels are their outside excitation, and nothing inhibits them."""

    def __init__(self, neurons: int, targets: int) -> None:
        super().__init__()
        self.excitatory = self._non_negative((neurons, targets), "excitatory")
        self.inhibitory = self._non_negative((neurons, targets), "inhibitory")

    def call(self, levels: KerasTensor) -> list[KerasTensor]:
        rates = ops.maximum(ops.sum(self.excitatory + self.inhibitory, axis=1), _LEAST_RATE)
        # q times the rate is the lesser of level and rate. That needs no division, which int8 lacks.
        spikes = ops.minimum(levels, ops.minimum(rates, 2.0))  # no level reaches 2; int8 needs a short range
        return [ops.matmul(spikes, links / rates[:, None]) for links in (self.excitatory, self.inhibitory)]


class LaterNeurons(_Neurons):
    """The hidden neurons, and the output neurons, which have no links and so a firing rate of their own."""

    def __init__(self, neurons: int, outputs: int) -> None:
        super().__init__()
        self.outside = self._non_negative((2, neurons), "outside", 0.1)
        self.excitatory = self._non_negative((neurons, outputs), "excitatory")
        self.inhibitory = self._non_negative((neurons, outputs), "inhibitory")
        self.output_rates = self._non_negative((outputs,), "output_rates", 1.0)

    def parameters(self) -> list[KerasTensor]:
        """In spikes: outside excitation and inhibition, both kinds of link, and the outputs' rates."""
        links = [self.excitatory * _SLOW, self.inhibitory * (2 * _SLOW)]  # for outputs near 1/2 at first
        return [*ops.unstack(self.outside * _OUTSIDE), *links, self.output_rates * _SLOW]

    def call(self, excitation: KerasTensor, inhibition: KerasTensor) -> KerasTensor:
        excited, inhibited, excitatory, inhibitory, output_rates = self.parameters()
        rates = ops.sum(excitatory + inhibitory, axis=1)
        hidden = _activity(excitation + excited, inhibition + inhibited, rates)
        return _activity(ops.matmul(hidden, excitatory), ops.matmul(hidden, inhibitory), output_rates)


def _activity(excitation: KerasTensor, inhibition: KerasTensor, rates: KerasTensor) -> KerasTensor:
    """q, the chance that a neuron is excited."""
    return ops.minimum(excitation / (ops.maximum(rates, _LEAST_RATE) + inhibition), 1.0)
