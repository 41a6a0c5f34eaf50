"""What the survey heard around each anchor, smoothed over several distances."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial.distance import cdist

from radiofix_edge.model import Tables
from radiofix_edge.model.area import Heard
from radiofix_edge.model.expectations import encode_expectations
from radiofix_edge.model.features import CHANNELS, TOP_LEVEL, Array, Features, Links
from radiofix_training.data.dataset import Dataset
from radiofix_training.data.links import multiply, sparse_channel, sparse_rows
from radiofix_training.radio_map.anchors import Cells
from radiofix_training.radio_map.physical import Physical, fit_physical
from radiofix_training.radio_map.propagation import chances

BANDWIDTHS = (3.0, 1.0, 0.3, 0.1)  # scales; each leans on the one before where it has few frames
MAP_CHANNELS = ("relative", "shape", "level_bins")  # and "power_bins" where the survey has SNR
_LEANING = 0.5  # frames' worth of the coarser estimate
_FIRM_LEANING = 1.2  # for what is itself a scatter
_EXPECTATION_LAYER = 2
_LEAST_CHANCE = 1e-4
_VAGUE = np.array(0.4, np.float32), np.array(0.05, np.float32)  # the mean and variance of any level
_PLACES_AT_ONCE = 500  # which bounds the memory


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
    scatter: float  # dB, of all levels about their path loss


def knot_levels(features: Features) -> Array:
    return np.linspace(0, TOP_LEVEL, features.inputs.knots, dtype=np.float32)


def smooth_survey(
    dataset: Dataset, features: Features, links: Links, cells: Cells, anchors: Array
) -> list[Layer]:
    """The physical model alone, and then a layer for each of BANDWIDTHS. `features` has the MAP_CHANNELS."""
    pooling = cells.pooling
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
    physical = fit_physical(dataset, Heard(links.frame, links.receiver, links.rssi), cells, uses_snr=False)
    at_cells, _ = _predicted(features, physical, cells.places)
    sums["shadowing"] = pooled(level - at_cells[links.receiver, cells.of_frame[links.frame]])

    distances = cdist(dataset.in_scales(cells.places), dataset.in_scales(anchors), "sqeuclidean")
    layers = [_physical_layer(features, physical, anchors)]
    for bandwidth in BANDWIDTHS:
        layers.append(_layer(features, sums, cells, nearness(distances, bandwidth), layers[-1]))
    return layers


def nearness(squared_distances: NDArray[np.floating], bandwidth: float) -> Array:
    kernel = 1 / (1 + squared_distances.astype(np.float32) / np.float32(bandwidth**2))
    kernel *= kernel * kernel
    kernel[kernel < 1e-12] = 0  # denormal numbers are slow
    return np.asarray(kernel)


def make_tables(features: Features, anchors: Array, layers: list[Layer]) -> Tables:
    layer = layers[_EXPECTATION_LAYER]
    levels = layer.levels["level_bins"].mean.T * features.span + features.low
    return Tables(anchors, encode_expectations(np.maximum(layer.chance.T, _LEAST_CHANCE), levels))


def _predicted(features: Features, physical: Physical, places: Array) -> tuple[Array, Array]:
    """(receivers, places): each level on its scale, and the chance of being heard."""
    model, is_heard = physical.model, physical.tally.heard.any(axis=1, keepdims=True)
    parts = np.array_split(physical.in_metres(places), len(places) // _PLACES_AT_ONCE + 1)
    margins = np.hstack([model.margins(part) for part in parts])
    levels = (model.levels(margins) - features.low[:, None]) / features.span[:, None]
    return (
        np.asarray(levels.clip(0, TOP_LEVEL) * is_heard, np.float32),
        np.asarray(np.maximum(chances(margins) * is_heard, 1e-9), np.float32),
    )


def _physical_layer(features: Features, physical: Physical, anchors: Array) -> Layer:
    level, chance = _predicted(features, physical, anchors)
    scatter, knots = physical.model.scatter, knot_levels(features)
    variance = np.broadcast_to(((scatter / features.span) ** 2)[:, None], level.shape)
    even = np.array(1 / len(knots), np.float32)
    levels = {"level_bins": Levels(level, variance, even), "power_bins": Levels(*_VAGUE, even)}
    receivers, places = np.indices(level.shape).reshape(2, -1)
    rssi = (level * features.span[:, None] + features.low[:, None]).ravel()
    expected = Links(
        len(anchors), places, receivers, rssi, np.full_like(rssi, np.nan), np.zeros(0, np.float32)
    )
    patterns = {}
    for name in ("relative", "shape"):
        pattern = CHANNELS[name].compute(features, expected).reshape(level.shape) * chance
        patterns[name] = pattern / np.linalg.norm(pattern, axis=0)
    return Layer(np.ones(len(anchors), np.float32), chance, patterns, levels, level, 0 * level, scatter)


def _layer(
    features: Features, sums: dict[str, sparse.sparray], cells: Cells, kernel: Array, coarser: Layer
) -> Layer:
    def lean(total: Array, weight: Array, usual: Array | float, leaning: float = _LEANING) -> Array:
        return np.asarray((total + np.float32(leaning) * usual) / (weight + np.float32(leaning)), np.float32)

    mass = np.sqrt(cells.counts, dtype=np.float32) @ kernel
    totals = {name: multiply(matrix, kernel) for name, matrix in sums.items()}
    knots = knot_levels(features)
    levels: dict[str, Levels] = {}
    hearings = {}
    for name in (name for name in ("level_bins", "power_bins") if name in totals):
        bins = totals[name].reshape(-1, len(knots), len(mass))
        heard = hearings[name] = bins.sum(axis=1)
        total = np.einsum("rka,k->ra", bins, knots)
        usual = coarser.levels[name]
        mean = lean(total, heard, usual.mean)
        scatter = np.maximum(totals[f"{name} squared"] - 2 * mean * total + heard * mean**2, 0)
        variance = lean(scatter, heard, usual.variance, _FIRM_LEANING)
        levels[name] = Levels(mean, variance, lean(bins, heard[:, None], usual.density))
    chance = lean(hearings["level_bins"], mass, coarser.chance)
    patterns = {name: lean(totals[name], mass, coarser.patterns[name]) for name in ("relative", "shape")}
    shadowing = lean(totals["shadowing"], hearings["level_bins"], coarser.shadowing, _FIRM_LEANING)
    return Layer(mass, chance, patterns, levels, coarser.path_loss, shadowing, coarser.scatter)
