"""What the survey heard around each anchor, smoothed over several distances."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from radiofix_edge.model import Tables
from radiofix_edge.model.expectations import encode_expectations
from radiofix_edge.model.features import TOP_LEVEL, Array, Features, Links
from radiofix_training.data.dataset import Dataset
from radiofix_training.data.links import multiply, sparse_channel, sparse_rows
from radiofix_training.radio_map.anchors import Cells
from radiofix_training.radio_map.path_loss import fit_path_loss

BANDWIDTHS = (4.0, 1.2, 0.4, 0.15)  # scales; each leans on the one before where it has few frames
MAP_CHANNELS = ("relative", "shape", "level_bins")  # and "power_bins" where the survey has SNR
_LEANING = 0.5  # frames' worth of the coarser estimate
_FIRM_LEANING = 2.0  # for what is itself a scatter
_EXPECTATION_LAYER = 1
_LEAST_CHANCE = 1e-4


class Levels(NamedTuple):
    """The distribution of each receiver's level, when heard, on its scale. Anchors are the last axis."""

    mean: Array  # (receivers, anchors)
    variance: Array
    density: Array  # (receivers, knots, anchors)


class Layer(NamedTuple):
    mass: Array  # (anchors,): how much of the survey lies around
    chance: Array  # (receivers, anchors), of being heard
    patterns: dict[str, Array]  # the mean of the channels "relative" and "shape"
    levels: dict[str, Levels]  # for each binned channel
    path_loss: Array  # (receivers, anchors): the level by distance alone
    shadowing: Array  # by how much the level exceeds that


def knot_levels(features: Features) -> Array:
    return np.linspace(0, TOP_LEVEL, features.inputs.knots, dtype=np.float32)


def smooth_survey(
    dataset: Dataset, features: Features, links: Links, cells: Cells, anchors: Array
) -> list[Layer]:
    """A layer for each of BANDWIDTHS. `features` has the MAP_CHANNELS."""
    # A crowded cell counts as the root of its frames, since frames from one place share their errors.
    weights = (cells.counts**-0.5).astype(np.float32)[cells.of_frame]
    pooling = sparse.csr_array((weights, (cells.of_frame, np.arange(links.frames))))
    channels = [name for name in features.blocks if name in (*MAP_CHANNELS, "power_bins")]
    sums = {name: (pooling @ sparse_channel(features, links, name)).T for name in channels}

    def pooled(values: Array) -> sparse.sparray:
        return (
            pooling @ sparse_rows([(links.frame, links.receiver, values)], (links.frames, len(features.low)))
        ).T

    level = features.level(links)
    sums["level_bins squared"] = pooled(level**2)
    if "power_bins" in channels:
        sums["power_bins squared"] = pooled(np.nan_to_num(features.power(links)) ** 2)
    places = [dataset.in_space(each) / np.float32(dataset.scale) for each in (cells.places, anchors)]
    path_loss, sums["shadowing"] = fit_path_loss(pooled(np.ones_like(level)), pooled(level), *places)

    distances = cdist(*places, "sqeuclidean").astype(np.float32)
    everywhere = np.ones((len(cells.counts), 1), np.float32)
    layers = [_layer(features, sums, cells, everywhere, path_loss, None)]
    for bandwidth in BANDWIDTHS:
        kernel = 1 / (1 + distances / np.float32(bandwidth**2))
        kernel *= kernel * kernel
        kernel[kernel < 1e-12] = 0  # denormal numbers are slow
        layers.append(_layer(features, sums, cells, kernel, path_loss, layers[-1]))
    return layers[1:]


def make_tables(features: Features, anchors: Array, layers: list[Layer]) -> Tables:
    layer = layers[_EXPECTATION_LAYER]
    levels = layer.levels["level_bins"].mean.T * features.span + features.low
    return Tables(anchors, encode_expectations(np.maximum(layer.chance.T, _LEAST_CHANCE), levels))


def _layer(
    features: Features,
    sums: dict[str, sparse.sparray],
    cells: Cells,
    kernel: Array,
    path_loss: Array,
    coarser: Layer | None,
) -> Layer:
    def lean(total: Array, weight: Array, usual: Array | float, leaning: float = _LEANING) -> Array:
        return np.asarray((total + np.float32(leaning) * usual) / (weight + np.float32(leaning)), np.float32)

    mass = np.sqrt(cells.counts, dtype=np.float32) @ kernel
    totals = {name: multiply(matrix, kernel) for name, matrix in sums.items()}
    knots = knot_levels(features)
    levels: dict[str, Levels] = {}
    hearings = {}
    vague = Levels(*(np.array(value, np.float32) for value in (0.2, 0.03, 1 / len(knots))))
    for name in (name for name in ("level_bins", "power_bins") if name in totals):
        bins = totals[name].reshape(-1, len(knots), len(mass))
        heard = hearings[name] = bins.sum(axis=1)
        total = np.einsum("rka,k->ra", bins, knots)
        usual = coarser.levels[name] if coarser else vague
        mean = lean(total, heard, usual.mean)
        scatter = np.maximum(totals[f"{name} squared"] - 2 * mean * total + heard * mean**2, 0)
        variance = lean(scatter, heard, usual.variance, _FIRM_LEANING)
        levels[name] = Levels(mean, variance, lean(bins, heard[:, None], usual.density))
    chance = lean(hearings["level_bins"], mass, coarser.chance if coarser else 0.0)
    patterns = {
        name: lean(totals[name], mass, coarser.patterns[name] if coarser else 0.0)
        for name in ("relative", "shape")
    }
    usual_shadowing = coarser.shadowing if coarser else 0.0
    shadowing = lean(totals["shadowing"], hearings["level_bins"], usual_shadowing, _FIRM_LEANING)
    return Layer(mass, chance, patterns, levels, path_loss, shadowing)
