"""The three recurrent cells, unrolled from a state of zeros.

Keras's own build that state at run time and multiply it, which costs time and blurs the quantised graph.
"""

import keras
from keras import KerasTensor, layers, ops


def last_state(kind: str, frames: list[KerasTensor], units: int, activation: str) -> KerasTensor:
    """The hidden state after the frames, of which the oldest is first."""
    cell = {"rnn": _simple, "lstm": _lstm, "gru": _gru}[kind]
    return cell(frames, units, keras.activations.get(activation))


class _Gate:
    """W x + V h + b"""

    def __init__(self, units: int, name: str, bias: float = 0.0) -> None:
        unique = keras.backend.get_uid(name)
        start = keras.initializers.Constant(bias)
        self._of_input = layers.Dense(units, bias_initializer=start, name=f"{name}_w_{unique}")
        self._of_state = layers.Dense(
            units, use_bias=False, kernel_initializer="orthogonal", name=f"{name}_v_{unique}"
        )

    def __call__(self, frame: KerasTensor, state: KerasTensor | None) -> KerasTensor:
        return self._of_input(frame) if state is None else self._of_input(frame) + self._of_state(state)


def _simple(frames: list[KerasTensor], units: int, activation: keras.Function) -> KerasTensor:
    new, state = _Gate(units, "new"), None
    for frame in frames:
        state = activation(new(frame, state))
    return state


def _gru(frames: list[KerasTensor], units: int, activation: keras.Function) -> KerasTensor:
    reset, update, new = (_Gate(units, name) for name in ("reset", "update", "new"))
    state = ops.sigmoid(update(frames[0], None)) * activation(new(frames[0], None))
    for frame in frames[1:]:
        candidate = activation(new(frame, ops.sigmoid(reset(frame, state)) * state))
        state = state + ops.sigmoid(update(frame, state)) * (candidate - state)
    return state


def _lstm(frames: list[KerasTensor], units: int, activation: keras.Function) -> KerasTensor:
    admit, show, new = (_Gate(units, name) for name in ("admit", "show", "new"))
    keep = _Gate(units, "keep", bias=1.0)
    state = memory = None
    for frame in frames:
        added = ops.sigmoid(admit(frame, state)) * activation(new(frame, state))
        memory = added if memory is None else ops.sigmoid(keep(frame, state)) * memory + added
        state = ops.sigmoid(show(frame, state)) * activation(memory)
    return state
