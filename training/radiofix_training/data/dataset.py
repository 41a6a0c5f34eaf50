"""What every method starts from: the readings, the split and the site's scale."""

from dataclasses import dataclass

import msgspec
import numpy as np
from scipy.spatial import KDTree

from radiofix_edge.model.features import Array, Features, Links
from radiofix_edge.model.manifest import Inputs
from radiofix_training.data.levelling import levelled
from radiofix_training.data.links import multiply, sparse_channel, take_frames
from radiofix_training.data.receivers import checked_places
from radiofix_training.data.splits import Fold, Split, split_survey
from radiofix_training.data.survey import Note, Survey

_SMALL_SURVEY = 6000  # frames; below this every part is held out in turn, or calibration has too few
_MAX_HELD = 8000  # frames a fold
_ROUGH_FRAMES, _ROUGH_NEIGHBOURS, _ROUGH_REFERENCES = 600, 11, 20_000
_SCALE_SHARE = 0.7  # of the nearest neighbours' mean error
_FINEST_SCALE = 0.1  # metres
_FLOORS_APART = 100  # scales


@dataclass(frozen=True)
class Dataset:
    survey: Survey
    inputs: Inputs
    links: Links
    centre: tuple[float, float]
    places: Array  # each frame's x and y from the centre, z and floor index
    split: Split
    scale: float  # metres; about the error to expect, and the unit of every distance that a method sets
    seed: int
    quick: bool

    def in_space(self, places: Array) -> Array:
        """Coordinates in which a floor lies one scale above the last."""
        return places * np.array([1, 1, 1, self.scale], np.float32)

    def floors_apart(self, places: Array) -> Array:
        """Coordinates in which no place has a neighbour on another floor."""
        return places * np.array([1, 1, 1, _FLOORS_APART * self.scale], np.float32)

    def rng(self, *purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, *purpose])


def make_dataset(
    survey: Survey, inputs: Inputs, seed: int, quick: bool, note: Note = lambda _: None
) -> Dataset:
    rng = np.random.default_rng(seed)
    x, y = np.median(survey.points[:, :2], axis=0).round().tolist()
    places = np.zeros((len(survey), 4), np.float32)
    places[:, : survey.points.shape[1]] = survey.points - [x, y, 0][: survey.points.shape[1]]
    places[:, 3] = survey.floors
    features = Features(msgspec.structs.replace(inputs, channels=("relative", "shape", "level")))
    links = features.links(survey.frames)
    inputs = checked_places(survey.site, inputs, links, survey.points[:, :2], note)
    links = levelled(survey, links, places, note)

    split = split_survey(survey, rng)
    folds = split.folds[: 1 if quick else 2 if len(survey) >= _SMALL_SURVEY else None]
    if split.kind == "tracks":
        folds = [_covered(fold, places, _rough_errors(features, links, places, fold, rng)) for fold in folds]
    folds = [Fold(fold.fit, fold.held[:_MAX_HELD]) for fold in folds]
    errors = np.concatenate([_rough_errors(features, links, places, fold, rng) for fold in folds])
    scale = _SCALE_SHARE * float(np.minimum(errors, np.quantile(errors, 0.98)).mean())
    scale = max(scale, survey.extent / 1000, _FINEST_SCALE)
    return Dataset(survey, inputs, links, (x, y), places, split._replace(folds=folds), scale, seed, quick)


def _rough_errors(
    features: Features, links: Links, places: Array, fold: Fold, rng: np.random.Generator
) -> Array:
    """Those of a plain nearest-neighbour search on a sample, by whichever channel does best."""
    held, fit = rng.permutation(fold.held)[:_ROUGH_FRAMES], rng.permutation(fold.fit)[:_ROUGH_REFERENCES]
    count, errors = min(_ROUGH_NEIGHBOURS, len(fit) // 20 + 1), []
    for channel in features.blocks:
        known, asked = (sparse_channel(features, take_frames(links, rows), channel) for rows in (fit, held))
        distances = known.power(2).sum(axis=1) - 2 * multiply(known, asked.T.toarray()).T
        nearest = fit[np.argpartition(distances, count - 1, axis=1)[:, :count]]
        errors.append(np.linalg.norm(places[nearest, :3].mean(axis=1) - places[held, :3], axis=1))
    return np.asarray(min(errors, key=np.mean))


def _covered(fold: Fold, places: Array, errors: Array) -> Fold:
    """Leaves out held frames on a road that no other track took: the finished model has seen it."""
    distances, _ = KDTree(np.unique(places[fold.fit, :3], axis=0)).query(places[fold.held, :3])
    return Fold(fold.fit, fold.held[distances <= max(3 * np.median(distances), np.median(errors))])
