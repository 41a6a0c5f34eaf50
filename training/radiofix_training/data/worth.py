"""Whether a survey can tell places apart at all."""

import numpy as np

from radiofix_training.data.dataset import Dataset
from radiofix_training.data.neighbours import Neighbours
from radiofix_training.distances import error_statistics

_THIN = 0.04  # the width of a line, as a share of its length
_SAMPLE = 2000


def centre_error(dataset: Dataset) -> float:
    """The mean of always answering the centre, on the frames and with the weights of the stated error."""
    places, weights = dataset.places[:, :3], 1 / dataset.groups.crowds
    errors = [
        np.linalg.norm(places[held] - np.average(places[fit], 0, weights[fit]), axis=1)
        for fit, held, _ in dataset.split.folds
    ]
    return error_statistics(np.concatenate(errors), dataset.by_place).mean


def is_a_line(dataset: Dataset) -> bool:
    plan = dataset.places[np.unique(dataset.groups.of_frame, return_index=True)[1], :2]
    length, width = np.linalg.svd(plan - plan.mean(axis=0), compute_uv=False)
    return bool(length > 0 and width <= _THIN * length)


def tells_spots_apart(dataset: Dataset) -> bool:
    """Whether a spot's frames sound like each other. With a few rooms, that is all that a user asks."""
    rows, groups = dataset.rng().permutation(len(dataset.survey))[:_SAMPLE], dataset.groups
    known, asked = np.array_split(rows, 2)
    _, found = Neighbours(dataset.inputs, dataset.links).nearest(known, asked, 1)
    by_chance = float(np.mean(groups.crowds)) / len(dataset.survey)
    return bool(
        np.mean(groups.of_frame[found[:, 0]] == groups.of_frame[asked]) > by_chance + (1 - by_chance) / 4
    )
