"""Each network against its study's equations, worked here one neuron or one frame at a time."""

import numpy as np
import pytest

from radiofix_training.methods.published.gelenbe import InputNeurons, LaterNeurons
from radiofix_training.methods.published.method import fit_shares
from radiofix_training.methods.published.network import BAND, PointNetwork
from radiofix_training.recipe import Recipe

WIDTH, HIDDEN = 5, 4


def sigmoid(value):
    return 1 / (1 + np.exp(-value))


ACTIVATIONS = {"sigmoid": sigmoid, "tanh": np.tanh, "relu": lambda value: np.maximum(value, 0)}


def network_of(method, **settings):
    return PointNetwork(Recipe(method, hidden=HIDDEN, **settings).completed(), WIDTH, 2).members


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("method", ["rnn", "gru", "lstm"])
def test_a_recurrent_cell_follows_its_equations(method, activation):
    rng, act = np.random.default_rng(1), ACTIVATIONS[activation]
    network = network_of(method, memory=3, activation=activation)
    network.set_weights([rng.normal(0, 0.7, weights.shape) for weights in network.get_weights()])
    named = {layer.name.rpartition("_")[0]: layer.get_weights() for layer in network.layers}
    g, c = network.layers[-1].get_weights()

    def gate(name, x, h):
        (w, b), (v,) = named[f"{name}_w"], named[f"{name}_v"]
        return w.T @ x + v.T @ h + b

    windows = rng.random((6, 3, WIDTH))
    for window, answer in zip(windows, network(windows).numpy(), strict=True):
        h = cell = np.zeros(HIDDEN)
        for x in window:
            if method == "rnn":
                h = act(gate("new", x, h))
            elif method == "gru":
                r, z = sigmoid(gate("reset", x, h)), sigmoid(gate("update", x, h))
                h = (1 - z) * h + z * act(gate("new", x, r * h))
            else:
                i, f, o = (sigmoid(gate(name, x, h)) for name in ("admit", "keep", "show"))
                cell = f * cell + i * act(gate("new", x, h))
                h = o * act(cell)
        assert answer == pytest.approx(sigmoid(g.T @ h + c), abs=1e-5)


def test_the_random_network_follows_gelenbe():
    rng, network = np.random.default_rng(2), network_of("random-nn")
    network.set_weights([rng.random(weights.shape) ** 2 for weights in network.get_weights()])
    (first,) = (layer for layer in network.layers if isinstance(layer, InputNeurons))
    (later,) = (layer for layer in network.layers[-1].layers if isinstance(layer, LaterNeurons))
    first.set_weights([weights * [[0.1], [1], [1], [1], [1]] for weights in first.get_weights()])
    excited, inhibited, later_plus, later_minus, output_rates = map(np.asarray, later.parameters())

    # All the neurons in one matrix: inputs, hidden, outputs.
    count, inputs, hidden, outputs = WIDTH + HIDDEN + 2, slice(WIDTH), slice(WIDTH, -2), slice(-2, None)
    plus, minus = np.zeros((2, count, count))
    plus[inputs, hidden], minus[inputs, hidden] = first.get_weights()
    plus[hidden, outputs], minus[hidden, outputs] = later_plus, later_minus
    rates = (plus + minus).sum(axis=1)
    rates[outputs] = output_rates

    frames, activities = rng.random((30, WIDTH)) * (rng.random((30, WIDTH)) < 0.7), []
    for levels, answer in zip(frames, network(frames).numpy(), strict=True):
        outside_plus, outside_minus = [*levels, *excited, 0, 0], [0] * WIDTH + [*inhibited, 0, 0]
        q = np.zeros(count)
        for i in range(count):
            q[i] = min(
                (q @ plus[:, i] + outside_plus[i]) / (rates[i] + q @ minus[:, i] + outside_minus[i]), 1
            )
        assert (answer - 0.5) * BAND + 0.5 == pytest.approx(q[outputs], abs=1e-5)
        activities.append(q)
    for layer in (inputs, hidden):  # the frames try both sides of the limit
        assert 0 < np.mean(np.array(activities)[:, layer] == 1) < 1


def test_the_random_network_keeps_its_weights_non_negative():
    rng, network = np.random.default_rng(3), network_of("random-nn")
    network.compile("sgd", "mse")
    network.optimizer.learning_rate = 5
    for _ in range(10):
        network.train_on_batch(rng.random((16, WIDTH)), rng.random((16, 2)))
    assert min(weights.min() for weights in network.get_weights()) == 0


def test_separate_coordinates_share_no_weight():
    joint, separate = (network_of("gru", coordinates=each).count_params() for each in ("joint", "separate"))
    assert separate == 2 * joint - 2 * (HIDDEN + 1)


def test_an_ensemble_weighs_its_members_by_their_errors():
    noise = np.random.default_rng(4).normal(size=(3, 4000, 2))
    shares = fit_shares(noise * np.array([10, 20, 1000])[:, None, None])
    assert shares == pytest.approx([0.8, 0.2, 0], abs=0.03)  # as the inverse variances
