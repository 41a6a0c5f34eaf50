"""What every method starts from: the readings, the split and the site's scale."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from radiofix_edge.model.features import Array, Features, Indices, Links
from radiofix_edge.model.manifest import Inputs
from radiofix_edge.site import Floats
from radiofix_training.data.levelling import levelled
from radiofix_training.data.neighbours import CHANNELS, Neighbours
from radiofix_training.data.places import Places, find_places, site_length
from radiofix_training.data.receivers import checked_places
from radiofix_training.data.splits import Fold, Split, split_survey
from radiofix_training.data.survey import Note, Survey

_QUICK_FOLDS, _QUICK_PLACES = 2, 100  # a quick model has that many folds, or enough to hold out these
_MAX_HELD, _CHUNK = 2500, 50  # frames a fold, which are taken in runs to keep their tracks
_KEPT = 3.0  # a crowd's held-out frames are thinned to this many times their root
_ROUGH_FRAMES, _ROUGH_NEIGHBOURS, _ROUGH_REFERENCES = 1500, (2, 5, 11), 12_000
_SCALE_SHARE = 0.7  # of the nearest neighbours' mean error
_SKEW = 1.7  # times their median, at most, or a few far misses would decide
_FINEST_SCALE = 0.1  # metres
_FLOORS_APART = 100  # scales


@dataclass(frozen=True)
class Dataset:
    survey: Survey
    inputs: Inputs
    links: Links
    centre: tuple[float, float]
    places: Array  # each frame's x and y from the centre, z and floor index
    groups: Places
    split: Split
    scale: float  # metres; about the error to expect, and the unit of every distance that a method sets
    seed: int
    quick: bool

    @cached_property
    def worth(self) -> Floats:
        """Of each held-out frame. A place counts as the root of its frames, as they share their errors."""
        return _worth(self.groups)

    @cached_property
    def held(self) -> Indices:
        """The held-out frames of each fold in turn."""
        return np.concatenate([fold.held for fold in self.split.folds])

    @cached_property
    def by_place(self) -> Floats:
        """Weights for `held` that count each place once, and none that its fold was fitted to."""
        own = self.groups.of_frame
        is_new = np.concatenate([~np.isin(own[held], own[fit]) for fit, held, _ in self.split.folds])
        return np.asarray(is_new / np.maximum(np.bincount(own[self.held], is_new)[own[self.held]], 1))

    @cached_property
    def by_frame(self) -> Floats:
        """Weights for `held` that count each frame, also those that were thinned out."""
        return _strides(self.groups)[self.held].astype(float)

    def in_space(self, places: Array) -> Array:
        """Coordinates in which a floor lies one scale above the last."""
        return places * np.array([1, 1, 1, self.scale], np.float32)

    def in_scales(self, places: Array) -> Array:
        return self.in_space(places) / np.float32(self.scale)

    def floors_apart(self, places: Array) -> Array:
        """Coordinates in which no place has a neighbour on another floor."""
        return places * np.array([1, 1, 1, _FLOORS_APART * self.scale], np.float32)

    def rng(self, *purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, *purpose])


def make_dataset(
    survey: Survey, inputs: Inputs, seed: int, quick: bool, note: Note = lambda _: None
) -> Dataset:
    rng, groups = np.random.default_rng(seed), find_places(survey)
    x, y = np.median(survey.points[:, :2], axis=0).round().tolist()
    places = np.zeros((len(survey), 4), np.float32)
    places[:, : survey.points.shape[1]] = survey.points - [x, y, 0][: survey.points.shape[1]]
    places[:, 3] = survey.floors
    links = Features(inputs).links(survey.frames)
    inputs = checked_places(survey.site, inputs, links, survey.points[:, :2], note)
    links = levelled(survey, links, places, note)

    split, searches = (
        split_survey(survey, groups, rng),
        [Neighbours(inputs, links, each) for each in CHANNELS],
    )
    folds = [Fold(fit, _thinned(held, groups)) for fit, held, _ in split.folds]
    if quick:
        held_places = np.cumsum([len(np.unique(groups.of_frame[fold.held])) for fold in folds])
        folds = folds[: max(_QUICK_FOLDS, int(held_places.searchsorted(_QUICK_PLACES)) + 1)]
    if split.kind == "tracks":
        gaps = [
            KDTree(np.unique(places[fit, :3], axis=0)).query(places[held, :3])[0] for fit, held, _ in folds
        ]
        quartile, median = np.quantile(np.concatenate(gaps), [0.25, 0.5]).tolist()
        on_the_road = _rough_errors(searches, places, _worth(groups), _within(folds, gaps, median), rng)
        # A road that no other track took says nothing of the finished model, which has seen it.
        folds = _within(folds, gaps, max(3 * quartile, _SCALE_SHARE * float(on_the_road.mean())))
    errors = _rough_errors(searches, places, _worth(groups), folds, rng)
    usual_error = min(float(errors.mean()), _SKEW * float(np.median(errors)))
    scale = max(_SCALE_SHARE * usual_error, site_length(survey.points) / 700, _FINEST_SCALE)
    return Dataset(
        survey, inputs, links, (x, y), places, groups, split._replace(folds=folds), scale, seed, quick
    )


def _strides(groups: Places) -> Indices:
    return np.ceil(np.sqrt(groups.crowds) / _KEPT).astype(np.intp)


def _worth(groups: Places) -> Floats:
    return np.asarray(_strides(groups) / np.sqrt(groups.crowds))


def _thinned(held: Indices, groups: Places) -> Indices:
    order = np.argsort(groups.of_frame[held], kind="stable")
    own, ranks = groups.of_frame[held[order]], np.empty(len(held), np.intp)
    ranks[order] = np.arange(len(held)) - own.searchsorted(own)
    held = held[ranks % _strides(groups)[held] == 0]
    share = min(_MAX_HELD / len(held), 1)
    return np.asarray(held[np.arange(len(held)) // _CHUNK * share % 1 < share])


def _rough_errors(
    searches: list[Neighbours], places: Array, worth: Floats, folds: list[Fold], rng: np.random.Generator
) -> Array:
    """Those of the best plain nearest-neighbour search, on a sample of the held-out frames."""
    errors = []
    for fold in folds:
        chances = worth[fold.held] / worth[fold.held].sum()
        held = rng.choice(fold.held, _ROUGH_FRAMES // len(folds), p=chances)
        fit = fold.fit[np.argsort(rng.random(len(fold.fit)) / worth[fold.fit])[:_ROUGH_REFERENCES]]
        found = [search.nearest(fit, held, max(_ROUGH_NEIGHBOURS))[1] for search in searches]
        points = [places[rows[:, :count], :3].mean(axis=1) for rows in found for count in _ROUGH_NEIGHBOURS]
        errors.append(np.linalg.norm(points - places[held, :3], axis=2))
    return np.asarray(min(np.hstack(errors), key=np.mean))


def _within(folds: list[Fold], gaps: list[Floats], widest: float) -> list[Fold]:
    """`gaps` are the metres from each held-out frame to the nearest that was fitted to."""
    folds = [
        Fold(fit, held[own <= widest], held[own > widest])
        for (fit, held, _), own in zip(folds, gaps, strict=True)
    ]
    return [fold for fold in folds if len(fold.held)]
