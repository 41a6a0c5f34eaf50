"""A recipe's network, cut in two where quantisation ends."""

import keras
import numpy as np
from keras import KerasTensor, layers, ops

from radiofix_edge.model.features import Array
from radiofix_training.methods.published.gelenbe import InputNeurons, LaterNeurons
from radiofix_training.methods.published.recurrent import last_state
from radiofix_training.recipe import MEMBERS, RANDOM, Recipe

# Activities are ratios of sums of levels, and change no faster than the levels do. Made to span 0 to 1,
# they stay near the site's centre, so the coordinates are scaled to this much around 1/2.
BAND = 0.2
_SILENT = 1e-6


class PointNetwork:
    """`members` gives every member's scaled coordinates, side by side. No two members share a weight."""

    def __init__(self, recipe: Recipe, width: int, coordinates: int) -> None:
        assert recipe.hidden, "the recipe must be completed"
        kinds = MEMBERS[recipe.method]
        self.count, self._hidden = len(kinds), recipe.hidden
        outputs = [1] * coordinates if recipe.coordinates == "separate" else [coordinates]
        parts = [(kind, size) for kind in kinds for size in outputs]

        inputs = keras.Input((recipe.memory, width) if recipe.memory else (width,))
        frames = ops.unstack(inputs, recipe.memory, axis=1) if recipe.memory else [inputs]
        states = [state for kind, _ in parts for state in _hidden(kind, frames, recipe.hidden, recipe)]
        self._body = keras.Model(inputs, _joined(states))

        received = keras.Input(self._body.output_shape[1:])
        pieces = iter(ops.split(received, len(states), axis=1) if len(states) > 1 else [received])
        answers = []
        for kind, size in parts:
            if kind == RANDOM:
                activities = LaterNeurons(recipe.hidden, size)(next(pieces), next(pieces))
                answers.append((activities - 0.5) / BAND + 0.5)
            else:
                answers.append(layers.Dense(size, "sigmoid")(next(pieces)))
        self._head = keras.Model(received, _joined(answers))
        self.members = keras.Model(inputs, self._head(self._body.output))

    def is_alive(self, examples: Array) -> bool:
        """Too high a learning rate leaves a layer infinite or always zero, which cannot be quantised."""
        states = self._body(examples).numpy().reshape(len(examples), -1, self._hidden)
        finite = all(np.isfinite(values).all() for values in (states, *self.members.get_weights()))
        return finite and bool(np.abs(states).max(axis=(0, 2)).min() > _SILENT)

    def halves(self, shares: Array, unscale: Array, low: Array) -> tuple[keras.Model, keras.Model]:
        """The layers to quantise, and the float step that averages the members and gives metres."""
        metres = layers.Dense(len(low))
        last_step = keras.Model(self._head.input, metres(self._head.output))
        metres.set_weights([np.concatenate([share * unscale for share in shares]), low])
        return self._body, last_step


def _hidden(kind: str, frames: list[KerasTensor], units: int, recipe: Recipe) -> list[KerasTensor]:
    if kind == RANDOM:
        return list(InputNeurons(frames[0].shape[1], units)(frames[0]))
    return [last_state("rnn" if kind == "nn" else kind, frames, units, str(recipe.activation))]


def _joined(tensors: list[KerasTensor]) -> KerasTensor:
    return ops.concatenate(tensors, axis=1) if len(tensors) > 1 else tensors[0]
