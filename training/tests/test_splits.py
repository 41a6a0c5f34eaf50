import numpy as np
import pytest

from radiofix_edge.frame import Frame, Reading, Truth
from radiofix_training.data.places import find_places
from radiofix_training.data.splits import split_survey
from radiofix_training.data.survey import make_survey
from radiofix_training.export.calibration import conformal_radius

COUNT = 1200
ROWS = np.arange(COUNT)
PATH = np.column_stack([np.cos(ROWS / 50), np.sin(ROWS / 70)]) * 100
SCATTER = np.random.default_rng(0).uniform(0, 100, (COUNT, 2))


def split(points, times=None, devices=None):
    frames = [
        Frame(
            (Reading("a", -90),),
            device=None if devices is None else f"device {devices[row]}",
            time=None if times is None else float(times[row]),
            truth=Truth(x=x, y=y),
        )
        for row, (x, y) in enumerate(points.tolist())
    ]
    survey = make_survey(frames, print)
    result = split_survey(survey, find_places(survey), np.random.default_rng(0))
    assert all(not set(fold.fit) & set(fold.held) for fold in result.folds)
    return result


def stays_whole(groups, folds):
    return all(not set(groups[fold.fit]) & set(groups[fold.held]) for fold in folds)


def nearest_rows_apart(folds):
    return min(np.abs(fold.held[:, None] - fold.fit).min() for fold in folds)


def test_spots_stay_whole():
    result = split(SCATTER[ROWS // 30], ROWS)
    assert result.description == "whole places"
    assert stays_whole(ROWS // 30, result.folds)


def test_even_a_few_spots_stay_whole():
    result = split(SCATTER[ROWS % 4], ROWS)
    assert len(result.folds) == 4
    assert stays_whole(ROWS % 4, result.folds)


def test_a_wandering_gps_is_one_place_and_a_busy_road_is_many():
    rng = np.random.default_rng(0)
    road = np.column_stack([rng.uniform(0, 600, 3000), rng.normal(0, 3, 3000)])
    points = np.concatenate([rng.normal(200, 3, (2000, 2)), road, rng.uniform(0, 600, (300, 2))])
    frames = [Frame((Reading("a", -90),), truth=Truth(x=x, y=y)) for x, y in points.tolist()]
    crowds = find_places(make_survey(frames, print)).crowds
    assert np.mean(crowds[:2000] > 1900) > 0.98
    assert np.mean(crowds[2000:] == 1) > 0.98


def test_tracks_stay_whole_and_in_time_order():
    devices, times = ROWS % 20, -ROWS
    result = split(PATH, times, devices)
    assert result.description == "whole tracks"
    assert stays_whole(devices, result.folds)
    held = result.folds[0].held
    assert (np.diff(times[held])[np.diff(devices[held]) == 0] > 0).all()


@pytest.mark.parametrize("times", [ROWS, None])
def test_one_long_drive_is_never_scored_on_its_neighbours(times):
    result = split(PATH, times)
    assert result.description == "whole stretches of the route"
    assert nearest_rows_apart(result.folds) > 5


def test_dated_frames_are_validated_on_the_latest():
    times = np.random.default_rng(1).uniform(0, 5e6, COUNT)
    fold = split(SCATTER, times).folds[0]
    assert times[fold.held].min() > times[fold.fit].max()


def test_only_a_survey_with_no_structure_is_split_at_random():
    assert split(SCATTER).kind == "random"


@pytest.mark.parametrize("coverage", [0.68, 0.95])
def test_a_conformal_radius_holds_on_new_errors_of_every_size(coverage):
    rng = np.random.default_rng(4)
    spreads = rng.uniform(1, 50, 8000)
    errors = rng.rayleigh(2 * spreads + 5)
    radius = conformal_radius(errors[:4000], spreads[:4000], np.ones(4000), coverage, scale=10)
    held = (errors <= radius.factor * spreads + radius.pad)[4000:]
    for part in (spreads[4000:] < 15, spreads[4000:] > 35):
        assert held[part].mean() == pytest.approx(coverage, abs=0.04)
