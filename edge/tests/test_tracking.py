import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from radiofix_edge.locator.offsets import Offset
from radiofix_edge.locator.tracking import Estimate, Track
from radiofix_edge.model.manifest import Motion

WALKING = Motion(speed=0.7, heading_time=7, noise_share=0.45, noise_floor=1, lead=0.5, gate=4)
SIGMA = 2.0


def fix(x, y):
    return Estimate(x, y, 0.0, 1.51 * SIGMA, 2.45 * SIGMA)


def follow(times, points):
    track = Track(WALKING, times[0], fix(*points[0]))
    return np.array([track.update(WALKING, t, fix(*p)) for t, p in zip(times[1:], points[1:], strict=True)])


def test_a_walk_with_irregular_gaps_gets_better_and_its_radii_hold():
    rng = np.random.default_rng(1)
    times = rng.exponential(0.5, 3000).cumsum()
    truth = 8 * np.column_stack([np.cos(times / 14), np.sin(times / 14)])
    fixes = truth + rng.normal(0, SIGMA, truth.shape)
    estimates = follow(times, fixes)
    errors = np.linalg.norm(estimates[:, :2] - truth[1:], axis=1)
    assert errors.mean() < 0.6 * np.linalg.norm(fixes - truth, axis=1).mean()
    assert 0.9 < np.mean(errors <= estimates[:, 4]) < 0.999


def test_radii_shrink_for_fresh_errors_and_not_for_a_repeated_one():
    times = np.arange(100) / 2
    fresh = follow(times, np.random.default_rng(2).normal(0, SIGMA, (100, 2)))
    repeated = follow(times, np.ones((100, 2)))
    assert fresh[-20:, 4].mean() < 0.8 * fix(0, 0).radius95
    assert repeated[-1, 4] >= fix(0, 0).radius95


def test_the_track_follows_a_jump_within_three_fixes():
    estimates = follow(np.arange(40) / 2, [(0, 0)] * 30 + [(100, 0)] * 10)
    assert np.abs(estimates[31:, 0] - 100).max() < 3


def test_after_a_long_gap_the_new_fix_stands_alone():
    assert follow([0, 1, 86_400], [(0, 0), (0, 0), (9, 9)])[-1, :2] == pytest.approx([9, 9], abs=0.01)


def test_tracking_resumes_after_a_frame_from_the_far_future():
    estimates = follow([0, 4e9, 1, 1.5], [(0, 0), (0, 0), (0, 0), (2, 0)])
    assert 0 < estimates[-1, 0] < 1.5


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.lists(st.tuples(st.floats(0, 4e9) | st.floats(0, 9), st.floats(-1e5, 1e5)), min_size=2, max_size=30)
)
def test_any_times_and_places_give_finite_estimates(steps):
    estimates = follow([time for time, _ in steps], [(x, 0) for _, x in steps])
    assert np.isfinite(estimates).all()
    assert (estimates[:, 4] >= estimates[:, 3]).all()
    assert (estimates[:, 3] > 0).all()


def learn(offset, decibels, frames, receivers=5):
    for _ in range(frames):
        offset.add(decibels - offset.decibels, receivers, threshold=3.3)
    return offset.decibels


def test_an_offset_is_learned_and_follows_a_change_of_power():
    offset = Offset()
    assert math.isclose(learn(offset, -8, 60), -8, abs_tol=1)
    assert math.isclose(learn(offset, 0, 100), 0, abs_tol=1.5)


def test_no_offset_is_learned_from_a_small_shift_or_too_few_receivers():
    assert learn(Offset(), 1.5, 200) == 0
    assert learn(Offset(), -10, 200, receivers=2) == 0
